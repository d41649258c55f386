"""A standby is promoted during a restartpoint, and crashes before its first checkpoint ends."""

from pgspec.server import Lab
from scenarios.PipelineRedo import SWITCH, WAITS, insert, release, started_primary
from scenarios.WriteCombine import running

TRACED = "standby"
EXPECT = [
    {"event": "Promote"},
    {"event": "Crash", "cause": "immediate"},
    {"event": "Begin", "mode": "crash"},
]

_POINT = "create-restart-point"
# A checkpoint that is not hurried takes a tenth of a second for each page.
_PAGES = (
    "create table wide with (fillfactor = 10) as select ''::char(400) from generate_series(1, 60)"
)


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    primary.sql("create extension injection_points")
    standby = lab.basebackup("standby", primary, {"wal_keep_size": 0}).start()
    primary.sql(insert(1), SWITCH, insert(1), SWITCH, "checkpoint", insert(1))
    standby.catch_up(primary)

    standby.attach(_POINT)
    with running(standby, "checkpoint"):
        standby.wait_until(WAITS, _POINT)
        standby.promote()
        standby.sql(_PAGES, insert(1))
        release(standby, _POINT)
    standby.stop("immediate")
    standby.start().expect("select count(*) from t", 4)
