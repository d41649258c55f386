"""A sound server passes through every kind of fault, and each oracle of a cluster can fail."""

import threading
from dataclasses import replace
from unittest import mock

import pytest

from pgspec.build import full
from pgspec.explore import counting, trial, vocabulary
from pgspec.explore.cluster.state import shell
from pgspec.explore.history import History
from pgspec.explore.search import Search
from pgspec.explore.subject import Subject
from pgspec.explore.target import Target
from pgspec.generate import perl
from pgspec.generate import steps as s
from pgspec.generate.play import Player
from pgspec.pgtests import suites

pytestmark = pytest.mark.server

DATA, ARCHIVE, BACKUPS = map(s.Var, ("primary_data", "archive", "backups"))
PID = s.Var("victim")
CHECKPOINTER = s.Remember(
    PID, "primary", "select pid from pg_stat_activity where backend_type = 'checkpointer'"
)
FROZEN = [CHECKPOINTER, s.Signal("primary", PID, "STOP")]
SPIN = "do $$ begin loop end loop; end $$"
BUSY = "select count(*) = 1 from pg_stat_activity where query like 'do%loop%'"
SPOILT = [shell('printf xx | dd of="$1/base/1/1259" bs=1 seek=8000 conv=notrunc', DATA)]
TOUR = (
    "insert rows=20; standby early=1; begin-backup copy=mixed; update; end-backup; lag; "
    "steer edge=segment short=16; insert; spoil-received damage=garbled; commit-synchronously; "
    "restore target=before-xid then=pause; restore-damaged at=900; tear size=9000 at=500; "
    "hold call=write files=relations; checkpoint; insert; failover how=power-some others=rewound; "
    "insert; switchover node=1; incremental-backup; incremental-backup; monitor; slot what=outrun; "
    "restore-late meanwhile=stray-timeline; start-damaged what=control; reconfigure"
)
RECEIVING = (
    "setup to=synchronous_standby_names:absent; standby; decode; insert; receive-changes; look; "
    "sync-slots; insert; failover; look how=thoroughly; restart how=smart"
)


def history(text):
    moves = []
    for name, *given in map(str.split, text.split(";")):
        pairs = (each.split("=") for each in given)
        moves.append(vocabulary.KINDS[name](**{k: int(v) if v.isdigit() else v for k, v in pairs}))
    return History(tuple(moves))


@pytest.fixture(scope="module")
def install():
    return full.install("base")


@pytest.fixture
def play(install, tmp_path):
    return lambda text, validator=None, **more: trial.played(
        history(text), install.bindir, validator, tmp_path, **more
    )


@pytest.fixture
def sabotage(monkeypatch):
    """Puts steps before the first that is a note with this text, or a check of this name."""

    def before(label, steps):
        original = vocabulary.script

        def script(*arguments):
            plain = original(*arguments)
            labels = [getattr(x, "text", None) or getattr(x, "name", None) for x in plain.steps]
            at = labels.index(label)
            return replace(plain, steps=[*plain.steps[:at], *steps, *plain.steps[at:]])

        monkeypatch.setattr(vocabulary, "script", script)

    return before


def test_a_sound_server_passes_a_tour_of_the_moves(play, validator):
    played = play(f"trace node=1 spec=PipelineRedo; {TOUR}", validator, records=True)
    assert (played.failures, played.inconclusive) == ([], "")
    assert [trace.verdict for trace in played.traces] == ["accepted"]
    assert played.struck == ["hold in checkpointer", "power cut"]
    assert {"XLOG/END_OF_RECOVERY", "XLOG/BACKUP_END", "Heap/INSERT"} <= played.replayed


def test_a_slot_that_was_synced_is_decoded_after_a_failover(play, sabotage):
    slots = "select string_agg(slot_name, ' ') from pg_replication_slots where failover"
    sabotage("look how=thoroughly", [s.Expect("standby1", slots, "decoder", "it has the slot")])
    played = play(RECEIVING)
    assert (played.failures, played.inconclusive) == ([], "")


def test_wal_is_received_across_timelines(play):
    played = play("insert; receive-wal; switchover; insert; receive-wal flush=synchronous")
    assert (played.failures, played.inconclusive) == ([], "")


