"""A page is hinted after its writer has read its LSN, and after it has computed the checksum."""

from pgspec.server import Lab
from scenarios.stalls import buffer_of, stalled
from scenarios.WriteCombine import change, start_tracing, table, untraced

TRACED = "primary"
EXPECT = [{"event": "Hint"}, {"event": "EndIO", "dirty": True}]

EVICT = f"select pg_buffercache_evict(({buffer_of('t', 0)}))"
CHECKSUM_ON_DISK_IS_RIGHT = (
    "select page_checksum(page, 0) = (page_header(page)).checksum"
    " from pg_read_binary_file(pg_relation_filepath('t'), 0, 8192) page"
)


def run(lab: Lab) -> None:
    primary = untraced(lab)
    for extension in ("injection_points", "pg_buffercache", "pageinspect"):
        primary.sql(f"create extension {extension}")
    primary.sql(*table("t", 1))
    start_tracing(primary)

    for event in ("Snapshot", "Write"):
        primary.sql(change("t", 0, 1))
        with stalled(primary, event, EVICT, resume=True):
            primary.expect("select count(*) from t", 1)
        primary.expect(CHECKSUM_ON_DISK_IS_RIGHT, True)
