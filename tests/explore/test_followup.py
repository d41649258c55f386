"""Whose fault a failing history is, and how it is shrunk, on servers whose fates are given."""

from dataclasses import dataclass, field, replace
from itertools import cycle
from threading import Event
from types import SimpleNamespace

import pytest

from pgspec.explore import saved
from pgspec.explore.followup import Base, FollowUp
from pgspec.explore.leads import Leads
from pgspec.explore.subject import Tried
from pgspec.explore.trial import Failure, Played
from pgspec.pgtests import suites
from pgspec.report import explorations
from pgspec.verdicts import TraceVerdict
from pgspec.verdicts.explored import Exploration, Lead

LOST = Failure("ledger", "primary", "A commit is lost.", "ledger")
HUNG = Failure("stops", "primary", "It hangs.", "stops: hung")
IN_WORK = Failure("work", "primary", "It hangs.", "work: hung in insert")
TRAP = 'TRAP: failed Assert("context->tmfd.traversed"), File: "../source/src/backend/a.c", Line: 12'
FATES = {
    "F": {"failures": [LOST]},
    "H": {"failures": [HUNG]},
    "?": {"inconclusive": "No."},
    ".": {},
}
HISTORY = saved.parsed("checkpoint")


@dataclass
class Server:
    """`fate` gives the fields of `Played` for a history."""

    fate: object
    install: None = None
    written_for: None = None
    imposed: dict = field(default_factory=dict)
    called_off: Event = field(default_factory=Event)

    def play(self, history, out=None):
        return Tried(history, Played(None, **self.fate(history)), frozenset())


def server(fates):
    coming = cycle(fates)
    return Server(lambda _: FATES[next(coming)])


@pytest.mark.parametrize(
    ("patched", "base", "code", "on_base"),
    [
        ("F", ".", 1, "passes"),
        (".F", ".", 1, "passes"),
        ("F", "F", 0, "fails"),
        ("F", ".....F", 0, "fails"),
        (".F", "." * 23 + "F", 0, "fails"),
        ("F", "." * 6 + "F", 1, "passes"),
        ("F.....", "." * 23 + "F", 0, "fails"),
        ("F", "H", 0, "fails"),
        ("F.F...", ".", 3, "passes"),
        ("H", ".", 1, "passes"),
        ("F", "?", 3, "not-run"),
    ],
)
def test_patches_are_blamed_for_what_repeats_only_with_them(tmp_path, patched, base, code, on_base):
    work = FollowUp(server(patched), tmp_path, 1, base=Base(server(base), None))
    lead = work.weighed(HISTORY, LOST)
    assert (lead.exit_code, lead.on_base) == (code, on_base)


@pytest.mark.parametrize(
    ("failure", "fates", "code"),
    [(LOST, ".", 1), (HUNG, ".", 3), (HUNG, "..H", 1), (HUNG, "F", 1), (IN_WORK, ".", 3)],
)
def test_with_no_base_only_a_hang_must_repeat(tmp_path, failure, fates, code):
    assert FollowUp(server(fates), tmp_path, 1).weighed(HISTORY, failure).exit_code == code


@pytest.mark.parametrize(
    ("seen", "changed", "printed", "code"),
    [
        ({}, ["src/backend/b.c"], TRAP, 0),
        ({}, [], "not ok 1 - the row can be updated under repeatable read", 3),
        ({}, [], TRAP.replace("12", "13"), 3),
        ({}, ["src/backend/a.c"], TRAP, 3),
        ({}, ["src/backend/access/heap/heapam.c"], TRAP, 3),
        ({"message": TRAP.replace("traversed", "other")}, [], TRAP, 3),
        ({"repeats": 1}, [], TRAP, 3),
        ({"histories": 2}, [], TRAP, 3),
        ({"also": ["ledger"]}, [], TRAP, 3),
        ({"on_base": "not-run"}, [], TRAP, 3),
    ],
)
def test_a_lone_assertion_is_excused_only_if_a_findings_test_fails_it_on_the_base(
    tmp_path, monkeypatch, seen, changed, printed, code
):
    def run_file(test, install, seconds):
        assert (test.parent.name, install) == ("crashed-updater", "of the base")
        return None, printed

    monkeypatch.setattr(suites, "run_file", run_file)
    base = Base(replace(server("."), install="of the base"), None, changed)
    fields = {"message": TRAP, "on_base": "passes", **seen}
    lead = Lead(name="no-assertion-fails", signature="", exit_code=3, tries=6, **fields)
    lead, _ = FollowUp(server("."), tmp_path, 1, base=base).written_up(lead, HISTORY, 0)
    assert (lead.exit_code, "findings/crashed-updater" in lead.weighing) == (code, code == 0)


