"""Writers are stopped in mid-write, and batches at each step, while others interfere."""

from contextlib import ExitStack

from pgspec.server import Lab, Node
from scenarios.variations import hints_during_writes
from scenarios.WriteCombine import (
    BEFORE_SYNC_REQUEST,
    await_event,
    change,
    has_batch_tests,
    paused,
    running,
    start_tracing,
    table,
    untraced,
)

REASONS = [
    "full",
    "boundary",
    "absent",
    "not-adjacent",
    "clean",
    "io-busy",
    "unmarked",
    "pinned",
    "hot",
    "needs-wal",
    "locked",
    "claim-lost",
]

TRACED = "primary"
EXPECT = [{"event": "Discard"}]
EXPECT_IF = {hints_during_writes: [{"event": "EndIO", "dirty": True, "failed": False}]}
EXPECT_OF = {
    "traced": [
        *({"event": "Reject", "reason": reason} for reason in REASONS),
        {"event": "BatchEnd", "written": 0},
        {"event": "Claim", "result": "busy"},
        {"event": "Claim", "result": "clean"},
    ]
}

HOLD = "test-write-combine-hold"
DIRTY = "select wc_dirty('t', 10, 15)"
EVICT = "select wc_evict('t', 10, 'scratch')"


def run(lab: Lab) -> None:
    # The WAL writer would flush what a case needs to find unflushed.
    primary = untraced(lab, {"shared_buffers": "32MB", "wal_writer_delay": "10s"})
    primary.sql("create extension injection_points", *table("plain", 8))
    start_tracing(primary)

    primary.sql(change("plain", 0, 8))
    with paused(primary, BEFORE_SYNC_REQUEST, "checkpoint"):
        primary.expect("select count(*) from plain", 8)  # sets hint bits
    if not hints_during_writes(lab.has):
        primary.sql(change("plain", 0, 8))
    _while_waiting(primary, BEFORE_SYNC_REQUEST, "checkpoint", "drop table plain", "BufferIo")

    if has_batch_tests(primary):
        primary.sql(
            "create extension test_write_combine",
            "create table scratch (); select wc_extend('scratch', 20)",
        )
        _race_with_backend(primary)
        _race_with_checkpointer(primary)
        _share_tiny_pool(primary)


def _while_waiting(node: Node, point: str, first: str, second: str, event: str) -> None:
    """Stop `first` at `point` until `second` waits for it."""
    with ExitStack() as later, paused(node, point, first):
        await_event(node, later.enter_context(running(node, second)), event)


def _new_table(node: Node, *statements: str) -> None:
    create = "drop table if exists t; create table t (); select wc_extend('t', 40)"
    node.sql(create, "checkpoint", *statements)


def _race_with_backend(node: Node) -> None:
    for statements in (
        ["select wc_dirty('t', 0, 39)", EVICT, "select wc_evict('t', 2, 'scratch')"],
        [DIRTY, "select wc_dirty('t', 13, 13, usage => 5)", EVICT],
        [DIRTY, "select wc_evict('t', 10, 'scratch', holding => 13)"],
        [DIRTY, "select wc_evict('t', 13, 'scratch', holding => 13)"],
        [DIRTY, "begin", "select wc_dirty('t', 13, 13, logged => true)", EVICT, "commit"],
        [DIRTY, "begin", "select wc_dirty('t', 12, 12, logged => true)", EVICT, "commit"],
    ):
        _new_table(node, *statements)

    # The flush for the victim lets in the neighbours that were logged before it.
    _new_table(node, "select wc_dirty('t', 6, 10, logged => true), wc_evict('t', 10, 'scratch')")
    node.expect("select count(*) from wc_buffers('t') where dirty", 0)

    recycle = "select wc_evict('t', 11, 'scratch', 11), wc_dirty('scratch', 11, 11)"
    for point, rival in (
        ("before-head-claim", "select wc_flush('t', 10)"),
        ("after-lookup", "select wc_flush('t', 11)"),
        ("after-lookup", f"set io_combine_writes = off; {recycle}"),
        ("after-lock", "select wc_flush('t', 11)"),
        ("after-claim", "select wc_evict('t', 14, 'scratch')"),
        ("after-copy", "select wc_hint('t', 12, 2)"),
    ):
        _new_table(node, DIRTY)
        with paused(node, f"write-batch-{point}", EVICT):
            node.sql(rival)

    # The rival stays where it is until the batch has ended.
    for point, rival_point, rival in (
        ("after-pin", HOLD, "select wc_hold('t', 11, true)"),
        ("after-lock", BEFORE_SYNC_REQUEST, "select wc_flush('t', 11)"),
    ):
        _new_table(node, DIRTY)
        with ExitStack() as later, paused(node, f"write-batch-{point}", EVICT):
            later.enter_context(paused(node, rival_point, rival))

    _new_table(node, DIRTY)
    with paused(node, "write-batch-after-copy", "set debug_write_early_unlock = on", EVICT):
        node.sql("select wc_dirty('t', 12, 12, 2)")

    _new_table(node, DIRTY)
    _while_waiting(node, "write-batch-after-copy", EVICT, "select wc_truncate('t', 12)", "BufferIo")


def _race_with_checkpointer(node: Node) -> None:
    # It must come back to an entry that it found locked.
    _new_table(node, DIRTY)
    _while_waiting(node, HOLD, "select wc_hold('t', 13, true)", "checkpoint", "BufferContent")

    # Block 12 gets an LSN that is not flushed, and block 14 is cleaned and dirtied again. The
    # extra checkpoint cleans the catalog pages that DIRTY hints: writing one would flush the WAL.
    _new_table(node, DIRTY, "checkpoint", DIRTY)
    with node.connect() as session, paused(node, "write-batch-before-head-claim", "checkpoint"):
        node.sql("select wc_flush('t', 14), wc_dirty('t', 14, 14)")
        session.execute("begin; select wc_dirty('t', 12, 12, logged => true)")
    node.expect("select array_agg(block) from wc_buffers('t') where dirty and block > 12", [14])


def _share_tiny_pool(node: Node) -> None:
    """With fewer buffers than processes, a batch pins no more than its head."""
    _new_table(node)
    node.stop()
    node.start("-c", "shared_buffers=4MB", "-c", "max_connections=600")
    node.sql(DIRTY, "checkpoint", DIRTY)
    with paused(node, BEFORE_SYNC_REQUEST, "checkpoint"):
        node.expect("select count(*) <= 1 from wc_buffers('t') where held", True)
