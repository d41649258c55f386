"""With fsync on, tables are dropped while checkpoints sync their files."""

import psutil

from pgspec.server import Lab, Node
from scenarios.WriteCombine import running, start_tracing, table, untraced

TRACED = "primary"
EXPECT = [{"event": "SyncRequest"}, {"event": "CheckpointSync"}, {"event": "Truncate", "to": 0}]

NAMES = [f"doomed{number}" for number in range(12)]


def run(lab: Lab) -> None:
    primary = untraced(lab)
    start_tracing(primary)
    primary.configure({"fsync": True, "synchronous_commit": False})
    primary.sql("select pg_reload_conf()")
    for _ in range(3):
        # The checkpointer writes no page of an unlogged table, so it has yet to open the files.
        primary.sql(*(sql for name in NAMES for sql in table(name, 2, "unlogged")))
        _during_sync(primary, f"drop table {', '.join(NAMES)}")
    primary.expect("select count(*) from pg_class where relname ~ '^doomed'", 0)


def _during_sync(node: Node, statement: str) -> None:
    """No injection point is there, so a signal holds the checkpointer in an fsync.

    Where those take no time, the statement may come after the checkpoint.
    """
    checkpointer = psutil.Process(node.pid_of("checkpointer"))
    query = b"select wait_event = 'DataFileSync' from pg_stat_get_activity(%s)"
    with node.connect() as session:

        def is_syncing() -> bool:
            return session.execute(query, (checkpointer.pid,)).fetchone() == (True,)

        def try_now() -> bool:
            checkpointer.suspend()
            try:
                node.wait_for(lambda: checkpointer.status() == psutil.STATUS_STOPPED, "a stop")
                return is_syncing() and bool(session.execute(statement.encode()))
            finally:
                checkpointer.resume()

        is_syncing()  # fills the session's caches
        with running(node, "checkpoint") as checkpoint:
            while not checkpoint.done():
                if is_syncing() and try_now():
                    return
        session.execute(statement.encode())
