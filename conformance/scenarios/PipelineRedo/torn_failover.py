"""A peer is promoted halfway through a record. Its follower takes that fork, and no other."""

from contextlib import closing

from pgspec.server import Lab, Misbehaved, Node
from pgspec.trace import lsn
from scenarios.PipelineRedo import (
    FLUSHED,
    SHORT_SIGHTED,
    insert,
    message,
    pause,
    refuses,
    resume,
    started_primary,
)

TRACED = "follower"
EXPECT = [{"event": "Rescan", "tli": 2}, {"event": "ApplyBegin", "tli": 2, "rmgr": "Heap"}]

_RECEIVED = "select pg_last_wal_receive_lsn() > %s::pg_lsn + 1100000"


def run(lab: Lab) -> None:
    settings = {"full_page_writes": False, "wal_writer_delay": "10ms", **SHORT_SIGHTED}
    primary = started_primary(lab, settings)
    peer = lab.basebackup("peer", primary).start()
    follower = lab.basebackup("follower", primary)
    follower.follow(peer)
    primary.sql(insert(1))
    follower.start().catch_up(primary)

    # Of an open transaction's last record, the WAL writer flushes only whole pages.
    pause(follower)
    primary.sql(insert(2))
    committed = primary.value(FLUSHED)
    with closing(primary.connect()) as session:
        session.execute(f"begin; {message(1_200_000)}".encode())
        follower.wait_until(_RECEIVED, committed)
        primary.stop("immediate")
    resume(follower)
    follower.wait_until("select pg_last_wal_replay_lsn() >= %s::pg_lsn", committed)

    peer.promote()
    peer.sql(insert(8), "checkpoint")
    early = peer.value(FLUSHED)
    peer.sql(insert(8))
    follower.catch_up(peer)
    follower.expect("select count(*) from t", 19)
    history = peer.path("pg_wal/00000002.history").read_text()
    _expect_no_segment_past(follower, fork=history.split()[1])
    peer.stop("immediate")

    # A third timeline is first a sibling of the second, and then a child that lacks its last rows.
    for text, complaint in (
        ("1\t0/7F000000\tsibling\n", "new timeline 3 is not a child"),
        (f"{history}2\t{early}\tearly\n", "before current recovery point"),
    ):
        follower.write("history", text)
        follower.path("history").rename(follower.path("pg_wal/00000003.history"))
        _expect_log(follower, complaint, instead_of="new target timeline is 3")
    follower.stop()
    refuses(follower, "requested timeline 3 does not contain minimum recovery point")


def _expect_no_segment_past(node: Node, fork: str) -> None:
    """What is left of the old timeline beyond the fork could be archived, or be taken for valid."""
    for segment in node.path("pg_wal").glob("00000001" + "?" * 16):
        if int(segment.name[8:], 16) > lsn.parse(fork) >> 20:
            raise Misbehaved(f"{node.name} keeps {segment.name}, which is past the fork at {fork}")


def _expect_log(node: Node, text: str, instead_of: str) -> None:
    node.wait_for(lambda: text in node.log() or instead_of in node.log(), f"the message: {text}")
    if instead_of in node.log():
        raise Misbehaved(f"{node.name} says: {instead_of}")
