"""Two backends create, extend and initialise the same FSM and visibility map at once."""

import os

from pgspec.server import Lab
from scenarios.RelSizeCache import BLOCK, SMALL_POOL, file_of, fill, table
from scenarios.WriteCombine import paused

TRACED = "primary"
EXPECT = [{"event": "RedoEnd", "kind": "image"}, {"event": "RecoveryEnd"}]

# More heap pages than one page of the FSM covers.
_LONG = 4200
_MAPS = {
    "vm": (1, "select all_visible from pg_visibility_map('zeroed_vm', 0)"),
    "fsm": (3, "select pg_freespace('zeroed_fsm', 0) > 0"),
}


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", SMALL_POOL, "--no-data-checksums").start()
    for extension in ("injection_points", "pg_freespacemap", "pg_visibility"):
        primary.sql(f"create extension {extension}")
    for name in ("unmapped", "long", "zeroed_vm", "zeroed_fsm"):
        primary.sql(*table(name, 1))
    long = file_of(primary, "long")
    maps = {fork: file_of(primary, f"zeroed_{fork}", f"_{fork}") for fork in _MAPS}
    # A crash can leave files so: extended, but never written.
    primary.stop()
    os.truncate(long, _LONG * BLOCK)
    primary.write(f"{long}_vm", "\0" * BLOCK)
    for fork, (pages, _) in _MAPS.items():
        primary.write(str(maps[fork]), "\0" * pages * BLOCK)
    primary.start()

    with paused(primary, "extend-to-before-create", *fill("unmapped", 1, 2)):
        primary.sql(*fill("unmapped", 2, 3))

    # VACUUM needs the FSM's first page, and the inserts one beyond that.
    with paused(primary, "extend-to-after-measure", "vacuum (truncate false) long"):
        primary.sql(*fill("long", 1, 3))

    for fork, (_, is_set) in _MAPS.items():
        with paused(primary, f"{fork}-readbuf-before-init", is_set):
            primary.sql(f"vacuum zeroed_{fork}")
        primary.expect(is_set, True)

    primary.sql("checkpoint", *fill("unmapped", 3, 4))
    primary.stop("immediate")
    primary.start()
    primary.expect("select count(*) from unmapped", 4)
    primary.expect("select count(*) from long", 3)
