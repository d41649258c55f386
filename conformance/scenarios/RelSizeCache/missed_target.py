"""Recovery refuses to end before its target, which is an error but not a failure of replay."""

from contextlib import suppress

from pgspec.server import Lab, Misbehaved
from scenarios.RelSizeCache import SMALL_POOL, shrink, table

TRACED = "primary"
EXPECT = [
    {"event": "Error", "panic": False, "raised_in": "PerformWalRecovery"},
    {"event": "Crash", "cause": "exit"},
    {"event": "RecoveryEnd"},
]


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", SMALL_POOL).start()
    primary.sql(*table("shrinking", 3), "checkpoint", *shrink("shrinking", 1))
    primary.stop("immediate")

    primary.write("recovery.signal")
    primary.start("-c", "restore_command=false", "-c", "recovery_target_name=never", wait=False)
    with suppress(Misbehaved):  # it may be gone before we have read its last words
        primary.wait_for(lambda: primary.log().count("is shut down") == 2, "the refusal")
    primary.abandon()

    primary.path("recovery.signal").unlink()
    primary.start()
    primary.expect("select count(*) from shrinking", 1)
