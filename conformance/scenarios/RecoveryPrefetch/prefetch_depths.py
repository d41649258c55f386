"""The same crash, with wal_level=minimal, is recovered with look-aheads of several depths."""

from pgspec.server import Lab, Node, Settings
from scenarios.PipelineRedo import pipeline
from scenarios.RecoveryPrefetch import fill, started_primary, table, update

TRACED = "crashed"
EXPECT = [
    {"event": "WillCreate"},
    {"event": "WillTruncate"},
    {"event": "WillLoad", "how": "image", "block": 8},
    {"event": "WillLoad", "how": "init"},
    {"event": "Prefetch"},
]
EXPECT_OF = {"traced": [{"event": "Remember", "proc": "walproducer"}]}

# A record's blocks fill the IO queue; it is full most of the time; the decode buffer fills first.
_DEPTHS: list[Settings] = [
    {"maintenance_io_concurrency": 1},
    {"maintenance_io_concurrency": 8},
    {"maintenance_io_concurrency": 200, "wal_decode_buffer_size": "64kB"},
]
_PIPELINED: list[Settings] = [{"maintenance_io_concurrency": 200}, {"recovery_prefetch": False}]
_SUMS = {"cold": 14, "checked": 2, "grown": 12, "cut": 2, "unheard": 16}
_COUNTS_SKIPS = """
    select current_setting('recovery_prefetch') = 'off' or skip_fpw > 0 and skip_init > 0
    from pg_stat_recovery_prefetch
"""


def run(lab: Lab) -> None:
    settings: Settings = {"wal_level": "minimal", "max_wal_senders": 0, "full_page_writes": False}
    primary = started_primary(lab, settings)
    _work(primary)
    primary.stop("immediate")

    piped = pipeline(lab)
    for depth in [*_DEPTHS, *({**piped, **more} for more in _PIPELINED if piped)]:
        crashed = lab.copy("crashed", primary, depth).start()
        for name, wanted in _SUMS.items():
            crashed.expect(f"select sum(k) from {name}", wanted)
        crashed.expect("select count(*) from logged", 2000)
        crashed.expect(_COUNTS_SKIPS, True)
        crashed.stop()
        lab.remove(crashed)


def _work(primary: Node) -> None:
    for name, pages in {"cold": 7, "checked": 2, "grown": 0, "cut": 8, "unheard": 0}.items():
        primary.sql(*table(name, pages))
    primary.sql("create table logged (id int)", "create unlogged sequence numbers", "checkpoint")

    # Pages come up again: after a prefetch, after their initialisation, and before a truncation.
    primary.sql(*update("cold", [*range(7), *range(7)]))
    primary.sql(fill("grown", 0, 12), "update grown set k = 1")
    primary.sql("update cut set k = 1", "delete from cut where id >= 2", "vacuum cut")
    # These images do not load a block of a heap.
    primary.sql("set wal_consistency_checking = heap", *update("checked", range(2)))
    primary.sql("alter sequence numbers restart")

    # No record brings the pages of this new file, which is then cut and changed again.
    primary.sql(
        "set wal_skip_threshold = 0", "begin", "truncate unheard", fill("unheard", 0, 18), "commit"
    )
    primary.sql("delete from unheard where id >= 16", "vacuum unheard", "update unheard set k = 1")
    # One record brings all pages of this one, and is larger than the decode buffer.
    many = "insert into logged select generate_series(1, 2000)"
    primary.sql("begin", "truncate logged", many, "commit")
