"""Scenarios for RecoveryPrefetch, and what they share.

A trace has two events for every WAL record, so tables are set up before recovery's starting point,
and have one row to a page.
"""

from collections.abc import Iterable

from pgspec.server import Lab, Node, Settings

# Unless a scenario asks for them, hint bits bring no page images.
_INITDB = ("--wal-segsize=1", "--no-data-checksums")

CLONE = "create database clone oid 20000 strategy file_copy"


def started_primary(lab: Lab, settings: Settings | None = None) -> Node:
    """A running primary that keeps its WAL."""
    return lab.initdb("primary", {"wal_keep_size": "1GB", **(settings or {})}, *_INITDB).start()


def restored_copy(lab: Lab, primary: Node, settings: Settings) -> Node:
    """A copy of the primary as it is now, not started, that will recover from the primary's WAL."""
    primary.stop()
    archive = {"restore_command": f"cp ../{primary.name}/pg_wal/%f %p"}
    node = lab.copy("restored", primary, {**archive, **settings})
    node.write("recovery.signal")
    primary.start()
    return node


def reload(node: Node, name: str, value: str) -> None:
    """Change a setting of a running server."""
    node.configure({name: value})
    node.sql("select pg_reload_conf()")
    node.wait_until("select current_setting(%s) = %s", name, value)


def table(name: str, pages: int) -> list[str]:
    """Create a table of this many pages, whose `id` counts them from 0."""
    return [
        f"create table {name} (id int, k int, pad char(500)) with (fillfactor = 10)",
        fill(name, 0, pages),
    ]


def fill(name: str, first: int, end: int) -> str:
    """Add the rows from `first` up to `end`."""
    return f"insert into {name} select generate_series({first}, {end - 1}), 0, ''"


def update(name: str, pages: Iterable[int]) -> list[str]:
    """Change these pages, in this order and in one transaction."""
    return ["begin", *(f"update {name} set k = k + 1 where id = {n}" for n in pages), "commit"]


def reshape(primary: Node) -> None:
    """Create, truncate and replace files, and then change them. Needs `prepare_to_reshape`."""
    primary.sql("drop database clone", CLONE)
    primary.sql(*update("copied", range(3)), database="clone")
    primary.sql("delete from shrunk where id >= 2", "vacuum shrunk", fill("shrunk", 2, 4))
    primary.sql("truncate emptied", fill("emptied", 0, 2), *update("emptied", range(2)))


def prepare_to_reshape(primary: Node) -> None:
    """Make the tables and the database that `reshape` needs."""
    primary.sql(*table("copied", 3), database="template1")
    primary.sql(CLONE, *table("shrunk", 6), *table("emptied", 2))
