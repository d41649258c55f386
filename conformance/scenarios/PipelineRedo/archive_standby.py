"""A standby with only an archive awaits a snapshot, loses WAL in a restart, and is promoted."""

from signal import SIGHUP

import psutil
import psycopg

from pgspec.server import Lab, Misbehaved, Node
from scenarios.PipelineRedo import SWITCH, copy_segment, insert, started_primary

TRACED = "standby"
EXPECT = [{"event": "Consistent"}, {"event": "HotStandby"}, {"event": "Promote"}]

# More subtransactions than a snapshot can list
_OVERFLOW = f"savepoint s; {insert(1)};" * 66
# It looks for more WAL only when it is woken.
_SETTINGS = {
    "primary_conninfo": "",
    "restore_command": "cp ../archive/%f %p",
    "wal_retrieve_retry_interval": "1h",
}
_IDLE = "waiting for WAL to become available"
_ROWS = "select count(*) = %s from t"


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False})
    archive = lab.mkdir("archive")

    def ship(*statements: str) -> str:
        """Archive all WAL, up to and with that of these statements."""
        primary.sql(*statements)
        last: str = primary.value(SWITCH)
        for segment in sorted(primary.path("pg_wal").glob("0" * 7 + "1" + "?" * 16)):
            if segment.name <= last and not (archive / segment.name).exists():
                copy_segment(primary, segment.name, archive / segment.name)
        if standby.running:
            psutil.Process(standby.pid).send_signal(SIGHUP)
        return last

    with primary.connect() as session:
        session.execute(f"begin; {_OVERFLOW}".encode())
        standby = lab.basebackup("standby", primary, _SETTINGS)
        _start_until_idle(standby)
        standby.wait_for_log("consistent recovery state reached")
        if _admits_queries(standby):
            raise Misbehaved("standby admits queries, though it cannot know what is in progress")
        session.execute("commit")
    ship("checkpoint", insert(1))
    standby.wait_until(_ROWS, 67)
    standby.sql("checkpoint")
    last = ship(insert(1))
    standby.wait_until(_ROWS, 68)
    standby.stop()

    # It is shut down again before it can get back to where it was.
    (archive / last).unlink()
    standby.path(f"pg_wal/{last}").unlink()
    _start_until_idle(standby)
    if _admits_queries(standby):
        raise Misbehaved("standby admits queries at an earlier point than before its shutdown")
    standby.stop()

    ship(insert(1))
    _start_until_idle(standby)
    standby.wait_until(_ROWS, 69)
    standby.promote()
    standby.expect("select count(*) from t", 69)


def _start_until_idle(standby: Node) -> None:
    earlier = standby.log().count(_IDLE)
    standby.start(wait=False).wait_for_log(_IDLE, earlier + 1)


def _admits_queries(standby: Node) -> bool:
    try:
        standby.connect().close()
    except psycopg.OperationalError:
        return False
    return True
