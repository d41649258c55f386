"""The WAL that is replayed. Each workload's main table is named t."""

from dataclasses import dataclass, field

from bench.replay import Crash
from pgspec.server import Lab, Settings


@dataclass(frozen=True)
class Workload:
    """Statements before the last checkpoint and after it, and the settings of both servers.

    `contents` is the rows of t and their sum of k afterwards. Asking the primary for that would
    prune pages, and so add to the WAL.
    """

    title: str
    before: tuple[str, ...]
    replayed: tuple[str, ...]
    contents: list[int]
    settings: Settings = field(default_factory=dict)


def _paged(name: str, pages: int, rows_per_page: int = 1) -> tuple[str, ...]:
    """A table with this many rows to a page, and room for more."""
    pad = 700 // rows_per_page - 40
    return (
        f"create table {name} (id int, k int, val text) with (fillfactor = 10)",
        f"""insert into {name}
            select generate_series(1, {pages * rows_per_page}), 0, repeat('x', {pad})""",
    )


def _indexed(indexes: int) -> Workload:
    """Each leaf of each index gets two keys in a row. At this fillfactor a leaf holds 40."""
    return Workload(
        f"Inserts, {indexes} indexes",
        (
            "create table t as select generate_series(1, 120000) as id, 0 as k",
            *["create index on t (id) with (fillfactor = 10)"] * indexes,
        ),
        ("insert into t select i / 2 * 40 + 20, 1 from generate_series(0, 5999) i",),
        [126000, 6000],
    )


_COLD_PAGES, _USES, _BETWEEN, _FILLER = 500, 5, 4, 3000
_FRESH_PAGES = _COLD_PAGES * (_USES - 1) * _BETWEEN

# The first deletion from a page logs its image. The filler then pushes it out of the pool.
_COLD_PAGE_AMONG_IMAGES = f"""
    do $$
    declare next_fresh int := 0;
    begin
        delete from t where id % {_USES + 1} = 1;
        delete from filler;
        for page in 0 .. {_COLD_PAGES - 1} loop
            for item in 2 .. {_USES + 1} loop
                delete from t where ctid = format('(%s,%s)', page, item)::tid;
                exit when item = {_USES + 1};
                for i in 1 .. {_BETWEEN} loop
                    delete from fresh where ctid = format('(%s,1)', next_fresh)::tid;
                    next_fresh := next_fresh + 1;
                end loop;
            end loop;
        end loop;
    end $$
"""

THREAD = "update"

WORKLOADS = {
    THREAD: Workload(
        "The thread's UPDATE of 32,818 pages",
        (
            "create table t (id int, k int, val text) with (fillfactor = 10)",
            "insert into t select generate_series(1, 32 * 1024 + 50), 0, repeat('x', 800)",
        ),
        ("update t set k = k + 1",),
        [32818, 32818],
    ),
    "3-indexes": _indexed(3),
    "6-indexes": _indexed(6),
    "bulk-insert": Workload(
        "Bulk insert into a file already extended",
        _paged("t", 0, 4)[:1],
        _paged("t", 11111, 4)[1:],
        [44444, 0],
    ),
    "cold-page": Workload(
        "Cold pages used 5 times, 4 images between uses",
        (
            *_paged("t", _COLD_PAGES, _USES + 1),
            *_paged("filler", _FILLER),
            *_paged("fresh", _FRESH_PAGES),
            "select count(*) from t union all select count(*) from filler",
            "select count(*) from fresh",
        ),
        (_COLD_PAGE_AMONG_IMAGES,),
        [0, 0],
        {"shared_buffers": "8MB"},
    ),
    "dropped": Workload(
        "No images, and half of the pages in a table since dropped",
        (*_paged("t", 2000), *_paged("dropped", 2000)),
        ("update t set k = k + 1", "update dropped set k = k + 1", "drop table dropped"),
        [2000, 2000],
        {"full_page_writes": False},
    ),
}

_CONTENTS = "select array[count(*), coalesce(sum(k), 0)] from t"


def crash_after(workload: Workload, lab: Lab) -> tuple[Crash, str]:
    """Run a workload and crash the server. Also returns the path of the table t."""
    node = lab.initdb("crashed", {"fsync": False, **workload.settings}).start()
    node.sql(*workload.before, "checkpoint", *workload.replayed)
    path = node.value("select pg_relation_filepath('t')")
    node.stop("immediate")
    return Crash(node, _CONTENTS, workload.contents), path
