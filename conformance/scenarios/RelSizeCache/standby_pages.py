"""After images, pruning and a truncation, a standby's files hold what the primary's do."""

from pgspec.server import Lab, Misbehaved, Node, Settings
from scenarios.RelSizeCache import BLOCK, FLUSH, SMALL_POOL, sees, table
from scenarios.variations import AT_A_PIN, evict_all, waits_for

TRACED = "standby"
EXPECT = [
    {"event": "RedoEnd", "kind": "image", "fork": "main"},
    {"event": "RedoEnd", "kind": "truncate"},
]
# Another correct server may look these pages up instead.
EXPECT_OF = {"base": [{"event": "Scan"}], "traced": [{"event": "Scan"}]}

# So many pages are cut off that replay scans the pool. The cut is inside a byte of the map.
_PAGES, _KEPT = 24, 6
# Each way to clear a bit of the visibility map.
_THAW = (
    "select from frozen where id = 0 for update",
    "delete from frozen where id = 1",
    "update frozen set id = id where id = 2",
    "alter table frozen set (fillfactor = 100)",
    "copy frozen (id) from program 'echo 6'",
    "insert into frozen values (7)",
)
_VIEWS = (
    "select array_agg((ctid, id)::text order by ctid) from {0}",
    "select array_agg(bits::text order by blkno) from pg_visibility('{0}') bits",
    "select array_agg((page_header(get_raw_page('{0}', n))).lsn::text order by n)"
    f" from generate_series(0, pg_relation_size('{{0}}') / {BLOCK} - 1) n",
)
_KNOWN_PAST_THE_END = f"""
    select count(*) from generate_series({_KEPT}, {_PAGES}) n, pg_visibility_map('cut', n)
    where all_visible or pg_freespace('cut', n) > 0
"""
_AT_THE_PIN = f"select count(*) > 0 from pg_stat_activity where {waits_for(*AT_A_PIN)}"


def run(lab: Lab) -> None:
    # With checksums, images of the maps and of hinted pages would cover up for redo.
    replay_and_compare(lab, "--no-data-checksums")


def replay_and_compare(lab: Lab, *initdb_options: str) -> None:
    """The whole scenario, on a cluster that is made with these options."""
    settings: Settings = {**SMALL_POOL, "max_standby_streaming_delay": -1}
    primary = lab.initdb("primary", settings, *initdb_options).start()
    for extension in ("pageinspect", "pg_buffercache", "pg_freespacemap", "pg_visibility"):
        primary.sql(f"create extension {extension}")
    primary.sql(*table("imaged", 2), "create table pruned as select generate_series(0, 2) id")
    primary.sql(*table("cut", _PAGES), f"delete from cut where id >= {_KEPT}")
    primary.sql("vacuum (truncate false) cut", *table("frozen", 6), "vacuum freeze frozen")
    standby = lab.basebackup("standby", primary).start()

    # One image goes to a page that is in no buffer, and one over a page that is.
    primary.sql("update imaged set id = id where id = 0", "checkpoint", "delete from imaged")
    primary.sql(*_THAW)
    _prune_under_a_reader(primary, standby)

    # The maps are clean at the truncation, and the heap's remaining pages are not.
    primary.sql("update cut set id = -id", "vacuum (truncate false) cut", FLUSH)
    standby.catch_up(primary)
    for node in (primary, standby):
        node.sql(
            "select pg_buffercache_evict(bufferid) from pg_buffercache where relforknumber > 0"
        )
    primary.sql("vacuum cut", FLUSH)
    standby.catch_up(primary)

    for node in (primary, standby):
        node.sql(evict_all(node))
        node.expect("select sum(id) from cut", -sum(range(_KEPT)))
        node.expect(_KNOWN_PAST_THE_END, 0)
    _compare(primary, standby, ["imaged", "frozen", "pruned", "cut"])


def _compare(primary: Node, standby: Node, names: list[str]) -> None:
    queries = [view.format(name) for name in names for view in _VIEWS]
    primary.sql(*queries, FLUSH)  # reading can prune
    standby.catch_up(primary)
    with primary.connect() as original, standby.connect() as copy:
        for query in queries:
            sees(copy, query, original.execute(query.encode()).fetchall()[0][0])


def _prune_under_a_reader(primary: Node, standby: Node) -> None:
    """Replay must not move tuples on a page that a cursor has pinned."""
    primary.sql("delete from pruned where id = 2")
    standby.catch_up(primary)
    with standby.connect() as reader, reader.transaction():
        reader.execute("declare rows cursor for select id from pruned")
        reader.execute("fetch rows")
        primary.sql("vacuum pruned", FLUSH)
        end = primary.value("select pg_current_wal_flush_lsn()::text")
        has_passed = "select pg_last_wal_replay_lsn() >= %s::pg_lsn"
        standby.wait_until(f"select ({_AT_THE_PIN}) or ({has_passed})", end)
        if standby.value(has_passed, end):
            raise Misbehaved("the standby has pruned a page that a cursor had pinned")
