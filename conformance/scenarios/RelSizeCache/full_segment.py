"""Crash recovery extends a table, which is a sparse file, into its second segment."""

import os

from pgspec.server import Lab
from scenarios.RelSizeCache import SMALL_POOL, fill, table

TRACED = "primary"
EXPECT = [{"event": "Extend", "fork": "main", "new_segment": True}]


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", SMALL_POOL).start()
    primary.sql(*table("wide", 0))
    file = primary.datadir / primary.value("select pg_relation_filepath('wide')")
    block = primary.value("select current_setting('block_size')::int")
    segment = primary.value("select pg_size_bytes(current_setting('segment_size'))")
    primary.stop()
    os.truncate(file, segment - block)

    # The rows go to the last block and to two new ones, which the crash then loses.
    primary.start().sql(*fill("wide", 0, 3))
    primary.kill()
    os.truncate(file, segment - block)
    file.with_suffix(".1").unlink()

    primary.start()
    primary.expect("select pg_relation_size('wide')", segment + block)
    primary.expect(f"select count(*) from wide where ctid >= '({segment // block - 2},0)'", 3)
