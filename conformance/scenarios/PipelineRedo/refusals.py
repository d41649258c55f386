"""Archive recovery refuses to end within a backup, short of its target, or too early."""

from pgspec.server import Lab, Misbehaved, Node
from scenarios.PipelineRedo import PAUSED, archive_of, insert, started_primary

TRACED = "restored"
EXPECT = [{"event": "Control", "backup": True}, {"event": "Target"}, {"event": "EndAccepted"}]

SEGMENT = "select pg_walfile_name(pg_switch_wal())"


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    with lab.file_backup("restored", primary) as restored:
        primary.sql(insert(1), "select pg_create_restore_point('in backup')")
        in_backup = primary.value(SEGMENT)
        primary.sql(insert(1))
    primary.sql(insert(1))
    after_backup = primary.value(SEGMENT)
    primary.sql(insert(1), "select pg_create_restore_point('late')", insert(1))
    restored.path("standby.signal").unlink()
    restored.write("recovery.signal")
    archive = archive_of(lab, primary)
    restored.configure(archive)

    def up_to(segment: str) -> str:
        return f"restore_command=expr %f '<=' {segment} >/dev/null && {archive['restore_command']}"

    _refuses(restored, up_to(in_backup), "WAL ends before end of online backup")
    _refuses(restored, "recovery_target_name=in backup", "is before consistent recovery point")

    restored.start("-c", "recovery_target_name=late")
    restored.wait_until(PAUSED)
    restored.expect("select count(*) from t", 4)
    restored.stop()

    # That shutdown has moved minRecoveryPoint into the last segment.
    for segment in restored.path("pg_wal").glob("0*"):
        if segment.name > after_backup:
            segment.unlink()
    _refuses(restored, up_to(after_backup), "WAL ends before consistent recovery point")
    _refuses(restored, "recovery_target_name=nowhere", "before configured recovery target")

    restored.start()
    restored.wait_until("select not pg_is_in_recovery()")
    restored.expect("select count(*) from t", 5)


def _refuses(node: Node, setting: str, message: str) -> None:
    node.start("-c", setting, "-c", "hot_standby=off", wait=False)
    node.await_exit()
    if message not in node.log():
        raise Misbehaved(f"{node.name} stopped without saying: {message}")