@pytest.mark.parametrize(
    "text",
    [
        "insert table=unlogged end=prepare-doomed; concurrently table=unlogged",
        "setup to=track_commit_timestamp:on; backup wal=none form=verified; freeze-all; "
        "restore target=anywhere at=655; restore-damaged at=945 edge=page",
        "setup to=wal_receiver_status_interval:0; standby feed=archive; standby node=1; "
        + "insert rows=400; catch-up standby=1; " * 3
        + "look",
        "insert; standby; truncate end=open-kept; catch-up; look node=1 how=in-snapshot; "
        "finish; catch-up; look node=1 how=in-snapshot",
        "setup to=wal_keep_size:0; standby; decode; switchover node=1; drop; freeze-all; "
        "switch; insert; switch; restartpoint",
        "setup to=track_commit_timestamp:on; standby feed=archive early=1; read; "
        "update table=mixed end=prepare-kept; update change=toasted; "
        "reconfigure to=track_commit_timestamp:off how=postmaster; catch-up; "
        "empty-pool node=1 pages=odd; crash node=1 how=power-some seed=7 early=1; "
        "failover how=power-some; update table=mixed end=prepare-kept",
    ],
    ids=[
        *("index-never-built", "last-commit-outlasts-truncation", "cascade-from-the-archive"),
        *("truncation-after-a-snapshot", "slot-that-replay-invalidates"),
        "prepared-while-timestamps-are-forgotten",
    ],
)
def test_what_is_odd_but_right_raises_no_alarm(play, text):
    played = play(text)
    assert (played.failures, played.inconclusive) == ([], "")


@pytest.mark.parametrize(("file", "failures"), [("t_fsm", 0), ("t_vm", 0), ("t", 1)])
def test_only_a_map_may_be_ahead_of_replay(play, sabotage, file, failures):
    warning = "$$ begin raise warning 'xlog min recovery request'; end $$"
    create = f"create procedure {file}() language plpgsql as {warning}"
    sabotage("switch", on_primary(f"{create}; call {file}()"))
    assert [f.name for f in play("switch").failures] == ["no-warning-of-damage"] * failures


def test_a_search_says_why_a_trace_has_no_verdict(install, validator):
    subject = Subject(install, validator)
    search = Search(subject, Target(subject.blocks), 0, first=[history("trace spec=RelSizeCache")])
    list(search.run(0, 1))
    ((why, count),) = search.result().unjudged.items()
    assert (why.startswith("for RelSizeCache, the trace is empty"), count) == (True, 1)


def test_a_file_that_replay_fails_to_remove_breaks_no_spec(install, validator, tmp_path):
    failing = "fail node=1 process=startup call=unlink files=tables; truncate; catch-up"
    moves = history(f"trace node=1 spec=RelSizeCache; standby; insert; catch-up; {failing}")
    played = trial.played(moves, install.bindir, validator, tmp_path)
    assert played.failures == []
    assert played.unjudged == {"RelSizeCache": "the spec assumes that no call fails"}


def test_a_fault_of_stock_is_found_in_the_base_where_its_calls_count_differently():
    base = Subject(full.install("base"), None, {"recovery_prefetch": "off"})
    passing = base.play(history("insert rows=150; fail call=read files=wal; crash how=power-all"))
    assert (passing.played.failures, passing.played.struck_files) == ([], {"wal"})
    others = counting.recounted(passing.history, passing.played.struck_files)
    assert any(base.play(other).failure("acknowledged") for other in others)


@pytest.mark.parametrize(
    ("work", "trap"),
    [
        ("setup to=wal_consistency_checking:all; insert table=mixed", "process=startup"),
        ("insert; switch; insert", "process=startup times=2"),
        ("insert; switch; insert", "times=3"),
    ],
)
@pytest.mark.parametrize("error", ["EIO", "short"])
def test_with_our_pipeline_no_failed_read_ends_crash_recovery(error, work, trap):
    pipeline = {"wal_pipeline": "on", "debug_wal_pipeline_threshold": "0"}
    subject = Subject(full.install("traced"), None, pipeline)
    failing = f"fail error={error} {trap} call=read files=wal"
    runs = (subject.play(history(f"{work}; {failing} nth={n}; crash")).played for n in range(1, 9))
    failures = [played.failures for played in runs if played.struck]
    assert (len(failures) > 3, any(failures)) == (True, False)


