"""A standby replays backlogs of more new pages than its pool holds, and crashes.

A WAL producer, if there is one, writes buffers ahead of replay.
"""

from pgspec.server import Lab, Misbehaved
from scenarios.PipelineRedo import has_lease, pause, pipeline, receive, resume
from scenarios.WriteCombine import untraced

TRACED = "standby"
ALSO = ["PipelineRedo"]
EXPECT = [{"event": "Dirty", "proc": "startup"}, {"event": "Write"}]
EXPECT_OF = {"traced": [{"event": "Write", "proc": "walproducer"}]}

# Each record fills a page, so that few pages are replayed between two wakeups of the producer.
_FILL = "insert into replayed select generate_series(1, 250), ''"
_MOST_ROUNDS = 20
_PRODUCER_WROTE = """
    select sum(writes) > 0 from pg_stat_io
    where backend_type = 'background worker' and object = 'relation'
"""


def run(lab: Lab) -> None:
    primary = untraced(lab, {"max_worker_processes": 2})
    primary.sql("create table replayed (id int, pad char(7000) storage plain)", "vacuum freeze")
    standby = lab.basebackup("standby", primary, {"shared_buffers": "512kB", **pipeline(lab)})
    standby.start().catch_up(primary)

    # The producer writes only while it is ahead of replay, which is up to the scheduler.
    for _ in range(_MOST_ROUNDS):
        pause(standby)
        primary.sql(_FILL)
        receive(standby, primary)
        resume(standby)
        standby.catch_up(primary)
        if not has_lease(lab) or standby.value(_PRODUCER_WROTE):
            break
    else:
        raise Misbehaved("the WAL producer wrote no buffer")

    standby.stop("immediate")
    standby.start().catch_up(primary)
    contents = "select array[count(*), sum(id)] from replayed"
    standby.expect(contents, primary.value(contents))
