"""Crash recovery replays an oversized record and ends at a torn one, and a second one follows."""

from pgspec.server import Lab
from scenarios.PipelineRedo import ROWS, insert, started_primary, valid

TRACED = "primary"
EXPECT = [
    {"event": "Begin", "mode": "crash"},
    {"event": "Finish", "aborted": valid},
    {"event": "Finish", "aborted": "0/0"},
]
EXPECT_OF = {
    "traced": [
        {"event": "Pad"},
        {"event": "TakePadding"},
        {"event": "Resume", "reason": "oversized"},
        {"event": "Resume", "reason": "invalid"},
    ]
}


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    primary.sql("select pg_switch_wal()", "checkpoint")
    message = "select pg_logical_emit_message(true, 'pgspec', repeat('x', {}))"
    primary.sql(insert(ROWS), *[message.format(30_000)] * 3)

    # After the oversized record come a short one, and one that fits only in an empty queue.
    sizes = "unnest(array[100000, 1500, 62200]) size"
    primary.sql(f"{message.format('size')} from {sizes}", insert(10))

    # This record runs on into the next segment, which the crash loses.
    primary.sql(message.format(1_200_000))
    last = primary.value("select pg_walfile_name(pg_current_wal_insert_lsn())")
    primary.stop("immediate")
    primary.path(f"pg_wal/{last}").unlink()
    primary.start()

    primary.sql(insert(10))
    primary.kill()
    primary.start()
    primary.expect("select count(*) from t", ROWS + 20)