def failing_at(wanted, fate="F"):
    """It fails a history that has this move, in which a trap has struck the WAL."""

    def fate_of(history):
        is_there = wanted in map(str, history.moves)
        return FATES[fate if is_there else "."] | {"struck_files": {"wal"}}

    return Server(fate_of)


@pytest.mark.parametrize(
    ("patched", "base", "fate", "code"),
    [
        ("fail nth=68", "fail nth=69", "F", 3),
        ("fail nth=68", "fail files=wal nth=4", "F", 3),
        ("fail nth=68", "fail files=wal nth=4", "H", 1),
        ("fail nth=68", "fail files=slru nth=4", "F", 1),
        ("fail nth=68", "kill files=wal nth=4", "F", 1),
        ("crash", "fail nth=69", "F", 1),
    ],
)
def test_a_trap_that_the_failure_needs_is_tried_at_other_calls_of_the_base(
    tmp_path, patched, base, fate, code
):
    history = saved.parsed("kill nth=9\ncheckpoint\nfail nth=68\ncrash")
    work = FollowUp(failing_at(patched), tmp_path, 2, base=Base(failing_at(base, fate), None))
    lead = work.weighed(history, LOST)
    assert (lead.exit_code, base in lead.weighing) == (code, code == 3)


@pytest.mark.parametrize(("base", "code"), [("fail", 3), ("fail times=3", 1)])
def test_a_patch_is_not_blamed_if_fewer_failed_calls_do_the_same_to_the_base(tmp_path, base, code):
    work = FollowUp(failing_at("fail times=2"), tmp_path, 1, base=Base(failing_at(base), None))
    assert work.weighed(saved.parsed("fail times=2\ncrash"), LOST).exit_code == code


def test_a_patch_is_not_blamed_until_its_trap_has_been_tried_at_other_calls(tmp_path):
    history, patched = saved.parsed("fail nth=68\ncrash"), failing_at("fail nth=68")

    def until_time_runs_out(played):
        if played != history:
            patched.called_off.set()
        return FATES["." if played == history else "?"]

    work = FollowUp(patched, tmp_path, 1, base=Base(Server(until_time_runs_out), None))
    lead = work.weighed(history, LOST)
    assert (lead.exit_code, lead.called_off) == (3, True)


def test_a_finding_is_named_after_what_repeats(tmp_path):
    lead = FollowUp(server("H"), tmp_path, 1, base=Base(server("."), None)).weighed(HISTORY, LOST)
    assert (lead.exit_code, lead.signature, lead.also) == (1, HUNG.signature, [LOST.signature])


def test_a_hang_does_not_excuse_what_else_its_run_showed(tmp_path):
    work = FollowUp(server("."), tmp_path, 1, base=Base(server("."), None))
    tried = Tried(HISTORY, Played(None, [HUNG, LOST]), frozenset())
    lead = Leads().weigh(work, tried)
    assert (lead.exit_code, lead.is_lone_hang, lead.also) == (3, False, [LOST.signature])


def test_a_hang_that_there_was_no_time_to_repeat_is_not_excused(tmp_path):
    work = FollowUp(server("."), tmp_path, 1, base=Base(server("."), None))
    assert work.weighed(HISTORY, HUNG).is_lone_hang
    work = FollowUp(server("?"), tmp_path, 1, base=Base(server("?"), None))
    work.subject.called_off.set()
    lead = work.weighed(HISTORY, HUNG)
    assert (lead.exit_code, lead.called_off, lead.is_lone_hang) == (3, True, False)


