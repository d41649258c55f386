"""The heap, a sequence and each index method log changes to clean pages. Catalogs are traced."""

from pgspec.server import Lab
from scenarios.WriteCombine import small_pool

TRACED = "primary"
EXPECT = [{"event": "LogChange"}, {"event": "CheckpointEnd"}]

INDEXES = {
    "btree": "id",
    "hash": "id",
    "brin": "id",
    "gin": "tags",
    "gist": "spot",
    "spgist": "spot",
}
ROW = "default, '{1}', '(1,1)'"
CHANGES = [
    f"insert into t values ({ROW})",
    f"insert into t values ({ROW}) on conflict do nothing",
    "update t set id = -id",
    "select from t for update",
    "delete from t where id = -1",
    "vacuum t",
    "select setval('t_id_seq', 100)",
]


def run(lab: Lab) -> None:
    # A fault in the heap's code meets a catalog first, so those are traced from the start.
    primary = lab.initdb(
        "primary", {**small_pool(lab), "protocol_trace_catalog_sample": 100}
    ).start()
    primary.sql(
        "create table t (id serial unique, tags int[], spot point)",
        *(f"create index on t using {how} ({column})" for how, column in INDEXES.items()),
    )
    for statement in CHANGES:
        # The scan sets the hints that would otherwise dirty a page just before the change.
        primary.sql("select from t", "checkpoint", statement)
    primary.expect("select id from t", -2)
