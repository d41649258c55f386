"""What scenarios say differently, or expect differently, from server to server."""

from pgspec.server import Abilities, Node

# Wait events. A server has only some of each group's.
AT_A_CONTENT_LOCK = ("BufferContent", "BufferShared", "BufferShareExclusive", "BufferExclusive")
AT_A_PIN = ("BufferPin", "BufferCleanup")
# Where hints and writes exclude each other, a second writer waits for the lock and not for the IO.
BEHIND_A_WRITER = ("BufferIo", "BufferShareExclusive")

_EVICT_EACH = "select count(pg_buffercache_evict(bufferid)) from pg_buffercache"


def waits_for(*events: str) -> str:
    """A condition on a row of pg_stat_activity."""
    return f"wait_event in ({', '.join(map(repr, events))})"


def hints_during_writes(has: Abilities) -> bool:
    """Whether a page can be hinted while it is being written, which leaves it dirty."""
    return not has.wait_event("BufferShareExclusive")


def truncates(function: str) -> bool:
    """For `func` in an event. A back branch keeps the old name for a wrapper."""
    return function in ("smgrtruncate", "smgrtruncate2")


def evict_relation(node: Node, name: str) -> str:
    """A statement that writes and evicts a table's pages, with pg_buffercache."""
    if node.has.function("pg_buffercache_evict_relation"):
        return f"select pg_buffercache_evict_relation('{name}')"
    database = "select oid from pg_database where datname = current_database()"
    return (
        f"{_EVICT_EACH} where relfilenode = pg_relation_filenode('{name}')"
        f" and reldatabase = ({database})"
    )


def evict_all(node: Node) -> str:
    """The same for every page that is not pinned."""
    if node.has.function("pg_buffercache_evict_all"):
        return "select pg_buffercache_evict_all()"
    return f"{_EVICT_EACH} where relfilenode is not null"
