"""A buffer that a truncation or a drop has found goes to another page before it is locked."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from pgspec.server import Lab, Node
from scenarios.RelSizeCache import fill, sees, table
from scenarios.WriteCombine import paused

TRACED = "standby"
EXPECT = [
    {"event": "Invalidate", "proc": "client backend"},
    {"event": "Lookup"},
    {"event": "RedoEnd", "kind": "drop"},
]

_POINT = "drop-buffer-before-header-lock"
_POOL = 256
_OF_TABLE = "relfilenode = {} and reldatabase = 5"
_HELD = f"select count(*) > 0 from pg_stat_activity where wait_event = '{_POINT}'"


def run(lab: Lab) -> None:
    primary = lab.initdb("primary", {"shared_buffers": _POOL}, "--no-data-checksums").start()
    for extension in ("injection_points", "pg_buffercache", "pg_prewarm"):
        primary.sql(f"create extension {extension}")
    primary.sql(*table("other", _POOL + 50), *table("replayed", 0))

    for statement in ("vacuum victim", "drop table victim"):
        primary.sql("drop table if exists victim", *table("victim", 1), "delete from victim")
        # A truncation is in a critical section, where it could not load the point's code.
        held = paused(primary, _POINT, statement, loaded=True)
        _take_first_buffer(primary, _of_table(primary, "victim"), held)

    primary.sql("create database victim oid 20000 strategy file_copy")
    primary.sql("select", database="victim")
    held = paused(primary, _POINT, "drop database victim")
    _take_first_buffer(primary, "reldatabase = 20000", held)

    # Only replay looks buffers up, and 18.6 only if it has cached the size.
    standby = lab.basebackup("standby", primary).start()
    primary.sql(*fill("replayed", 0, 1))
    standby.catch_up(primary)
    held = _replaying(standby, primary, "drop table replayed")
    _take_first_buffer(standby, _of_table(primary, "replayed"), held)


def _of_table(node: Node, name: str) -> str:
    return _OF_TABLE.format(node.value("select pg_relation_filenode(%s)", name))


@contextmanager
def _replaying(standby: Node, primary: Node, statement: str) -> Iterator[None]:
    """Run the block while replay of the statement stands at the point, if it gets there."""
    standby.attach(_POINT)
    primary.sql(statement)
    end = primary.value("select pg_current_wal_flush_lsn()::text")
    standby.wait_until(f"select ({_HELD}) or pg_last_wal_replay_lsn() >= %s::pg_lsn", end)
    standby.sql(f"select injection_points_detach('{_POINT}')")
    yield
    standby.sql(f"select injection_points_wakeup('{_POINT}') where ({_HELD})")
    standby.catch_up(primary)


def _take_first_buffer(node: Node, which: str, held: AbstractContextManager[None]) -> None:
    """Read another page into the first of these buffers meanwhile. It must stay there."""
    with node.connect() as session:

        def value(query: str) -> object:
            return next(session.execute(query.encode()), [None])[0]

        def is_taken() -> bool:
            value("select pg_prewarm('other')")
            if (block := value(block_there)) is None:
                return False
            # With the highest usage count, it outlasts all the reads that are to come. Those for
            # this very query can still evict it.
            read = f"pg_prewarm('other', 'buffer', 'main', {block}, {block})"
            value(f"select count({read}) from generate_series(1, 5)")
            return value(block_there) == block

        with held:
            buffer = value(f"select coalesce(min(bufferid), 1) from pg_buffercache where {which}")
            block_there = (
                f"select relblocknumber from pg_buffercache where bufferid = {buffer}"
                f" and {_of_table(node, 'other')} and relforknumber = 0"
            )
            value(f"select pg_buffercache_evict({buffer})")
            node.wait_for(is_taken, f"the reuse of buffer {buffer}")
            block = value(block_there)
        sees(session, block_there, block)
