"""Crash recovery ends at a short and at a long record that fail their checksums."""

from pgspec.server import Lab
from scenarios.PipelineRedo import insert, started_primary

TRACED = "primary"
EXPECT = [{"event": "Begin", "mode": "crash"}, {"event": "NoRecord"}, {"event": "Finish"}]

MESSAGE = "select pg_logical_emit_message(false, 'pgspec', '{}' || repeat('x', {}))"


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    for rows, (mark, length) in enumerate([("a short one", 1), ("a long one", 20_000)], start=1):
        primary.sql("select pg_switch_wal()", "checkpoint", insert(1))
        name = primary.value("select pg_walfile_name(pg_current_wal_insert_lsn())")
        primary.sql(MESSAGE.format(mark, length), insert(10))
        primary.stop("immediate")
        segment = primary.path(f"pg_wal/{name}")
        segment.write_bytes(segment.read_bytes().replace(mark.encode(), mark.upper().encode()))
        primary.start()
        primary.expect("select count(*) from t", rows)
