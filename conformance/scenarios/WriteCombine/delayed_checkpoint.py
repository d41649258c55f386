"""Checkpoints meet a backend that has logged a hint or a truncation, and not yet made it."""

from contextlib import ExitStack

from pgspec.server import Lab
from scenarios.stalls import stalled
from scenarios.variations import hints_during_writes
from scenarios.WriteCombine import (
    BEFORE_SYNC_REQUEST,
    await_event,
    change,
    running,
    start_tracing,
    table,
    untraced,
)

TRACED = "primary"
EXPECT = [{"event": "LogHint"}, {"event": "FirstHint"}, {"event": "LogTruncate"}]

_DELAY = "CheckpointDelayStart"


def run(lab: Lab) -> None:
    primary = untraced(lab)
    primary.sql("create extension injection_points", *table("hinted", 1))
    for name in ("early", "late"):
        primary.sql(
            *table(name, 4),
            f"alter table {name} set (vacuum_truncate = false)",
            f"delete from {name} where id >= 2",
        )
    start_tracing(primary)

    primary.sql(change("hinted", 0, 1), "checkpoint")
    # A hint that excludes writes dirties the page first, and its lock holds the checkpoint up.
    for_hint = _DELAY if hints_during_writes(lab.has) else "BufferShareExclusive"
    for event, statement, wait in (
        ("LogHint", "select count(*) from hinted", for_hint),
        ("Truncate", "vacuum (truncate) early", _DELAY),
    ):
        with ExitStack() as later, stalled(primary, event, statement, resume=True):
            checkpoint = later.enter_context(running(primary, "checkpoint"))
            await_event(primary, checkpoint, wait)

    # This truncation begins after the checkpoint's redo point.
    primary.sql(change("hinted", 0, 1))
    primary.attach(BEFORE_SYNC_REQUEST)
    with running(primary, "checkpoint") as checkpoint:
        await_event(primary, checkpoint, BEFORE_SYNC_REQUEST)
        primary.sql(f"select injection_points_detach('{BEFORE_SYNC_REQUEST}')")
        with stalled(primary, "Truncate", "vacuum (truncate) late", resume=True):
            primary.sql(f"select injection_points_wakeup('{BEFORE_SYNC_REQUEST}')")
            await_event(primary, checkpoint, "CheckpointDelayComplete")
    primary.expect("select pg_relation_size('early') + pg_relation_size('late')", 4 * 8192)