def test_our_series_takes_every_value_that_a_history_can_set():
    moves = ("setup", "reload", "reconfigure")
    choices = {to for move in moves for to in vocabulary.KINDS[move].arguments["to"]}
    with trial.abilities(full.install("traced").bindir) as has:
        refused = {to for to in choices - {"nothing"} if not has.takes(*to.split(":"))}
    assert refused == {"data_checksums:off"}


def test_a_value_that_the_server_refuses_is_left_out(play):
    played = play("setup to=wal_writer_delay:1h; reconfigure to=wal_buffers:1EB")
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_slot_that_reserves_no_wal_is_made_anew(play, sabotage):
    sabotage("switch", on_primary("select pg_create_physical_replication_slot('spare')"))
    played = play("switch; slot what=copy")
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_database_is_moved_to_the_tablespace_that_it_is_not_in(play, sabotage):
    place = """select spcname from pg_database, pg_tablespace t
        where datname = 'other' and t.oid = dattablespace"""
    sabotage("switch", [s.Expect("primary", place, "space", "it has moved")])
    sabotage("checkpoint", [s.Expect("primary", place, "pg_default", "it has moved back")])
    played = play("database what=move; switch; database; database what=move; checkpoint")
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_history_that_is_called_off_ends_and_has_no_verdict(install, sabotage):
    subject = Subject(install, None, patience=600)
    sabotage("checkpoint", FROZEN)
    threading.Timer(3, subject.called_off.set).start()
    played = subject.play(history("checkpoint")).played
    assert (list(played.failures), played.inconclusive) == ([], trial.CUT_SHORT)


def test_a_history_that_is_called_off_keeps_its_wrong_answers(install, sabotage):
    subject = Subject(install, None)
    original = Player._note_wrong

    def note_and_call_off(player, answer):
        original(player, answer)
        subject.called_off.set()

    sabotage("checkpoint", [s.Expect("primary", "select 1", "2", "one is two"), *FROZEN])
    with mock.patch.object(Player, "_note_wrong", note_and_call_off):
        played = subject.play(history("checkpoint")).played
    assert [failure.name for failure in played.failures] == ["answered-wrongly"]
    assert played.inconclusive == trial.CUT_SHORT


def test_a_history_that_is_called_off_keeps_its_crash(install, sabotage):
    subject = Subject(install, None)
    _, label, crash = BROKEN["no-assertion-fails"]
    logged = s.WaitForLog("primary", "terminated by signal 11")
    sabotage(label, [*crash, logged, s.Expect("primary", "select 1", "2", "one is two")])
    with mock.patch.object(Player, "_expect", lambda *_: subject.called_off.set()):
        played = subject.play(history("switch")).played
    assert subject.called_off.is_set()
    assert [failure.name for failure in played.failures] == ["no-assertion-fails"]


@pytest.mark.slow
@pytest.mark.parametrize("tour", [TOUR, f"receive-wal; {RECEIVING}"], ids=["moves", "receivers"])
def test_the_tour_passes_as_a_tap_test(install, tmp_path, tour):
    with trial.abilities(install.bindir) as has:
        script = vocabulary.script(history(tour), has)
    (test := tmp_path / "tour.pl").write_text(perl.tap_test(script, ["A tour."]))
    result, output = suites.run_file(test, install)
    assert result.status == "passed", output


def test_each_kind_of_fault_strikes_and_is_survived(play):
    played = play(
        "kill call=sync files=wal process=client-backend power=all; insert; "
        "kill whom=process files=control process=checkpointer; checkpoint; "
        "fail call=sync files=relations then=checkpoint; insert; "
        "fail error=ENOSPC call=write files=wal process=client-backend; insert; "
        "fail error=EMFILE call=open files=relations process=startup; crash; "
        "fail error=short call=write files=relations then=checkpoint; insert; "
        "fail error=ENOMEM call=allocate process=client-backend nth=20; insert; "
        "signal-child; break-archiver; switch; crash how=postmaster"
    )
    assert (played.failures, played.inconclusive) == ([], "")
    effects = ["halt", "kill", "EIO", "ENOSPC", "EMFILE", "short", "ENOMEM", "power"]
    assert [fault.split()[0] for fault in played.struck] == effects


