"""Archive recovery without page images looks past records that create, cut and replace files."""

from pgspec.server import Lab, Misbehaved, Node
from scenarios.RecoveryPrefetch import (
    CLONE,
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
# More blocks than the prefetcher looks ahead by.
_LONG = 70


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False})
    prepare_to_reshape(primary)
    primary.sql(*table("cold", 6))
    primary.sql(*table("long", _LONG), database="template1")
    restored = restored_copy(lab, primary, {})
    reshape(primary)
    _copy_twice(primary)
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


def _copy_twice(primary: Node) -> None:
    """Replay passes the first copy while the prefetcher is at the changes to the second."""
    primary.sql("drop database clone", CLONE, "drop database clone", CLONE)
    primary.sql("update long set k = 1", database="clone")
