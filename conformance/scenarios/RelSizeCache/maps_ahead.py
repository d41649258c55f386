"""A standby gets a free space map that knows of blocks its heap lacks, and is promoted."""

from pgspec.server import Lab
from scenarios.RelSizeCache import SMALL_POOL, fill, has_fsm, table

TRACED = "standby"
EXPECT = [{"event": "RedoEnd", "kind": "image", "fork": "fsm", "size": has_fsm}]

ROWS = 20
# COPY sends on its rows after every 64kB of input.
PADDING = " " * 4000


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", {**SMALL_POOL, "shared_buffers": "16MB"}).start()
    primary.sql(*table("loaded", 1))
    standby = lab.basebackup("standby", primary).start()

    # The second batch of a COPY extends the heap by more than it fills. That is not logged.
    with primary.connect() as session, session.cursor().copy("copy loaded from stdin") as copy:
        for number in range(1, ROWS):
            copy.write_row((number, PADDING))
    # The first change to a page of the map after a checkpoint logs its image.
    primary.sql("delete from loaded where id = 0", "checkpoint", "vacuum (truncate false) loaded")
    primary.sql("checkpoint")
    standby.catch_up(primary)

    standby.promote()
    standby.sql("vacuum loaded", *fill("loaded", ROWS, ROWS + 5))
    standby.expect("select count(*) from loaded", ROWS + 4)
