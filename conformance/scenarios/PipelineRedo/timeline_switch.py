"""A standby follows a promoted peer onto its timeline, and replays the switch again from disk."""

from pgspec.server import Lab
from scenarios.PipelineRedo import insert, started_primary, valid

TRACED = "follower"
EXPECT = [
    {"event": "Rescan", "tli": 2},
    {"event": "Flush", "tli": 2},
    {"event": "ApplyBegin", "tli": 2, "rmgr": "Heap"},
    {"event": "Begin", "tli": 1, "target_tli": 2},
    {"event": "Write", "proc": "checkpointer", "lsn": valid},
]
EXPECT_OF = {"traced": [{"event": "Grant", "tli": 2}, {"event": "Resume", "reason": "barrier"}]}


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    peer = lab.basebackup("peer", primary).start()
    follower = lab.basebackup("follower", primary)
    follower.follow(peer)
    follower.start()
    primary.sql(insert(20))
    follower.catch_up(primary)

    peer.promote()
    peer.sql(insert(20))
    follower.catch_up(peer)
    follower.stop("immediate")
    follower.start()
    follower.catch_up(peer)

    # The restartpoint writes a page that is newer than its checkpoint record.
    peer.sql("checkpoint", insert(1))
    follower.catch_up(peer)
    follower.sql("checkpoint")
    follower.expect("select count(*) from t", 41)
