"""The kernel refuses a backend's write, and the checkpointer writes the page after all."""

import psycopg

from pgspec.server import Lab, Misbehaved
from pgspec.toolchain import process, unprivileged
from scenarios.stalls import buffer_of
from scenarios.WriteCombine import SMALL_POOL, change, start_tracing, table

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
    primary = lab.initdb("primary", SMALL_POOL)
    lab.programs.run("pg_resetwal", "--next-wal-file=000000010000000500000000", primary.datadir)
    primary.start("-c", "protocol_trace=")
    primary.sql("create extension pg_buffercache", *table("refused", _BLOCK + 1))
    start_tracing(primary)

    primary.sql(change("refused", _BLOCK, _BLOCK + 1))
    evict = f"select pg_buffercache_evict({primary.value(buffer_of('refused', _BLOCK))})"
    with primary.connect() as session:
        limit = ["prlimit", f"--pid={session.info.backend_pid}", f"--fsize={_FILE_LIMIT}"]
        process.output(limit, **unprivileged.run_as())
        try:
            session.execute(evict.encode())
        except psycopg.InternalError:
            pass
        else:
            raise Misbehaved("a write past the limit on file size did not fail")
    primary.sql("checkpoint")
    primary.expect(f"select count(*) from refused where ctid >= '({_BLOCK},0)'", 1)
