"""With fsync on, each way of changing a file is used on a file that nothing else will sync."""

from pgspec.server import Lab
from scenarios.WriteCombine import start_tracing, table, untraced

TRACED = "primary"
EXPECT = [
    *({"event": "Changed", "func": f"md{how}"} for how in ("create", "extend", "zeroextend")),
    {"event": "Changed", "func": "mdtruncate"},
    {"event": "LogTruncate"},
    {"event": "Fsync"},
    {"event": "Unlink", "proc": "checkpointer"},
    {"event": "CheckpointEnd", "fsync": True, "shutdown": True},
]


def run(lab: Lab) -> None:
    # The WAL writer would flush what a case needs to find unflushed.
    primary = untraced(lab, {"wal_writer_delay": "10s"})
    primary.sql(
        *(sql for name in ("indexed", "moved", "doomed", "cut") for sql in table(name, 4)),
        "alter table cut set (vacuum_truncate = false)",
        "delete from cut where id >= 2",
        f"create tablespace elsewhere location '{lab.mkdir('elsewhere')}'",
    )
    start_tracing(primary, {"fsync": True, "enable_seqscan": False})
    doomed = primary.value("select pg_relation_filepath('doomed')")
    primary.sql(
        "create table empty ()",
        "create index on indexed (id)",
        "create index on indexed using hash (id)",
        "alter table moved set tablespace elsewhere",
        "vacuum (truncate) cut",
        "drop table doomed",
        "checkpoint",
    )
    primary.expect(f"select pg_stat_file('{doomed}', true) is null", True)
    primary.stop()

    # Pages that bypass the pool are logged, and have checksums.
    primary.start()
    primary.sql("create index late on moved (id)")
    late = primary.path(primary.value("select pg_relation_filepath('late')"))
    primary.stop("immediate")
    late.write_bytes(b"")  # as a power cut may leave it
    primary.start()
    for name in ("indexed", "moved"):
        primary.expect(f"select count(*) from {name} where id > 1", 2)
