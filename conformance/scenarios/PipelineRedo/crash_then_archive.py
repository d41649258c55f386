"""A crashed primary's files are replayed as crash recovery, and then as a standby."""

from pgspec.server import Lab
from scenarios.PipelineRedo import insert, started_primary, valid

TRACED = "standby"
EXPECT = [
    {"event": "Begin", "mode": "crash", "requested": "standby"},
    {"event": "EnterArchive"},
    {"event": "Open", "streamed": True},
    {"event": "Write", "proc": "checkpointer", "lsn": valid},
    {"event": "Begin", "mode": "standby"},
    {"event": "Crash", "cause": "killed"},
    {"event": "HotStandby"},
]
EXPECT_OF = {"traced": [{"event": "Take"}]}


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    primary.sql("checkpoint", insert(50))
    primary.stop("immediate")
    standby = lab.copy("standby", primary)
    standby.follow(primary)
    primary.start()
    standby.start()

    # The restartpoint writes pages that are newer than its checkpoint record.
    primary.sql("checkpoint", insert(50))
    standby.catch_up(primary)
    standby.sql("checkpoint")
    standby.kill_child("checkpointer")
    standby.expect("select count(*) from t", 100)
