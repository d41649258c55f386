"""Archive recovery refuses to end within a backup, short of its target, or too early."""

from pgspec.server import Lab
from scenarios.PipelineRedo import PAUSED, SWITCH, archive_of, insert, refuses, started_primary

TRACED = "restored"
EXPECT = [{"event": "Control", "backup": True}, {"event": "Target"}, {"event": "EndAccepted"}]


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    with lab.file_backup("restored", primary) as restored:
        primary.sql(insert(1), "select pg_create_restore_point('in backup')")
        in_backup = primary.value(SWITCH)
        primary.sql(insert(1))
    primary.sql(insert(1))
    after_backup = primary.value(SWITCH)
    primary.sql(insert(1), "select pg_create_restore_point('late')", insert(1))
    restored.path("standby.signal").unlink()
    restored.write("recovery.signal")
    archive = archive_of(lab, primary)
    restored.configure(archive)

    def up_to(segment: str) -> str:
        return f"restore_command=expr %f '<=' {segment} >/dev/null && {archive['restore_command']}"

    refuses(restored, "WAL ends before end of online backup", up_to(in_backup))
    refuses(restored, "is before consistent recovery point", "recovery_target_name=in backup")

    restored.start("-c", "recovery_target_name=late")
    restored.wait_until(PAUSED)
    restored.expect("select count(*) from t", 4)
    restored.stop()

    # That shutdown has moved minRecoveryPoint into the last segment.
    for segment in restored.path("pg_wal").glob("0*"):
        if segment.name > after_backup:
            segment.unlink()
    refuses(restored, "WAL ends before consistent recovery point", up_to(after_backup))
    refuses(restored, "before configured recovery target", "recovery_target_name=nowhere")

    restored.start()
    restored.wait_until("select not pg_is_in_recovery()")
    restored.expect("select count(*) from t", 5)
