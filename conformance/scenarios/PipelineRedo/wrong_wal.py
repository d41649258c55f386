"""Archive recovery gives up on WAL that contradicts its files, its timeline or itself."""

import struct

from pgspec.server import Lab
from scenarios.PipelineRedo import (
    FLUSHED,
    SHORT_SIGHTED,
    SWITCH,
    archive_of,
    insert,
    message,
    refuses,
    started_primary,
)
from scenarios.PipelineRedo._forgery import MAIN_DATA, PAGE, XLP_TLI, first, records

TRACED = "restored"
EXPECT = [{"event": "EnterArchive"}, {"event": "Crash", "cause": "fault"}, {"event": "EndAccepted"}]

# Of ThisTimeLineID in a checkpoint record
_TIMELINE = MAIN_DATA + 8


def run(lab: Lab) -> None:
    primary = started_primary(lab, {"full_page_writes": False, **SHORT_SIGHTED})
    primary.sql(insert(1), SWITCH, "checkpoint", insert(1))
    table = primary.value("select pg_relation_filepath('t')")
    primary.stop("immediate")
    restored = lab.copy("restored", primary)
    restored.write("recovery.signal")

    start = primary.start().value(FLUSHED)
    primary.sql(insert(8), *[message(2000)] * 9, "checkpoint", insert(1))
    primary.sql(message(20_000), insert(1))
    end = primary.value(FLUSHED)
    primary.stop("immediate")
    torn = max(records(primary, start, end), key=lambda record: record.length)
    torn.overwrite(torn.next_page, bytes(4 * PAGE))
    primary.start().sql("select pg_create_restore_point('end')", insert(1))
    end = primary.value(FLUSHED)
    restored.configure(archive_of(lab, primary))
    wal = records(primary, start, end)

    # Without the archive, no record misses the page once recovery is consistent.
    pages = restored.path(table).read_bytes()
    restored.path(table).write_bytes(b"")
    no_archive = ("restore_command=false", "recovery_target_name=end")
    refuses(restored, "PANIC:  WAL contains references to invalid pages", *no_archive)
    restored.path(table).write_bytes(pages)

    with first(wal, "MESSAGE").restored_after() as record:
        record.overwrite(record.next_page + XLP_TLI, struct.pack("=I", 9))
        refuses(restored, "unexpected timeline ID 9 in WAL segment", "recovery_target_name=end")
    with first(wal, "CHECKPOINT_ONLINE").restored_after() as record:
        record.forge(_TIMELINE, 2)
        refuses(restored, "PANIC:  unexpected timeline ID 2 (should be 1)")
    with first(wal, "OVERWRITE_CONTRECORD").restored_after() as record:
        record.forge(MAIN_DATA, torn.position - 8)
        refuses(restored, "mismatching overwritten LSN")
    with first(wal, "CHECKPOINT_SHUTDOWN").restored_after() as record:
        record.forge(_TIMELINE, 2)
        refuses(restored, "PANIC:  unexpected timeline ID 2 (after 1)")

    restored.start().wait_until("select not pg_is_in_recovery()")
    restored.expect("select count(*) from t", 12)