def test_a_power_cut_loses_commits_that_were_not_synced(play):
    played = play("insert; crash how=power-all", imposed={"fsync": "off"})
    assert "acknowledged" in [failure.name for failure in played.failures]


def test_a_spec_rejects_a_file_that_changes_from_outside(play, sabotage, validator):
    path = s.Var("path")
    sabotage(
        "delete",
        [
            s.Remember(path, "primary", "select pg_relation_filepath('plain')"),
            s.ResizeFile("standby1", path, 300 * 8192),
        ],
    )
    text = "trace node=1 spec=RelSizeCache; standby; insert; catch-up; delete; shrink which=all"
    assert any(failure.verdict for failure in play(text, validator).failures)


def test_a_backup_refuses_to_open_without_its_wal(play, sabotage):
    opened = s.Var("opens1")
    sabotage("checkpoint", [s.Expect("primary", ("select '", opened, "'"), "f", "it has refused")])
    played = play("begin-backup; insert rows=150; end-backup; restore-damaged at=1; checkpoint")
    assert (played.failures, played.inconclusive) == ([], "")


def on_primary(statement):
    return [s.Sql("primary", [statement])]


def in_archive(program):
    return [shell(f'cd "$1"; {program}', ARCHIVE)]


BROKEN = {
    "same-commits": ("standby", "catches-up", on_primary("insert into done values (99)")),
    "unlogged": (
        "insert table=unlogged; restart",
        "shuts-down",
        on_primary("truncate unlogged_ledger"),
    ),
    "slots": (
        "slot; switch; switch; look",
        "look",
        [shell('cd "$1/pg_wal"; rm $(ls -d 0* | head -n -1)', DATA)],
    ),
    "checksums": ("switch", "switch", SPOILT),
    "backs-up": ("backup", "backup", SPOILT),
    "verifies-backup": (
        "backup form=verified",
        "verifies-backup",
        [shell('rm "$1/backup1/base/1/1259"', BACKUPS)],
    ),
    "stays-up": ("backup wal=none; switch", "switch", in_archive("truncate -s 1 0*")),
    "archive-is-stable": (
        "switch; backup",
        "switch",
        [
            s.Remember(PID, "primary", "select pg_walfile_name(pg_current_wal_lsn())"),
            shell('echo other > "$1/$2"', ARCHIVE, PID),
        ],
    ),
    "archive-is-complete": (
        "insert; switch; insert; switch; insert",
        "archive-is-complete",
        in_archive("rm $(ls -d 0* | tail -n 2 | head -n 1)"),
    ),
    "no-assertion-fails": ("switch", "switch", [CHECKPOINTER, shell('kill -SEGV "$1"', PID)]),
    "no-panic": ("crash down=1; start", "start", [shell('rm "$1"/pg_wal/0*', DATA)]),
    "no-warning-of-damage": (
        "switch",
        "switch",
        on_primary("do $$ begin raise warning 'resource was not closed'; end $$"),
    ),
    "same-locks": (
        "standby; catch-up",
        "catches-up",
        [
            s.Sql("primary", ["begin", "lock stamps"], "primary_kept"),
            s.Sql("primary", ["select pg_switch_wal()"]),
            s.WaitUntil("standby1", "select count(*) > 0 from pg_locks where mode ~ 'AccessEx'"),
        ],
    ),
    "rested-scan": (
        "standby; look node=1 how=pinning; insert; look node=1 how=pinning",
        "insert",
        [s.Sql("standby1", ["move rested"], "standby1_pinning")],
    ),
    "commit-waits": (
        "setup to=synchronous_standby_names:absent; look",
        "look",
        on_primary(
            "create function public.pg_logical_emit_message(bool, text, text) returns int return 0;"
            "alter role current_user set search_path = public, pg_catalog"
        ),
    ),
    "receives-wal": (
        "insert; switch; switch; receive-wal",
        "receives-wal",
        [shell('cd "$1/received1"; f=$(ls); rm $f; truncate -s 1M ${f%.*}', BACKUPS)],
    ),
    "receives-changes": (
        "decode; insert; receive-changes",
        "receives-changes",
        [shell('echo "table more" > "$1/changes1"', BACKUPS)],
    ),
    "work": ("insert", "insert", on_primary("drop table done cascade")),
}
HUNG = {
    "checkpoints": ("checkpoint", "checkpoint", FROZEN),
    "shuts-down": ("restart", "restart", FROZEN),
    "leaves-no-orphans": (
        "crash how=postmaster",
        "crash how=postmaster",
        [
            s.Launch("primary", "set statement_timeout = 0", "busy", [SPIN]),
            s.WaitUntil("primary", BUSY),
        ],
    ),
    "archives": ("backup; switch", "switch", in_archive(": > failing")),
    "catches-up": (
        "standby; insert",
        "insert",
        [s.Sql("standby1", ["select pg_wal_replay_pause()"])],
    ),
}


