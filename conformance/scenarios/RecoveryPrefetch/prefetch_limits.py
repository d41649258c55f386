"""Recovery pauses at targets, to show how far it has looked, and is promoted at them."""

from pgspec.server import Lab, Node, Settings
from scenarios.PipelineRedo import has_lease
from scenarios.RecoveryPrefetch import started_primary, table, update
from scenarios.RelSizeCache import FLUSH

TRACED = "restored"
EXPECT = [{"event": "Prefetch"}, {"event": "RedoDone", "at_target": True}, {"event": "NoRecord"}]

_PAGES, _CONCURRENCY = 12, 3


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False})
    primary.sql(*table("cold", _PAGES))
    primary.stop()
    original = lab.copy("original", primary)

    primary.start().sql(*_target("old timeline"), FLUSH)
    primary.stop("immediate")
    primary.write("standby.signal")
    primary.start().promote()
    primary.sql(*_target("before changes"), *update("cold", range(_PAGES)))
    primary.sql(*_target("near the end"), FLUSH)
    primary.stop("immediate")

    # Nothing is read from the next timeline until the switch has been replayed.
    restored = _pause_at(_restore(lab, original), "old timeline")
    _expect_prefetches(lab, restored, "= 0")
    restored.stop()

    # The IO queue is full, and no more than that.
    _expect_prefetches(lab, _pause_at(restored, "before changes"), f"<= {_CONCURRENCY}")
    restored.promote()
    restored.expect("select sum(k) from cold", 0)
    restored.stop()
    lab.remove(restored)

    # The reader has found the end of WAL, and has yet to say so.
    restored = _pause_at(_restore(lab, original), "near the end")
    restored.promote()
    restored.expect("select sum(k) from cold", _PAGES)


def _expect_prefetches(lab: Lab, node: Node, condition: str) -> None:
    """How far another's pipeline looks ahead of a paused replay is its own affair."""
    if has_lease(lab) or node.value("select current_setting('wal_pipeline', true)") != "on":
        node.expect(f"select prefetch {condition} from pg_stat_recovery_prefetch", True)


def _target(name: str) -> list[str]:
    """A few records go first, since the prefetcher moves on only between records."""
    return [f"select pg_create_restore_point('{point}')" for point in ("", "", "", name)]


def _restore(lab: Lab, original: Node) -> Node:
    settings: Settings = {
        "restore_command": "cp ../primary/pg_wal/%f %p",
        "maintenance_io_concurrency": _CONCURRENCY,
    }
    node = lab.copy("restored", original, settings)
    node.write("recovery.signal")
    return node


def _pause_at(node: Node, target: str) -> Node:
    node.start("-c", f"recovery_target_name={target}")
    node.wait_until("select pg_get_wal_replay_pause_state() = 'paused'")
    return node
