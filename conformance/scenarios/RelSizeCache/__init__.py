"""Scenarios for RelSizeCache, and the SQL that they share.

A trace has two events for every WAL record, so tables are set up before the checkpoint that
recovery starts from, and have one row to a page.
"""

from pathlib import Path

import psycopg

from pgspec.server import Lab, Misbehaved, Node
from pgspec.server.node import Connection

BLOCK = 8192
SEGMENT = "select pg_size_bytes(current_setting('segment_size'))"
# Makes all WAL so far reach a standby, or survive a crash.
FLUSH = "select pg_logical_emit_message(false, '', '', true)"

# The full-scan threshold is a 32nd of the pool: 16 blocks.
SMALL_POOL = {"shared_buffers": "4MB"}


def table(name: str, pages: int) -> list[str]:
    """Create a table of this many pages, whose `id` counts them from 0. It has no TOAST table."""
    return [
        f"create table {name} (id int, pad char(400)) with (fillfactor = 10)",
        *fill(name, 0, pages),
    ]


def fill(name: str, first: int, end: int) -> list[str]:
    """Add the rows from `first` up to `end`."""
    return [f"insert into {name} select generate_series({first}, {end - 1}), ''"]


def shrink(name: str, pages: int) -> list[str]:
    """Make VACUUM truncate a table to this many pages."""
    return [f"delete from {name} where id >= {pages}", f"vacuum {name}"]


def has_blocks(size: list[int]) -> bool:
    """For `size` in an event: the heap is not empty."""
    return size[0] > 0


def has_fsm(size: list[int]) -> bool:
    """For `size` in an event: the FSM is not empty."""
    return size[1] > 0


def has_vm(size: list[int]) -> bool:
    """For `size` in an event: the visibility map is not empty."""
    return size[2] > 0


def has_our_series(lab: Lab) -> bool:
    """Only then is a fault of 18.6 provoked, which is no fault of a patch under review."""
    return b"scanned the whole buffer pool" in (lab.programs.bindir / "postgres").read_bytes()


def file_of(node: Node, name: str, suffix: str = "") -> Path:
    """A file of a table, such as its "_fsm" or its segment ".1"."""
    return node.path(node.value("select pg_relation_filepath(%s)", name) + suffix)


def sees(session: Connection, query: str, wanted: object) -> None:
    """As `Node.expect`, for a session that has cached what it saw before."""
    if (rows := session.execute(query.encode()).fetchall()) != [(wanted,)]:
        raise Misbehaved(f"a session answered {rows!r}, not {wanted!r}, to: {query}")


def refuses(session: Connection, query: str) -> None:
    """Raise `Misbehaved` unless the query fails."""
    try:
        rows = session.execute(query.encode()).fetchall()
    except psycopg.ProgrammingError:
        raise
    except psycopg.Error:
        return
    raise Misbehaved(f"a session answered {rows!r}, and raised no error, to: {query}")
