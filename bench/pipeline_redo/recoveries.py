"""Data folders that have a workload's WAL to replay: after a crash, from an archive or streamed."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.pipeline_redo.workloads import Workload, large_pool
from bench.replay import Crash
from pgspec.server import Lab, Node, Settings

CRASH, ARCHIVE, STANDBY = RECOVERIES = ("crash", "archive", "standby")

_END = "end"

# The bgwriter has its default budget again. The other setting has no effect on replay, and makes
# the query after it cheap.
_REPLAYING: Settings = {"bgwriter_lru_maxpages": 100, "full_page_writes": False}


@contextmanager
def prepared(recovery: str, workload: Workload, lab: Lab, size: float) -> Iterator[Crash]:
    """Run a workload, `size` times as large as by default, and give what is to be recovered."""
    # The pool holds everything, so the files stay as the checkpoint left them and no record is
    # skipped as already applied.
    settings: Settings = {
        "fsync": False,
        "shared_buffers": large_pool(size),
        "bgwriter_lru_maxpages": 0,
        "max_wal_size": "1TB",
        "wal_recycle": False,
    }
    primary = lab.initdb("primary", settings).start()
    workload.prepare(primary, size)
    if recovery == CRASH:
        yield _crashed(lab, primary, workload, size)
    else:
        crash = _backup(lab, primary, workload, size, recovery)
        yield crash
        lab.remove(crash.node)
    lab.remove(primary)


def _crashed(lab: Lab, node: Node, workload: Workload, size: float) -> Crash:
    node.sql("checkpoint")
    workload.write(node, size)
    node.sql("create table last ()")  # Its commit flushes any WAL before it.
    node.stop("immediate")
    node.configure(_REPLAYING)
    # The query prunes pages and sets hints. Asking a copy keeps that out of the WAL.
    recovered = lab.copy("recovered", node).start()
    answer = recovered.value(workload.query)
    lab.remove(recovered)
    return Crash(node, workload.query, answer)


def _backup(lab: Lab, primary: Node, workload: Workload, size: float, recovery: str) -> Crash:
    target = {"recovery_target_name": _END, "recovery_target_action": "promote"}
    backup = lab.basebackup("backup", primary, {**target, **_REPLAYING}, recovery == STANDBY)
    if recovery == ARCHIVE:
        backup.write("recovery.signal")
        backup.configure({"restore_command": f'cp "{primary.path("pg_wal")}/%f" %p'})
    workload.write(primary, size)
    primary.sql(f"select pg_create_restore_point('{_END}')", "select pg_switch_wal()")
    return Crash(backup, workload.query, primary.value(workload.query))
