"""A page is hinted or pinned after its writer has read its LSN, or computed its checksum."""

from contextlib import ExitStack

from pgspec.server import Lab
from scenarios.stalls import buffer_of, stalled
from scenarios.variations import BEHIND_A_WRITER, hints_during_writes
from scenarios.WriteCombine import PIN, await_event, change, running, start_tracing, table, untraced

TRACED = "primary"
EXPECT = [{"event": "Hint"}, {"event": "EndIO", "proc": "client backend"}]
EXPECT_IF = {hints_during_writes: [{"event": "EndIO", "dirty": True}]}

EVICT = f"select pg_buffercache_evict(({buffer_of('t', 0)}))"
PUSH_OUT = (
    "select count(pg_prewarm(oid)) from pg_class, generate_series(1, 5)"
    " where relkind = 'r' and relnamespace = 'pg_catalog'::regnamespace"
)
CHECKSUM_ON_DISK_IS_RIGHT = (
    "select page_checksum(page, 0) = (page_header(page)).checksum"
    " from pg_read_binary_file(pg_relation_filepath('t'), 0, 8192) page"
)


def run(lab: Lab) -> None:
    primary = untraced(lab)
    for extension in ("injection_points", "pg_buffercache", "pg_prewarm", "pageinspect"):
        primary.sql(f"create extension {extension}")
    primary.sql(*table("t", 1))
    start_tracing(primary)

    for event in ("Snapshot", "Write"):
        primary.sql(change("t", 0, 1))
        with stalled(primary, event, EVICT, resume=True):
            primary.expect("select count(*) from t", 1)
        primary.expect(CHECKSUM_ON_DISK_IS_RIGHT, True)

    # With a checkpoint under way the hint logs an image, whose LSN the writer has not flushed.
    primary.sql(change("t", 0, 1))
    with ExitStack() as later, stalled(primary, "Snapshot", EVICT, resume=True):
        await_event(primary, later.enter_context(running(primary, "checkpoint")), *BEHIND_A_WRITER)
        primary.expect("select count(*) from t", 1)

    # The clock's victim is taken up again while it is being written.
    primary.stop()
    primary.start("-c", "shared_buffers=1MB")
    with primary.connect() as reader:
        with stalled(primary, "Write", f"{change('t', 0, 1)}; {PUSH_OUT}", resume=True):
            reader.execute(PIN)
        reader.execute("commit")
    primary.expect("select count(*) from t", 1)
