"""A crashed primary finds its successor's WAL in pg_wal, and changes timeline in crash recovery."""

from pgspec.server import Lab
from scenarios.PipelineRedo import copy_segment, insert, started_primary

TRACED = "rejoined"
EXPECT = [
    {"event": "Begin", "mode": "crash", "requested": "standby", "tli": 1, "target_tli": 2},
    {"event": "EnterArchive"},
    {"event": "ControlDetail", "min_rec_tli": 2},
    {"event": "Begin", "mode": "standby"},
]


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    peer = lab.basebackup("peer", primary).start()
    primary.sql(insert(5))
    peer.catch_up(primary)
    primary.stop("immediate")
    peer.promote()
    peer.sql(insert(5))

    rejoined = lab.copy("rejoined", primary)
    for file in peer.path("pg_wal").glob("00000002*"):
        copy_segment(peer, file.name, rejoined.path("pg_wal") / file.name)
    rejoined.write("standby.signal")
    rejoined.start().expect("select count(*) from t", 10)

    # The next start looks for minRecoveryPoint on the timeline that the switch of mode gave it.
    rejoined.stop("immediate")
    rejoined.start().expect("select count(*) from t", 10)
