"""A standby lacks one page that its WAL changes, and has zeroes for another. It says so."""

import os

from pgspec.server import Lab, Misbehaved
from scenarios.RelSizeCache import BLOCK, SMALL_POOL, table

TRACED = "standby"
EXPECT = [
    {"event": "RedoEnd", "kind": "change", "block": 1, "size": [1, 3, -1, -1]},
    {"event": "RedoEnd", "kind": "change", "block": 1, "size": [2, 3, -1, -1]},
]


def run(lab: Lab) -> None:
    # Without the last setting each warning would be a PANIC.
    settings = {**SMALL_POOL, "full_page_writes": "off", "ignore_invalid_pages": "on"}
    primary = lab.initdb("primary", settings, "--no-data-checksums").start()
    primary.sql(*table("short", 2), *table("zeroed", 2), *table("other", 0))
    paths = {
        name: primary.value("select pg_relation_filepath(%s)", name) for name in ("short", "zeroed")
    }
    primary.stop()
    standby = lab.copy("standby", primary)
    standby.follow(primary)
    primary.start()

    # The drop moves minRecoveryPoint, so a restart replays the changes before it is consistent.
    primary.sql("delete from short where id = 1", "delete from zeroed where id = 1")
    primary.sql("truncate other")
    standby.start().catch_up(primary)
    standby.stop()
    for path in paths.values():
        os.truncate(standby.path(path), BLOCK)
    os.truncate(standby.path(paths["zeroed"]), 2 * BLOCK)

    standby.start()
    for words in (
        f"page 1 of relation {paths['short']} does not exist",
        f"page 1 of relation {paths['zeroed']} is uninitialized",
        "WAL contains references to invalid pages",
    ):
        if f"WARNING:  {words}" not in standby.log():
            raise Misbehaved(f"the standby is open, and has not warned that {words}")
