"""Recovery from a backup that overlaps another stops just before and just after its targets."""

from pgspec.server import Lab
from scenarios.PipelineRedo import PAUSED, archive_of, insert, started_primary

TRACED = "restored"
EXPECT = [
    {"event": "Begin", "target": "immediate"},
    *({"event": "Begin", "target": kind, "inclusive": False} for kind in ("time", "xid")),
    *({"event": "Begin", "target": kind, "inclusive": True} for kind in ("time", "xid", "lsn")),
    {"event": "Target"},
]

_ROW = f"{insert(1)} returning pg_current_xact_id()::text"


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"track_commit_timestamp": True, "max_prepared_transactions": 1})
    with lab.file_backup("restored", primary) as restored:
        primary.sql("select pg_backup_start('other', true)", "select pg_backup_stop(false)")
        primary.sql(insert(1))
    time = primary.value("select pg_xact_commit_timestamp(%s::xid)::text", primary.value(_ROW))
    with primary.connect() as session:
        session.execute("begin")
        xid = session.execute(_ROW.encode()).fetchall()[0][0]
        session.execute("prepare transaction 'late'")
    primary.sql(insert(1), "commit prepared 'late'")
    lsn = primary.value("select pg_current_wal_insert_lsn()::text")
    primary.sql(insert(2))
    restored.path("standby.signal").unlink()
    restored.write("recovery.signal")
    restored.configure(archive_of(lab, primary))

    # Each start goes on from where the last one stopped.
    for target, inclusive, rows in (
        ("recovery_target=immediate", True, 1),
        (f"recovery_target_time={time}", False, 1),
        (f"recovery_target_time={time}", True, 2),
        (f"recovery_target_xid={xid}", False, 3),
        (f"recovery_target_xid={xid}", True, 4),
        (f"recovery_target_lsn={lsn}", True, 4),
    ):
        restored.start("-c", target, "-c", f"recovery_target_inclusive={inclusive}")
        restored.wait_until(PAUSED)
        restored.expect("select count(*) from t", rows)
        restored.stop()