@pytest.mark.parametrize("oracle", BROKEN)
def test_an_oracle_notices_damage(play, sabotage, oracle):
    text, *how = BROKEN[oracle]
    sabotage(*how)
    assert oracle in [failure.name for failure in play(text).failures]


def test_a_segmentation_fault_has_one_signature_whichever_step_notices_it(play, sabotage):
    text, *how = BROKEN["no-assertion-fails"]
    sabotage(*how)
    crashes = {each.signature for each in play(text).failures if each.name == "no-assertion-fails"}
    assert crashes == {"no-assertion-fails: terminated by signal 11 in checkpointer process"}


@pytest.mark.slow
@pytest.mark.parametrize("oracle", HUNG)
def test_an_oracle_notices_a_hang(play, sabotage, oracle):
    text, *how = HUNG[oracle]
    sabotage(*how)
    assert [failure.signature for failure in play(text, patience=6).failures] == [f"{oracle}: hung"]


def test_only_an_old_timelines_last_segment_may_differ_in_a_shared_archive(play, sabotage):
    text = "setup to=archive_mode:always; standby; insert; failover; switch"
    assert play(text).failures == []
    current = s.Remember(PID, "standby1", "select pg_walfile_name(pg_current_wal_lsn())")
    sabotage("switch", [current, shell('echo other > "$1/$2"', ARCHIVE, PID)])
    assert "archive-is-stable" in [failure.name for failure in play(text).failures]


@pytest.mark.parametrize(
    ("edge", "every"), [("timestamps", 819), ("subtransactions", 2048), ("wraparound", 1 << 32)]
)
def test_transaction_ids_are_steered_to_an_edge_and_cross_it(play, sabotage, edge, every):
    left = f"select {every} - pg_snapshot_xmax(pg_current_snapshot())::xid::text::bigint % {every}"
    sabotage("burn", [s.Expect("primary", left, "2", "two ids are left")])
    played = play(f"standby; steer-xids edge={edge} short=2; burn; vacuum how=freeze; crash")
    assert (played.failures, played.inconclusive) == ([], "")


def test_rows_from_before_the_jump_of_the_counter_need_no_commit_timestamp(play):
    played = play("setup to=track_commit_timestamp:on; steer-xids edge=wraparound")
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_decoded_change_may_have_several_lines(play):
    played = play("receive-changes; lock end=prepare-doomed; receive-changes")
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_session_that_is_under_a_hold_gets_no_second_statement(play):
    held = "hold call=sync files=relations node=1; finish"
    played = play(f"standby; update nesting=overflow; {held}; crash node=1")
    assert (played.failures, played.inconclusive) == ([], "")


@pytest.mark.parametrize(
    "moves",
    [
        "standby; lag how=delay; catalog how=reindex; look node=1",
        "backup; catalog how=rewrite; standby files=stored early=1",
        "standby feed=archive; catalog how=rewrite; lag how=delay; switch; crash; look node=1",
    ],
)
def test_a_standby_is_not_stopped_while_it_has_locked_a_catalog(play, moves):
    played = play(moves)
    assert (played.failures, played.inconclusive) == ([], "")


