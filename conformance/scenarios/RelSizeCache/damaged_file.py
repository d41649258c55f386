"""A standby replays the drops of tables whose FSM it cannot open, or is too big."""

import os

from pgspec.server import Lab
from scenarios.RelSizeCache import BLOCK, SEGMENT, SMALL_POOL, file_of, table

TRACED = "standby"
EXPECT = [{"event": "Load", "fork": "fsm"}, {"event": "RedoEnd", "kind": "drop"}]
EXPECT_OF = {
    "base": [{"event": "Scan"}],
    "traced": [{"event": "Probe", "nblocks": -1}, {"event": "ChooseScan"}],
}

_TABLES = ("unreadable", "oversized")


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", SMALL_POOL).start()
    primary.sql("create extension pg_freespacemap")
    for name in _TABLES:
        primary.sql(*table(name, 2), f"vacuum {name}")
    standby = lab.basebackup("standby", primary).start()
    for name in _TABLES:
        standby.sql(f"select from {name}", f"select * from pg_freespace('{name}')")

    file_of(standby, "unreadable", "_fsm").chmod(0)
    os.truncate(file_of(standby, "oversized", "_fsm"), standby.value(SEGMENT) + BLOCK)
    for name in _TABLES:
        primary.sql(f"truncate {name}")
        standby.catch_up(primary)
        standby.expect(f"select count(*) from {name}", 0)
