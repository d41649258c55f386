"""A standby replays each way of removing a file, crashes, and replays them without the files."""

from pgspec.server import Lab, Settings
from scenarios.PipelineRedo import insert, started_primary
from scenarios.variations import truncates

TRACED = "standby"
ALSO = ["RelSizeCache"]
EXPECT = [
    {"event": "Remove", "func": truncates},
    {"event": "Remove", "func": "smgrdounlinkall"},
    {"event": "ApplyBegin", "rmgr": "Database"},
    {"event": "ApplyBegin", "rmgr": "Tablespace"},
    {"event": "Crash", "cause": "immediate"},
]

_SETTINGS: Settings = {"allow_in_place_tablespaces": True, "max_prepared_transactions": 1}
# A new file for an old table has no statistics, whose removal would move minRecoveryPoint too.
_REPLACE = f"begin; truncate t; {insert(1)}"
_REMOVALS = [
    *(_REPLACE, "rollback"),
    *(_REPLACE, "commit"),
    *(_REPLACE, "prepare transaction 'p'", "rollback prepared 'p'"),
    *(_REPLACE, "prepare transaction 'p'", "commit prepared 'p'"),
    *(insert(120), "delete from t where id > 60", "vacuum t"),
    *("update t set pad = '' where id > 1", "delete from t where id > 1", "vacuum t"),
    "create database far template model tablespace space strategy file_copy",
    "alter database model set tablespace space",
    "drop database far",
    "drop database model",
    "drop tablespace space",
]


def run(lab: Lab) -> None:
    primary = started_primary(lab, _SETTINGS)
    primary.sql("create tablespace space location ''", "create database model strategy file_copy")
    standby = lab.basebackup("standby", primary).start()
    primary.sql(*_REMOVALS, insert(1))
    standby.catch_up(primary)
    standby.stop("immediate")
    standby.start().catch_up(primary)
    standby.expect("select count(*) from t", 3)
    standby.expect("select count(*) from pg_database where datname in ('far', 'model')", 0)
