"""Archive recovery without page images looks past records that create, cut and replace files."""

from pgspec.server import Lab, Misbehaved
from scenarios.RecoveryPrefetch import (
    prepare_to_reshape,
    reshape,
    restored_copy,
    started_primary,
    table,
    update,
)

TRACED = "restored"
EXPECT = [
    {"event": "WillCreate"},
    {"event": "WillTruncate"},
    {"event": "WillCopy"},
    {"event": "Prefetch"},
    {"event": "Error"},
    {"event": "EndOfLog"},
]

_REFUSAL = "recovery ended before configured recovery target was reached"


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False})
    prepare_to_reshape(primary)
    primary.sql(*table("cold", 6))
    restored = restored_copy(lab, primary, {})
    reshape(primary)
    primary.sql(*update("cold", [*range(6), *range(6)]))
    primary.stop()

    # The first attempt replays everything and gives up, so the second finds files ahead of it.
    restored.start("-c", "recovery_target_name=never", wait=False)
    try:
        restored.wait_for(lambda: _REFUSAL in restored.log(), "its refusal")
    except Misbehaved:  # It is meant to exit, and may have done so between two looks.
        if _REFUSAL not in restored.log():
            raise
    restored.abandon()
    restored.start().wait_until("select not pg_is_in_recovery()")
    restored.expect("select sum(k) from cold", 12)
    restored.expect("select count(*) from shrunk", 4)
