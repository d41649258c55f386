"""While a backend evicts a page, others pin it, hint it or want to write it. VACUUM meets a pin."""

from contextlib import ExitStack

from pgspec.server import Lab
from scenarios.stalls import buffer_of
from scenarios.variations import AT_A_PIN, BEHIND_A_WRITER, hints_during_writes
from scenarios.WriteCombine import (
    BEFORE_SYNC_REQUEST,
    PIN,
    await_event,
    change,
    paused,
    running,
    start_tracing,
    table,
    untraced,
)

TRACED = "primary"
EXPECT = [{"event": "Claim", "result": "clean"}]
EXPECT_IF = {hints_during_writes: [{"event": "EndIO", "dirty": True}]}

DIRTY = change("t", 0, 1)
EVICT = f"select pg_buffercache_evict(({buffer_of('t', 0)}))"


def run(lab: Lab) -> None:
    primary = untraced(lab, {"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0})
    primary.sql("create extension injection_points", "create extension pg_buffercache")
    primary.sql(*table("t", 2))
    start_tracing(primary)
    # With wal_level=minimal, a commit writes the pages of a new table.
    primary.sql("begin", *table("new", 2), "commit")

    primary.sql("checkpoint", DIRTY)
    with paused(primary, BEFORE_SYNC_REQUEST, EVICT):
        primary.expect("select count(*) from t", 2)  # sets hint bits

    if not hints_during_writes(lab.has):
        primary.sql(DIRTY)
    with ExitStack() as later, paused(primary, BEFORE_SYNC_REQUEST, EVICT):
        await_event(primary, later.enter_context(running(primary, "checkpoint")), *BEHIND_A_WRITER)

    primary.sql(DIRTY, "select count(*) from t")
    with primary.connect() as reader:
        with paused(primary, BEFORE_SYNC_REQUEST, EVICT):
            reader.execute(PIN)
        primary.sql(EVICT)
        reader.execute(EVICT.encode())
        with running(primary, "vacuum freeze t") as vacuum:
            await_event(primary, vacuum, *AT_A_PIN)
            reader.execute("commit")
    primary.expect("select count(*) from t", 2)