def test_a_saved_history_and_its_command_name_the_imposed_settings(tmp_path):
    work = FollowUp(Server(lambda _: FATES["F"], imposed={"wal_pipeline": "on"}), tmp_path, 1)
    lead, _ = work.written_up(work.weighed(HISTORY, LOST), HISTORY, 0)
    assert "--set=wal_pipeline=on" in (tmp_path / "ledger.history").read_text()
    text = explorations.text(Exploration(seed=0, leads=[lead]))
    assert "pgspec explore --set=wal_pipeline=on --replay" in text


def test_a_replay_is_told_the_build_and_other_people_are_not_told_its_folder(tmp_path):
    work = FollowUp(server("F"), tmp_path, 1, build={"source": "/home/me/pg", "flavour": "base"})
    lead, _ = work.written_up(work.weighed(HISTORY, LOST), HISTORY, 0)
    result = Exploration(seed=0, leads=[lead])
    assert "explore --source=/home/me/pg --flavour=base --replay" in explorations.text(result)
    (case,) = explorations.cases(result, SimpleNamespace(postgres="18"))
    for shared in (repr(case), (tmp_path / "ledger.history").read_text()):
        assert ("--source=DIR" in shared, "/home/me" in shared) == (True, False)


def test_the_base_is_not_built_anew_once_time_has_run_out(tmp_path):
    work = FollowUp(server("?"), tmp_path, 1, base=Base(server("?"), lambda: pytest.fail("built")))
    work.subject.called_off.set()
    assert work.weighed(saved.parsed("hold file=src/backend/a.c line=1"), LOST).called_off


def test_the_base_is_not_built_anew_for_a_trap_that_the_failure_does_not_need(tmp_path):
    history = saved.parsed("hold file=src/backend/a.c line=3\ncheckpoint")
    base = Base(server("F"), lambda: pytest.fail("the base was built"))
    assert FollowUp(server("F"), tmp_path, 1, base=base).weighed(history, LOST).on_base == "fails"


def test_a_failure_that_the_base_shows_at_once_is_not_repeated(tmp_path):
    patched = Server(lambda _: pytest.fail("the history was played again"))
    work = FollowUp(patched, tmp_path, 1, base=Base(server("F"), None))
    assert work.weighed(HISTORY, LOST).on_base == "fails"


def test_a_history_is_shrunk_to_what_fails_in_the_same_way(tmp_path):
    verdict = TraceVerdict(trace="t", spec="S", verdict="rejected", exit_code=1)
    rejected = Failure("Rule", "primary", "Broken.", "S: Rule", verdict=verdict)

    def fate(history):
        names = [move.kind.name for move in history.moves]
        if "crash" not in names:
            return FATES["F"]
        return {"failures": [rejected]} if "evict" in names[: names.index("crash")] else {}

    history = saved.parsed("checkpoint\nevict\nswitch\ncrash seed=5\nevict\ncheckpoint")
    lead = Lead(name="Rule", signature="S: Rule", message="", exit_code=1, repeats=1)
    lead, short = FollowUp(Server(fate), tmp_path, 2).written_up(lead, history, 600)
    assert short == saved.parsed("evict\ncrash") == saved.read(tmp_path / "Rule.history")
    assert lead.validation == verdict


@pytest.mark.parametrize(("base", "code"), [("F", 3), ("H", 1), (".", 1)])
def test_a_trap_at_a_line_is_tried_on_the_base_once_more_when_shrunk(tmp_path, base, code):
    history = saved.parsed("hold file=src/backend/a.c line=3\ncheckpoint")
    work = FollowUp(server("F"), tmp_path, 1, base=Base(server(base), lambda: None))
    lead = Lead(name="ledger", signature="ledger", message="", exit_code=1, repeats=3)
    assert work.written_up(lead, history, 0)[0].exit_code == code


def test_a_rare_failure_is_played_again_for_its_evidence(tmp_path):
    lead = Lead(name="ledger", signature="ledger", message="", exit_code=3, repeats=1)
    lead, _ = FollowUp(server("...F"), tmp_path, 1).written_up(lead, HISTORY, 0)
    assert (lead.exit_code, lead.message) == (3, LOST.message)
