"""A session keeps its cached sizes and open files while others extend and replace the files."""

from pgspec.server import Lab, Node
from pgspec.server.node import Connection
from scenarios.RelSizeCache import SMALL_POOL, fill, sees, table
from scenarios.variations import evict_all

TRACED = "primary"
ALSO = ["WriteCombine"]
EXPECT = [{"event": "RedoEnd", "kind": "drop"}, {"event": "RecoveryEnd"}]


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", {**SMALL_POOL, "bgwriter_lru_maxpages": 0}).start()
    for extension in ("pg_buffercache", "pg_freespacemap", "pg_visibility"):
        primary.sql(f"create extension {extension}")
    with primary.connect() as session:
        _heap_and_fsm_grow(primary, session)
        _vm_grows(primary, session)
        _database_is_replaced(primary, session)

    primary.sql("checkpoint", "drop table marked")
    primary.stop("immediate")
    primary.start().expect("select count(*) from grown", 4)
    # Not before the restart: an IO worker could have the same stale file as the writer.
    primary.expect("select id from copied", 2, database="clone")


def _heap_and_fsm_grow(primary: Node, session: Connection) -> None:
    has_room = "select pg_freespace('grown', 0) > 0"
    primary.sql(*table("grown", 1))
    sees(session, "select count(*) from grown", 1)
    sees(session, has_room, False)
    primary.sql(*fill("grown", 1, 3))
    sees(session, "select count(*) from grown", 3)
    sees(session, has_room, True)
    session.execute(fill("grown", 3, 4)[0].encode())


def _vm_grows(primary: Node, session: Connection) -> None:
    is_visible = "select all_visible from pg_visibility_map('marked', 0)"
    primary.sql(*table("marked", 1))
    # With relfrozenxid held back, the second VACUUM leaves pg_class, and so the relcache, alone.
    with primary.connect() as old, old.transaction():
        old.execute("select pg_current_xact_id()")
        primary.sql("vacuum freeze marked", "select pg_truncate_visibility_map('marked')")
        sees(session, is_visible, False)
        primary.sql("vacuum freeze marked")
        sees(session, is_visible, True)


def _database_is_replaced(primary: Node, session: Connection) -> None:
    """The session writes another database's pages, whose files it keeps until it commits."""
    primary.sql(*table("copied", 1), database="template1")
    with session.transaction():
        for number in (1, 2):
            primary.sql("drop database if exists clone")
            primary.sql("create database clone oid 20000 strategy file_copy")
            primary.sql(f"update copied set id = {number}", database="clone")
            session.execute(evict_all(primary).encode())
