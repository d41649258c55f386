"""Crash recovery meets pages again while their images or initialisations are still queued."""

from pgspec.server import Lab
from scenarios.RecoveryPrefetch import fill, started_primary, table, update

TRACED = "primary"
EXPECT = [
    {"event": "Crash", "cause": "killed"},
    {"event": "WillLoad", "how": "image", "fork": "main"},
    {"event": "WillLoad", "how": "image", "fork": "vm"},
    {"event": "WillLoad", "how": "image", "fork": "fsm"},
    {"event": "WillLoad", "fork": "init"},
    {"event": "WillLoad", "how": "init"},
    {"event": "NoRecord"},
    {"event": "RedoDone", "at_target": False},
    {"event": "EndOfLog"},
]
EXPECT_OF = {"traced": [{"event": "UseMemory"}, {"event": "Remember"}]}

PAGES = 8


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"wal_log_hints": True})
    primary.sql(*table("imaged", PAGES), *table("grown", 1), *table("vacuumed", 1), "checkpoint")
    # More pages by turns than a window of four could remember.
    primary.sql("vacuum vacuumed", *update("imaged", [*range(PAGES), *range(PAGES)]))
    primary.sql(fill("grown", 1, 4), *update("grown", range(4)), "create unlogged sequence s")
    primary.kill()
    primary.start()
    primary.expect("select sum(k) from imaged", 2 * PAGES)
    primary.expect("select sum(k) from grown", 4)
