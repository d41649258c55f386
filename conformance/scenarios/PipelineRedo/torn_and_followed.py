"""A standby streams past a torn record that the primary has marked, and past an aborted table."""

from pgspec.server import Lab
from scenarios.PipelineRedo import insert, started_primary

TRACED = "standby"
EXPECT = [{"event": "Open", "streamed": True}, {"event": "Remove"}, {"event": "Finish"}]


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    standby = lab.basebackup("standby", primary)
    primary.sql(insert(10), "select pg_logical_emit_message(true, 'pgspec', repeat('x', 1200000))")
    last = primary.value("select pg_walfile_name(pg_current_wal_insert_lsn())")
    primary.stop("immediate")
    primary.path(f"pg_wal/{last}").unlink()
    primary.start()

    standby.start()
    primary.sql("begin", "create table undone ()", "rollback", insert(10))
    standby.catch_up(primary)
    standby.wait_for_log("successfully skipped missing contrecord")
    standby.promote()
    standby.expect("select count(*) from t", 20)
