"""A streaming standby answers requests between records, keeps its stream, and ends at a target."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from pgspec.server import Lab, Node, Settings
from scenarios.PipelineRedo import (
    PAUSED,
    SWITCH,
    WAITS,
    insert,
    message,
    pause,
    receive,
    release,
    resume,
    set_delay,
    started_primary,
)

TRACED = "standby"
EXPECT = [{"event": "Pause", "state": "confirmed"}, {"event": "Target"}, {"event": "Finish"}]

_SETTINGS: Settings = {
    "full_page_writes": False,
    "max_standby_streaming_delay": -1,
    "wal_receiver_timeout": 0,
    "wal_sender_timeout": 0,
}
_TARGET: Settings = {"recovery_target_name": "end", "recovery_target_action": "promote"}
_COUNT = "select count(*) from t"
_CONFIRM = "recovery-before-confirm-pause"
_PAUSES = re.compile(r"\[(\d+)\] LOG:  recovery has paused")


def run(lab: Lab) -> None:
    primary = started_primary(lab, _SETTINGS)
    primary.sql("create extension injection_points", "create table contested ()")
    standby = lab.basebackup("standby", primary, _TARGET).start()
    primary.sql(insert(1))
    standby.catch_up(primary)
    receiver = standby.pid_of("walreceiver")

    with _held_within_a_record(standby, primary):
        standby.sql("select pg_wal_replay_pause()")
    standby.wait_until(PAUSED)
    standby.sql("select pg_wal_replay_pause()")
    standby.expect(_COUNT, 1)
    resume(standby)
    standby.catch_up(primary)

    with _held_within_a_record(standby, primary):
        set_delay(standby, "1d")
        standby.wait_until("select current_setting('recovery_min_apply_delay') = '1d'")
    standby.wait_until(f"select ({WAITS}) or ({_COUNT}) > 11", "RecoveryApplyDelay")
    standby.expect(_COUNT, 11)
    set_delay(standby, "0")

    # A pause is called off just before it is confirmed.
    standby.attach(_CONFIRM)
    logged = len(standby.log())
    standby.sql("select pg_wal_replay_pause()")
    standby.wait_for(lambda: _is_about_to_confirm(standby, logged), f"a process at {_CONFIRM}")
    resume(standby)
    release(standby, _CONFIRM)

    # A segment's end arrives in several parts, and then all at once with nothing after it.
    for _ in range(3):
        standby.catch_up(primary)
        primary.sql("begin", message(1), message(1), SWITCH, "commit")
    _all_at_once(standby, primary, insert(4), SWITCH)

    # After a lone record the startup process reads ahead, and then finds more than it can queue.
    primary.sql("select pg_logical_emit_message(false, 'pgspec', '', flush => true)")
    standby.catch_up(primary)
    _all_at_once(standby, primary, insert(100))
    standby.expect("select pid from pg_stat_wal_receiver", receiver)

    primary.sql(insert(1), "select pg_create_restore_point('end')", insert(1))
    standby.wait_until("select not pg_is_in_recovery()")
    standby.expect(_COUNT, 126)


def _is_about_to_confirm(standby: Node, logged: int) -> bool:
    """A helper of another design may be the one, and pg_stat_activity need not list it."""
    listed = "select count(*) = 1 from pg_stat_activity where pid = %s"
    pausing = map(int, _PAUSES.findall(standby.log(), logged))
    return standby.value(WAITS, _CONFIRM) or any(
        not standby.value(listed, pid) and psutil.Process(pid).status() == psutil.STATUS_SLEEPING
        for pid in pausing
    )


def _all_at_once(standby: Node, primary: Node, *statements: str) -> None:
    pause(standby)
    primary.sql(*statements)
    receive(standby, primary)
    resume(standby)
    standby.catch_up(primary)


@contextmanager
def _held_within_a_record(standby: Node, primary: Node) -> Iterator[None]:
    """While the block runs, redo waits for a query's lock, and ten more rows have arrived."""
    with standby.connect() as session:
        session.execute("begin; select from contested")
        primary.sql("begin", "lock contested", insert(10), "commit")
        receive(standby, primary)
        standby.wait_until(WAITS, "relation")
        yield
