"""With maintenance_io_concurrency=1, the blocks of a single record fill the IO queue."""

from pgspec.server import Lab
from scenarios.RecoveryPrefetch import started_primary, table, update

TRACED = "primary"
EXPECT = [{"event": "Prefetch"}, {"event": "RedoDone", "at_target": False}]


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False, "maintenance_io_concurrency": 1})
    primary.sql(*table("cold", 6), "checkpoint", *update("cold", range(6)))
    primary.stop("immediate")
    primary.start()
    primary.expect("select sum(k) from cold", 6)
