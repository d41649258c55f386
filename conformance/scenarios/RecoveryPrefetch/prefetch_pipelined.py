"""A standby with wal_pipeline on, if it has it, through reloads, a crash and a promotion."""

from pgspec.server import Lab, Node
from scenarios.PipelineRedo import pipeline
from scenarios.RecoveryPrefetch import (
    prepare_to_reshape,
    reload,
    reshape,
    started_primary,
    table,
    update,
)

TRACED = "standby"
EXPECT = [
    {"event": "Prefetch"},
    {"event": "WillLoad", "how": "image"},
    {"event": "WillTruncate"},
    {"event": "Crash", "cause": "killed"},
    {"event": "EndOfLog"},
]
EXPECT_OF = {
    "traced": [
        {"event": "Prefetch", "proc": "walproducer"},
        {"event": "Remember", "proc": "walproducer"},
        {"event": "WillCopy", "proc": "walproducer"},
        {"event": "Reposition", "proc": "walproducer"},
    ]
}

PAGES = 8


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False})
    prepare_to_reshape(primary)
    primary.sql(*table("cold", PAGES), *table("unheeded", 2), *table("imaged", PAGES))
    primary.stop()
    standby = lab.copy("standby", primary, {**pipeline(lab), "maintenance_io_concurrency": 4})
    standby.follow(primary)
    primary.start()
    standby.start().catch_up(primary)

    _hold(standby)
    reshape(primary)
    primary.sql(*update("cold", [*range(PAGES), *range(PAGES)]))
    _release(standby, primary)

    reload(standby, "recovery_prefetch", "off")
    primary.sql(*update("unheeded", range(2)))
    standby.catch_up(primary)
    reload(standby, "recovery_prefetch", "try")

    standby.sql("checkpoint")
    standby.kill()
    reload(primary, "full_page_writes", "on")
    primary.sql("checkpoint", *update("imaged", [*range(PAGES), *range(PAGES)]))
    standby.start().catch_up(primary)
    standby.promote()
    standby.expect("select sum(k) from cold", 2 * PAGES)
    standby.expect("select sum(k) from imaged", 2 * PAGES)


def _hold(standby: Node) -> None:
    standby.sql("select pg_wal_replay_pause()")
    standby.wait_until("select pg_get_wal_replay_pause_state() = 'paused'")


def _release(standby: Node, primary: Node) -> None:
    """Let replay go on once all of the WAL has arrived, so that there is much to look ahead in."""
    written = primary.value("select pg_current_wal_flush_lsn()::text")
    standby.wait_until("select pg_last_wal_receive_lsn() >= %s::pg_lsn", written)
    standby.sql("select pg_wal_replay_resume()")
    standby.catch_up(primary)
