"""The kernel refuses a backend's write, and the checkpointer writes the page after all."""

import psycopg

from pgspec.server import Lab, Misbehaved, Node
from pgspec.server.node import Connection
from pgspec.toolchain import process, unprivileged
from scenarios.RelSizeCache import BLOCK
from scenarios.stalls import buffer_of
from scenarios.WriteCombine import change, has_batch_tests, small_pool, start_tracing, table

TRACED = "primary"
EXPECT = [
    {"event": "Write", "flushed": lambda lsn: lsn > 2**32},
    {"event": "EndIO", "failed": True, "proc": "client backend"},
    {"event": "EndIO", "dirty": False, "proc": "checkpointer"},
]

# The backend's own trace file stays below this, and the block lies beyond it.
_FILE_LIMIT = 1 << 20
_BLOCK = 150


def run(lab: Lab) -> None:
    # The WAL begins at 5/0, so this trace also has LSNs that do not fit in 32 bits.
    primary = lab.initdb("primary", small_pool(lab))
    lab.programs.run("pg_resetwal", "--next-wal-file=000000010000000500000000", primary.datadir)
    primary.start("-c", "protocol_trace=")
    primary.sql("create extension pg_buffercache", *table("refused", _BLOCK + 1))
    start_tracing(primary)

    primary.sql(change("refused", _BLOCK, _BLOCK + 1))
    evict = f"select pg_buffercache_evict({primary.value(buffer_of('refused', _BLOCK))})"
    with _limited(primary) as session:
        _fail(session, evict)
    primary.sql("checkpoint")
    primary.expect(f"select count(*) from refused where ctid >= '({_BLOCK},0)'", 1)

    if has_batch_tests(primary):
        _spare_neighbours(primary)


def _spare_neighbours(node: Node) -> None:
    """Once a write has failed, its page neither joins a batch nor begins one."""
    bad = _FILE_LIMIT // BLOCK
    node.sql(
        "create extension test_write_combine",
        f"create table t (); select wc_extend('t', {bad + 1}), wc_dirty('t', {bad}, {bad})",
        "create table scratch (); select wc_extend('scratch', 1)",
    )
    with _limited(node) as session:
        _fail(session, f"select wc_evict('t', {bad}, 'scratch')")
        node.sql(f"select wc_dirty('t', {bad - 2}, {bad - 1})")
        _fail(session, f"select wc_evict('t', {bad}, 'scratch')")
        session.execute(f"select wc_evict('t', {bad - 2}, 'scratch')".encode())
    node.expect("select array_agg(block) from wc_buffers('t') where dirty", [bad])


def _limited(node: Node) -> Connection:
    session = node.connect()
    limit = ["prlimit", f"--pid={session.info.backend_pid}", f"--fsize={_FILE_LIMIT}"]
    process.output(limit, **unprivileged.run_as())
    return session


def _fail(session: Connection, statement: str) -> None:
    try:
        session.execute(statement.encode())
    except psycopg.InternalError:
        return
    raise Misbehaved("a write past the limit on file size did not fail")
