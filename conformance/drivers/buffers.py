"""SQL about shared buffers that any server takes, so that a reproducer runs on every branch."""


def evict(table: str, fork: int | None = None) -> str:
    """Write and evict a table's pages, or those of one fork. Needs pg_buffercache."""
    of_fork = "" if fork is None else f" AND relforknumber = {fork}"
    return (
        "SELECT pg_buffercache_evict(bufferid) FROM pg_buffercache\n"
        f"\tWHERE relfilenode = pg_relation_filenode('{table}'){of_fork}"
    )
