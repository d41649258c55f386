"""With fsync on, requests arrive at each stage of a checkpoint, and overflow its queue."""

from contextlib import ExitStack, suppress

import psycopg

from pgspec.server import Lab, Misbehaved, Node
from scenarios.variations import evict_relation
from scenarios.WriteCombine import (
    BALLAST,
    BEFORE_FSYNC,
    BEFORE_SYNC_REQUEST,
    await_event,
    change,
    paused,
    running,
    start_tracing,
    table,
    untraced,
)

TRACED = "primary"
EXPECT = [{"event": "Fsync", "proc": "checkpointer"}, {"event": "Fsync", "proc": "client backend"}]

# The queue has a place for each buffer.
QUEUE = 64
# The checkpointer looks at its queue again after 10 files.
NAMES = [f"t{number}" for number in range(16)]


def run(lab: Lab) -> None:
    primary = untraced(lab)
    primary.sql("create extension injection_points", "create extension pg_buffercache")
    primary.sql(*(sql for name in [*NAMES, "doomed"] for sql in table(name, 1)))
    start_tracing(primary, {"fsync": True, "synchronous_commit": False})

    # While it writes: a request that is still in the queue when it begins to sync.
    primary.sql(change("t0", 0, 1))
    with paused(primary, BEFORE_SYNC_REQUEST, "checkpoint"):
        _write(primary, ["t1"])

    # While it syncs: second requests for the files that it has yet to reach.
    _write(primary, NAMES)
    with paused(primary, BEFORE_FSYNC, "checkpoint"):
        _write(primary, NAMES)

    # It fails, and the next one takes over its requests.
    primary.attach(BEFORE_FSYNC, "error")
    with suppress(psycopg.errors.InternalError):
        primary.sql("checkpoint")
        raise Misbehaved(f"a checkpoint was to fail at {BEFORE_FSYNC}, and did not")
    primary.sql(f"select injection_points_detach('{BEFORE_FSYNC}')", "checkpoint")

    # A full queue is rid of its duplicates. If it has none, a backend syncs for itself, and a
    # drop waits.
    primary.stop()
    primary.start("-c", f"shared_buffers={QUEUE}")
    doomed = primary.value("select pg_relation_filepath('doomed')")
    _write(primary, ["t0"])
    with ExitStack() as later:
        with paused(primary, BEFORE_FSYNC, "checkpoint"):
            primary.sql(BALLAST[-1])
            primary.sql(";".join(f"create table empty{number} ()" for number in range(QUEUE + 8)))
            drop = later.enter_context(running(primary, "drop table doomed"))
            await_event(primary, drop, "RegisterSyncRequest")
        # The wait at the injection point has swallowed the call to empty the queue.
        primary.sql("checkpoint")
    primary.sql("checkpoint")
    primary.expect(f"select pg_stat_file('{doomed}', true) is null", True)


def _write(node: Node, names: list[str]) -> None:
    node.sql(*(sql for name in names for sql in (change(name, 0, 1), evict_relation(node, name))))
