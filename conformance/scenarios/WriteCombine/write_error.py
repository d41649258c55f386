"""Writes fail in a backend and in the checkpointer, with data in the file and no fsync request."""

import psycopg

from pgspec.server import Lab, Misbehaved, Node
from scenarios.WriteCombine import (
    BALLAST,
    BEFORE_SYNC_REQUEST,
    change,
    combined,
    has_batch_tests,
    start_tracing,
    table,
    untraced,
)

TRACED = "primary"
EXPECT = [
    {"event": "EndIO", "failed": True, "proc": "client backend"},
    {"event": "EndIO", "failed": True, "proc": "checkpointer"},
    {"event": "EndIO", "dirty": False, "proc": "checkpointer"},
]
EXPECT_OF = {
    "traced": [combined("checkpointer", "checkpointer"), {"event": "Reject", "reason": "io-failed"}]
}


def run(lab: Lab) -> None:
    primary = untraced(lab)
    primary.sql(*BALLAST, "create extension injection_points", *table("failing", 40))
    start_tracing(primary)

    primary.sql(change("failing", 30, 36))
    evict = "select pg_prewarm('pg_largeobject') from generate_series(1, 10)"
    _fail(primary, BEFORE_SYNC_REQUEST, evict)
    primary.sql(change("failing", 20, 30))
    _fail(primary, BEFORE_SYNC_REQUEST, "checkpoint")
    if has_batch_tests(primary):
        primary.sql(change("failing", 10, 16))
        _fail(primary, "write-batch-partial-write", "checkpoint")
    primary.sql(change("failing", 0, 10), "checkpoint")

    primary.kill()
    primary.start()
    primary.expect("select count(*) from failing", 40)


def _fail(node: Node, point: str, statement: str) -> None:
    node.require_point(point)
    attach = f"select injection_points_attach('{point}', 'error')".encode()
    detach = f"select injection_points_detach('{point}')".encode()
    with node.connect() as session:
        # Fill the session's caches now: reading a catalog may take a write, which would fail.
        session.execute(b";".join([attach, detach, attach]))
        try:
            session.execute(statement.encode())
        except psycopg.InternalError:
            session.execute(detach)
        else:
            raise Misbehaved(f"a write was to fail at {point}, and this did not: {statement}")
