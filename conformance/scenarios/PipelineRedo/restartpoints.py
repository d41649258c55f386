"""With no page to write, minRecoveryPoint moves for checkpoints, a tablespace and settings."""

from pgspec.server import Lab
from scenarios.PipelineRedo import FLUSHED, insert, started_primary

TRACED = "standby"
EXPECT = [
    {"event": "Control", "proc": "checkpointer"},
    {"event": "ApplyBegin", "rmgr": "Tablespace"},
]

_POINT_IS_PAST = "select min_recovery_end_lsn > '{}' from pg_control_recovery()"


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"allow_in_place_tablespaces": True, "full_page_writes": False})
    standby = lab.basebackup("standby", primary).start()
    for statement in (insert(1), "checkpoint"):
        primary.sql(statement, "checkpoint")
        standby.catch_up(primary)
        standby.sql("checkpoint")

    before = primary.value(FLUSHED)
    primary.sql("create tablespace space location ''")
    standby.catch_up(primary)
    standby.expect(_POINT_IS_PAST.format(before), True)

    primary.stop()
    primary.start("-c", "max_connections=20").sql(insert(1))
    standby.catch_up(primary)
    standby.expect("select count(*) from t", 2)
