"""Checkpoints build on a hint, a write and a change whose backends die before reporting."""

from contextlib import closing
from signal import SIGKILL, SIGQUIT

from pgspec.server import Lab
from scenarios.stalls import buffer_of, crash, stalled
from scenarios.WriteCombine import SMALL_POOL, change, start_tracing, table

TRACED = "primary"
EXPECT = [
    {"event": "Unfinished"},
    {"event": "EndIO", "proc": "checkpointer"},
    {"event": "Crash", "cause": "exit"},
]


def run(lab: Lab) -> None:
    # With checksums, a checkpoint would wait for the backend that is setting a hint.
    primary = lab.initdb("primary", SMALL_POOL, "--no-data-checksums")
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
        primary.sql("select from written", "checkpoint")
        crash(primary, writer, SIGQUIT)

    # BufferSync marks a page that it finds dirty, and then waits for the page's lock.
    primary.sql("select from written", "checkpoint")
    with (
        stalled(primary, "Dirty", change("written", 0, 1)) as writer,
        closing(primary.connect()) as session,
    ):
        session.pgconn.send_query(b"checkpoint")
        primary.wait_until("select true from pg_stat_activity where wait_event = 'BufferContent'")
        crash(primary, writer, SIGKILL)
    primary.expect("select count(*) from hinted, written", 1)
