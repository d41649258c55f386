"""A standby's producer fails, stalls and exits at bad moments. A backend is killed as it writes."""

from signal import SIGINT, SIGKILL

import psutil

from pgspec.server import Lab, Node
from scenarios.PipelineRedo import (
    NO_PRODUCER,
    SHORT_SIGHTED,
    WAITS,
    has_lease,
    insert,
    pause,
    receive,
    release,
    resume,
    started_primary,
)
from scenarios.stalls import buffer_of, crash, stalled

TRACED = "standby"
EXPECT = [{"event": "ApplyBegin", "rmgr": "Heap"}, {"event": "Unfinished"}]
EXPECT_OF = {"traced": [{"event": "Resume", "reason": "error"}]}

_ROWS = 30
_BEFORE_PUBLISH = "wal-producer-before-publish"
_BEFORE_GRANT = "wal-pipeline-before-grant"


def run(lab: Lab) -> None:
    # A longer look-ahead could decode all the WAL at hand, and leave nothing to lease.
    primary = started_primary(lab, SHORT_SIGHTED)
    primary.sql("create extension injection_points", "create extension pg_buffercache")
    standby = lab.basebackup("standby", primary).start()
    standby.catch_up(primary)

    pause(standby)
    if has_lease(lab):
        standby.attach(_BEFORE_PUBLISH, "error")
    _resume_with_more(standby, primary)
    standby.catch_up(primary)
    if has_lease(lab):
        # A file that is hidden later yields with the same reason, so EXPECT_OF cannot tell.
        standby.wait_for_log(f"error triggered for injection point {_BEFORE_PUBLISH}")

    evict = f"select pg_buffercache_evict({standby.value(buffer_of('t', 0))})"
    with stalled(standby, "Write", evict) as writer:
        crash(standby, writer, SIGKILL)
    standby.catch_up(primary)
    standby.expect("select count(*) from t", _ROWS)

    if has_lease(lab):
        _shut_down_with_the_producer_stalled(standby, primary)
        standby.start().catch_up(primary)
        _hide_the_file_of_a_lease(standby, primary)
        _exit_just_before_a_grant(standby, primary)
        standby.expect("select count(*) from t", 4 * _ROWS)


def _resume_with_more(standby: Node, primary: Node) -> None:
    primary.sql(insert(_ROWS))
    receive(standby, primary)
    resume(standby)


def _shut_down_with_the_producer_stalled(standby: Node, primary: Node) -> None:
    """The startup process does not need the producer in order to exit."""
    pause(standby)
    standby.wait_until(WAITS, "WalProducerMain")
    producer, startup = (psutil.Process(standby.pid_of(p)) for p in ("walproducer", "startup"))
    producer.suspend()
    try:
        _resume_with_more(standby, primary)
        standby.wait_until(WAITS, "WalPipelineRecord")
        psutil.Process(standby.pid).send_signal(SIGINT)
        standby.wait_for(lambda: not startup.is_running(), "the startup process to exit")
    finally:
        producer.resume()
    standby.await_exit()


def _stop_before_a_grant(standby: Node, primary: Node) -> None:
    pause(standby)
    standby.attach(_BEFORE_GRANT)
    _resume_with_more(standby, primary)
    standby.wait_until(WAITS, _BEFORE_GRANT)


def _hide_the_file_of_a_lease(standby: Node, primary: Node) -> None:
    """The producer cannot open it, and must not call the WAL invalid."""
    _stop_before_a_grant(standby, primary)
    replayed = standby.value("select pg_last_wal_replay_lsn()::text")
    segment = standby.path(f"pg_wal/{primary.value('select pg_walfile_name(%s)', replayed)}")
    hidden = segment.rename(segment.with_name("hidden"))
    release(standby, _BEFORE_GRANT)
    standby.catch_up(primary)
    hidden.rename(segment)


def _exit_just_before_a_grant(standby: Node, primary: Node) -> None:
    _stop_before_a_grant(standby, primary)
    psutil.Process(standby.pid_of("walproducer")).terminate()
    standby.wait_until(NO_PRODUCER)
    release(standby, _BEFORE_GRANT)
    standby.catch_up(primary)
