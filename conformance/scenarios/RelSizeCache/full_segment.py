"""Crash recovery extends sparse tables into a second segment, and backends meet damaged files."""

import os
from contextlib import closing

from pgspec.server import Lab, Node
from scenarios.RelSizeCache import (
    BLOCK,
    SEGMENT,
    SMALL_POOL,
    file_of,
    fill,
    has_our_series,
    refuses,
    table,
)
from scenarios.variations import evict_relation

TRACED = "primary"
EXPECT = [{"event": "Extend", "fork": "main", "new_segment": True}]


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", SMALL_POOL).start()
    primary.sql("create extension pg_prewarm", "create extension pg_buffercache")
    primary.sql(*table("wide", 0), "create index on wide (id)", *table("ahead", 0))
    primary.sql(*table("small", 2), "vacuum freeze small")
    files = {name: file_of(primary, name) for name in ("wide", "ahead")}
    segment = primary.value(SEGMENT)
    primary.stop()
    for file in files.values():
        os.truncate(file, segment - BLOCK)

    # The rows go to the last block and to two new ones, which the crash then loses.
    primary.start().sql(*fill("wide", 0, 3), *fill("ahead", 0, 3))
    primary.kill()
    os.truncate(files["wide"], segment - BLOCK)
    files["wide"].with_suffix(".1").unlink()
    if has_our_series(lab):  # 18.6 overlooks a segment that follows the one it fills
        os.truncate(files["ahead"], segment - BLOCK)

    primary.start()
    for name in files:
        primary.expect(f"select pg_relation_size('{name}')", segment + BLOCK)
        last_pages = f"ctid >= '({segment // BLOCK - 2},0)'"
        primary.expect(f"select count(*) from {name} where {last_pages}", 3)

    primary.sql("checkpoint", evict_relation(primary, "wide"))
    _meet_damage(primary, segment)


def _meet_damage(primary: Node, segment: int) -> None:
    # What follows a short segment is no part of the table, whatever an index says.
    os.truncate(file_of(primary, "wide"), segment - BLOCK)
    with primary.connect() as session:
        session.execute("set enable_seqscan = off; set enable_bitmapscan = off")
        refuses(session, "select pad from wide where id = 2")

    read = "select pg_prewarm('small', 'read', '{0}', {1}, {1})"
    with closing(primary.connect()) as session:
        session.execute(read.format("fsm", 0).encode())
        file_of(primary, "small", "_fsm").unlink()
        refuses(session, read.format("fsm", 0))

        # With assertions, a server dies if it opens such a file, so it is open already.
        session.execute("select from small")
        os.truncate(file_of(primary, "small"), segment + BLOCK)
        refuses(session, "select from small where ctid >= '(2,0)' and ctid < '(3,0)'")
