"""Recovery along a second timeline ignores the first one's files after the fork, and strays."""

from pgspec.server import Lab
from scenarios.PipelineRedo import (
    SWITCH,
    copy_segment,
    insert,
    recovering_from_backup,
    started_primary,
)

TRACED = "restored"
EXPECT = [{"event": "ApplyBegin", "tli": 2, "rmgr": "Heap"}, {"event": "EndAccepted"}]


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    restored = recovering_from_backup(lab, "restored", primary)
    peer = lab.basebackup("peer", primary).start()
    primary.sql(insert(1))
    before_fork = primary.value(SWITCH)
    primary.sql(insert(1))
    peer.catch_up(primary)
    peer.promote()
    peer.sql(insert(1))
    of_fork = peer.value(SWITCH)
    primary.sql(insert(10), SWITCH, insert(10), SWITCH)

    archive = lab.mkdir("archive")
    for segment in primary.path("pg_wal").glob("00000001" + "?" * 16):
        copy_segment(primary, segment.name, archive / segment.name)
    for name in ("00000002.history", of_fork):
        copy_segment(peer, name, archive / name)
    copy_segment(peer, of_fork, archive / f"00000002{before_fork[8:]}")

    restored.configure({"restore_command": "cp ../archive/%f %p"})
    restored.start().wait_until("select not pg_is_in_recovery()")
    restored.expect("select count(*) from t", 3)
