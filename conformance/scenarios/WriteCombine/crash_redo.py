"""Crash recovery on a tiny pool writes an FSM page whose LSN lies ahead of replay."""

from pgspec.server import Lab
from scenarios.variations import evict_relation
from scenarios.WriteCombine import start_tracing, untraced

TRACED = "primary"
EXPECT = [
    {"event": "Crash", "cause": "immediate"},
    {"event": "Write", "proc": "startup", "flushed": -1},
]

ROWS_PER_PAGE = 32


def run(lab: Lab) -> None:
    primary = untraced(lab, {"shared_buffers": "1MB"})
    primary.sql(
        "create extension pg_buffercache",
        "create table t (pad char(200))",
        "insert into t select '' from generate_series(1, 70)",
    )
    start_tracing(primary)
    primary.sql(
        "checkpoint",
        # Redo of these records the free space of a page that is nearly full...
        "insert into t values ('')",
        "insert into t select '' from generate_series("
        f"1, {ROWS_PER_PAGE} - (select count(*) from t where ctid >= '(2,0)'))",
        # ...and redo of this evicts the FSM page, to which the primary gives a later LSN.
        "select lo_from_bytea(0, string_agg(sha256(int4send(i)), ''))"
        " from generate_series(1, 60000) i",
        "insert into t select '' from generate_series(1, 10)",
        evict_relation(primary, "t"),
    )
    primary.stop("immediate")
    primary.start()
    primary.expect("select count(*) from t where ctid >= '(2,0)'", ROWS_PER_PAGE + 10)
