"""A standby's producer raises an error in each lease. Then a backend is killed as it writes."""

from signal import SIGKILL

from pgspec.server import Lab
from scenarios.PipelineRedo import has_lease, insert, pause, receive, started_primary
from scenarios.stalls import buffer_of, crash, stalled

TRACED = "standby"
EXPECT = [{"event": "ApplyBegin", "rmgr": "Heap"}, {"event": "Unfinished"}]
EXPECT_OF = {"traced": [{"event": "Resume", "reason": "error"}]}

_ROWS = 30


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    primary.sql("create extension injection_points", "create extension pg_buffercache")
    standby = lab.basebackup("standby", primary).start()
    standby.catch_up(primary)

    pause(standby)
    if has_lease(lab):
        standby.sql("select injection_points_attach('wal-producer-before-publish', 'error')")
    primary.sql(insert(_ROWS))
    receive(standby, primary)
    standby.sql("select pg_wal_replay_resume()")
    standby.catch_up(primary)

    evict = f"select pg_buffercache_evict({standby.value(buffer_of('t', 0))})"
    with stalled(standby, "Write", evict) as writer:
        crash(standby, writer, SIGKILL)
    standby.catch_up(primary)
    standby.expect("select count(*) from t", _ROWS)
