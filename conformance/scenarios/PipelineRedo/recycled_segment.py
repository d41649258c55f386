"""A standby streams the rest of a record over a recycled segment, and the primary has no more."""

from pgspec.server import Lab
from scenarios.PipelineRedo import copy_segment, insert, message, started_primary

TRACED = "standby"
EXPECT = [{"event": "Open", "streamed": False}, {"event": "Open", "streamed": True}]

_CURRENT = "select pg_walfile_name(pg_current_wal_insert_lsn())"


def run(lab: Lab) -> None:
    primary = started_primary(lab)
    standby = lab.basebackup("standby", primary)
    primary.sql(insert(1))
    begun = primary.value(_CURRENT)
    primary.sql(message(1_200_000), insert(1), "checkpoint")
    for name in (begun, primary.value(_CURRENT)):
        copy_segment(primary, begun, standby.path(f"pg_wal/{name}"))
    primary.path(f"pg_wal/{begun}").unlink()
    standby.start().catch_up(primary)
    standby.expect("select count(*) from t", 2)
