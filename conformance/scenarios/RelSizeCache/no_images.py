"""With full_page_writes=off, a standby replays again onto files that are cut off or gone."""

from pgspec.server import Lab
from scenarios.RelSizeCache import SMALL_POOL, fill, has_our_series, shrink, table
from scenarios.variations import evict_all

TRACED = "standby"
ALSO = ["RecoveryPrefetch"]
EXPECT = [
    {"event": "Crash", "cause": "immediate"},
    {"event": "RedoEnd", "kind": "truncate"},
    {"event": "RedoEnd", "kind": "drop"},
    {"event": "DatabaseRedo"},
]


def run(lab: Lab) -> None:
    settings = {**SMALL_POOL, "full_page_writes": "off"}
    primary = lab.initdb("primary", settings, "--no-data-checksums").start()
    primary.sql(*table("cut", 8), *table("dropped", 3), "create table kept (id int)")
    primary.sql("insert into kept values (0)", "create database doomed strategy file_copy")
    primary.sql("create extension pg_buffercache", *table("emptied", 2), "vacuum emptied")
    primary.sql(*table("inside", 1), database="doomed")
    standby = lab.basebackup("standby", primary).start()

    primary.sql("update inside set id = id", database="doomed")
    primary.sql("insert into kept values (1)", "update dropped set id = id", "drop table dropped")
    primary.sql(*shrink("cut", 5), *shrink("cut", 2), *fill("cut", 2, 3), "drop database doomed")
    if has_our_series(lab):  # 18.6 cannot replay this twice
        primary.sql(*shrink("emptied", 0))
    standby.catch_up(primary)
    standby.sql(evict_all(standby))

    standby.stop("immediate")
    standby.start()
    standby.catch_up(primary)
    standby.expect("select count(*) from kept", 2)
    standby.expect("select count(*) from cut", 3)