@pytest.mark.parametrize("move", ["standby", "crash node=1", "signal-child node=1"])
def test_no_standby_must_open_while_a_held_transaction_overflows_snapshots(play, move):
    held = "hold process=background-writer; insert end=open-doomed nesting=overflow"
    played = play(f"standby; {held}; {move}; catch-up standby=1")
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_primary_is_not_killed_while_a_starting_standby_needs_its_snapshot(play):
    played = play("insert end=open-doomed nesting=overflow; kill node=0 files=wal nth=2; standby")
    assert (played.failures, played.inconclusive) == ([], "")


@pytest.mark.parametrize("moves", ["switch; insert", "switch; hold call=mkdir; insert; checkpoint"])
def test_failed_work_has_the_same_signature_under_a_hold(play, sabotage, moves):
    damaged = "begin raise 'could not read a page' using errcode = 'XX001'; end"
    sabotage(
        "switch",
        on_primary(
            f"create function spoilt() returns trigger language plpgsql as $$ {damaged} $$;"
            " create trigger spoilt before insert on plain execute function spoilt()"
        ),
    )
    assert [f.signature for f in play(moves).failures] == ["work: could not read a page in insert"]


def test_replay_may_cancel_a_call_of_pg_promote_that_waits_for_it(play):
    behind = "standby; lag; insert; delete which=all; vacuum; insert"
    played = play(f"{behind}; hold nth=2; failover wait=0", None)
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_drop_that_a_crash_cuts_short_is_no_failure(play):
    hold = "hold call=write files=relations process=checkpointer"
    played = play(f"database; {hold}; database what=drop; crash; database", None)
    assert (played.failures, played.inconclusive) == ([], "")
    assert "hold in checkpointer" in played.struck


def test_a_standby_that_has_ended_recovery_unasked_fails_its_promotion(play, sabotage):
    sabotage("promotes", [s.Promote("standby1")])
    assert [failure.name for failure in play("standby; failover").failures] == ["promotes"]


@pytest.mark.parametrize("moves", ["switch; monitor node=1", "switch; backup node=1"])
def test_a_refused_connection_is_named_after_what_the_server_died_of(play, sabotage, moves):
    standby = s.Var("standby1_data")
    steps = [
        shell(': > "$1/base/99999"', standby),
        *on_primary("create database other oid 99999"),
        shell('while [ -e "$1/postmaster.pid" ]; do sleep 0.1; done', standby),
        s.Close("standby1_clerk"),
    ]
    sabotage("switch", steps)
    (failure,) = play(f"standby; {moves}").failures
    assert (failure.name, failure.node) == ("stays-up", "standby1")
    assert failure.signature.endswith("in Database/CREATE_WAL_LOG")


def test_our_series_syncs_an_init_fork_whose_creation_is_replayed_twice(tmp_path):
    moves = history(
        "standby; catch-up; delete table=unlogged; catch-up; restart node=1; restartpoint; "
        "crash node=1 how=power-all"
    )
    played = trial.played(moves, full.install("traced").bindir, None, tmp_path)
    assert (played.failures, played.inconclusive) == ([], "")


def test_a_statement_that_replay_cancels_is_sent_again(play, sabotage):
    in_the_way = """create function public.pg_wal_replay_pause() returns void language plpgsql
        as $$ begin lock stamps in access share mode;
        perform pg_wal_replay_resume(), pg_sleep(60); end $$"""
    sabotage(
        "lag",
        [
            s.Sql("primary", [in_the_way]),
            s.CatchUp("standby1", "primary"),
            s.Sql("standby1", ["select pg_wal_replay_pause()"]),
            s.WaitUntil("standby1", "select pg_get_wal_replay_pause_state() = 'paused'"),
            s.Sql("primary", ["begin; lock stamps; commit"]),
            s.Sql("standby1", ["set search_path = public, pg_catalog"], "standby1_clerk"),
        ],
    )
    sabotage("insert", [s.WaitForLog("standby1", "conflict with recovery")])
    played = play("standby; lag; insert")
    assert (played.failures, played.inconclusive) == ([], "")
