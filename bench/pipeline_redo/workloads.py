"""The WAL that is replayed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pgspec.server import Node

_PGBENCH_SCALE = 10
_PGBENCH_CLIENTS = 4
_TRANSACTIONS = 200_000
_INSERTS = 1_000_000
_UPDATED_ROWS = 100_000
_IMAGES = 10_000
_SCATTERED_ROWS = 1_000_000
_SCATTERED_COMMITS = 100_000

_SUM = "select array[count(*), sum(n)] from t"


@dataclass(frozen=True)
class Workload:
    """Each step takes a server and a size. Only the WAL of `write` is timed."""

    prepare: Callable[[Node, float], None]
    write: Callable[[Node, float], None]
    query: str = _SUM


def _scaled(count: int, size: float) -> int:
    return max(1, round(count * size))


def large_pool(size: float) -> str:
    """A setting of shared_buffers that holds all of any workload's data."""
    return f"{_scaled(1024, max(size, 1))}MB"


def _accounts(node: Node, size: float) -> None:
    node.run("pgbench", "--initialize", f"--scale={_scaled(_PGBENCH_SCALE, size)}", "--quiet")


def _transact(node: Node, size: float) -> None:
    each = _scaled(_TRANSACTIONS // _PGBENCH_CLIENTS, size)
    load = f"--client={_PGBENCH_CLIENTS}", f"--transactions={each}", "--protocol=prepared"
    node.run("pgbench", *load, "--no-vacuum", "--random-seed=1")


def _empty(node: Node, _size: float) -> None:
    node.sql("create table t (id int, n int)")


def _insert(node: Node, size: float) -> None:
    node.sql(f"insert into t select i, i from generate_series(1, {_scaled(_INSERTS, size)}) i")


def _filled(rows: int, fillfactor: int, *indexed: str) -> Callable[[Node, float], None]:
    def fill(node: Node, size: float) -> None:
        node.sql(
            f"create table t (id int, n int, pad text) with (fillfactor = {fillfactor})",
            f"""insert into t select i, i, repeat(md5(i::text), 2)
                from generate_series(1, {_scaled(rows, size)}) i""",
            *(f"create index on t ({column})" for column in indexed),
            "vacuum (freeze) t",
        )

    return fill


def _update(passes: int, hot: bool, node: Node, _size: float) -> None:
    node.sql(*["update t set n = n + 1"] * passes, "select pg_stat_force_next_flush()")
    share = "n_tup_hot_upd::float / n_tup_upd"
    node.wait_until("select n_tup_upd > 0 from pg_stat_user_tables")
    node.expect(f"select {share} from pg_stat_user_tables", 1 if hot else 0)


def _scatter(node: Node, size: float) -> None:
    rows = _scaled(_SCATTERED_ROWS, size)
    loop = f"""
        do $$ declare key int; begin
            for i in 1..{4 * _scaled(_SCATTERED_COMMITS, size)} loop
                key := random(1, {rows});
                update t set n = n + 1 where id = key;
                key := random(1, {rows});
                insert into t values (-key, i, 'new');
                if i % 4 = 0 then commit; end if;
            end loop;
        end $$
    """
    node.sql("select setseed(0)", loop)


def _touch_pages(compression: str, node: Node, _size: float) -> None:
    one_row_a_page = "update t set n = n + 1 where (ctid::text::point)[1] = 1"
    node.sql(f"set wal_compression = {compression}", one_row_a_page)


_ROWS_A_PAGE = 70
_PAGES = _filled(_IMAGES * _ROWS_A_PAGE, 90)
_BALANCES = """select array[(select count(*) from pgbench_history),
                            (select sum(abalance) from pgbench_accounts)]"""

WORKLOADS = {
    "pgbench": Workload(_accounts, _transact, _BALANCES),
    "scattered": Workload(_filled(_SCATTERED_ROWS, 100, "id"), _scatter),
    "inserts": Workload(_empty, _insert),
    "hot-updates": Workload(_filled(_UPDATED_ROWS, 45, "id"), partial(_update, 5, True)),
    "non-hot-updates": Workload(_filled(_UPDATED_ROWS, 100, "id", "n"), partial(_update, 2, False)),
    "images": Workload(_PAGES, partial(_touch_pages, "off")),
    "pglz-images": Workload(_PAGES, partial(_touch_pages, "pglz")),
}
