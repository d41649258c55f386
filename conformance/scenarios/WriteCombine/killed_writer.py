"""Checkpoints build on a hint, a write and a change whose backends die before reporting."""

from contextlib import closing
from signal import SIGKILL, SIGQUIT, Signals

from pgspec.server import Lab, Node
from scenarios.stalls import buffer_of, crash, stalled
from scenarios.variations import AT_A_CONTENT_LOCK, hints_during_writes, waits_for
from scenarios.WriteCombine import change, small_pool, start_tracing, table

TRACED = "primary"
EXPECT = [
    {"event": "Unfinished"},
    {"event": "EndIO", "proc": "checkpointer"},
    {"event": "Crash", "cause": "exit"},
]


def run(lab: Lab) -> None:
    # With checksums, a checkpoint would wait for the backend that is setting a hint.
    primary = lab.initdb("primary", small_pool(lab), "--no-data-checksums")
    primary.start("-c", "protocol_trace=").sql(
        "create extension injection_points",
        "create extension pg_buffercache",
        *table("hinted", 0),
        *table("written", 1),
    )
    start_tracing(primary)

    primary.sql("insert into hinted values (0)", "checkpoint", change("written", 0, 1))
    evict = f"select pg_buffercache_evict({primary.value(buffer_of('written', 0))})"
    with stalled(primary, "Hint", "select from hinted"), stalled(primary, "EndIO", evict) as writer:
        if hints_during_writes(lab.has):
            primary.sql("select from written", "checkpoint")
            crash(primary, writer, SIGQUIT)
        else:
            _crash_while_checkpoint_waits(primary, writer, SIGQUIT)

    # BufferSync marks a page that it finds dirty, and then waits for the page's lock.
    primary.sql("select from written", "checkpoint")
    with stalled(primary, "Dirty", change("written", 0, 1)) as writer:
        _crash_while_checkpoint_waits(primary, writer, SIGKILL)
    primary.expect("select count(*) from hinted, written", 1)


def _crash_while_checkpoint_waits(node: Node, pid: int, how: Signals) -> None:
    with closing(node.connect()) as session:
        session.pgconn.send_query(b"checkpoint")
        node.wait_until(f"select true from pg_stat_activity where {waits_for(*AT_A_CONTENT_LOCK)}")
        crash(node, pid, how)
