"""What is held against a patch, given how a scenario fares with it and without."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from pgspec.errors import NoVerdict
from pgspec.review.judge import Judge
from pgspec.review.runner import DIED, HUNG, Fault, Outcome, Runner
from pgspec.review.verdict import Run
from pgspec.scenario import record
from pgspec.scenario.catalog import Scenario
from pgspec.server import Misbehaved, Node
from pgspec.verdicts import Recording

FAULTS = {
    "stale": Fault("A", "property", "Exact", "Extend"),
    "other": Fault("A", "property", "Durable", "Write"),
    "hung": Fault("A", "misbehaved", HUNG),
    "died": Fault("A", "misbehaved", DIED),
}


def outcome(word, scenario="s"):
    recording = Recording(
        spec="A", scenario=scenario, build="b", verdict="recorded", exit_code=0, problem=word
    )
    fate = "failed" if word in FAULTS else "passed" if word == "ok" else "no-verdict"
    run = Run(
        spec="A", scenario=scenario, summary="", generated=False, outcome=fate, recording=recording
    )
    return Outcome(run, FAULTS.get(word), is_thin=word == "thin")


def consider(judge, patched, base, scenario="s"):
    """Each build's outcomes in turn. All of them must be asked for, and no more."""
    ours, theirs = ([outcome(w, scenario) for w in words.split()] for words in (patched, base))
    judge.consider(ours.pop(0), lambda: ours.pop(0), lambda: theirs.pop(0))
    assert not ours + theirs
    return judge


@pytest.mark.parametrize(
    ("patched", "base", "findings", "note"),
    [
        ("ok", "", [], ""),
        ("stale stale", "ok ok", [("Exact", False)], ""),
        ("stale stale", "other other", [("Exact", False)], ""),
        ("stale", "stale", [("Exact", True)], "nothing past the fault"),
        ("stale stale", "ok stale", [("Exact", True)], "nothing past the fault"),
        ("stale ok ok ok", "ok ok ok", [("Exact", False)], "It is a race"),
        ("died ok ok ok", "ok ok ok", [("died", False)], "It is a race"),
        ("hung hung", "ok ok", [("hung", False)], ""),
        ("hung ok ok ok", "ok ok ok", [], "not held against"),
        ("hung other other other", "other other other", [], "not held against"),
        ("thin", "", [], "conforms, but shows less"),
        ("gap ok", "", [], ""),
        ("gap gap", "gap", [], "the base cannot run it"),
    ],
)
def test_blame(patched, base, findings, note):
    judge = consider(Judge(), patched, base)
    assert [(finding.name, finding.already_there) for finding in judge.findings] == findings
    assert judge.has_blamed == any(not old for _, old in findings)
    assert [note in text for text in judge.notes] == ([True] if note else [])
    assert not judge.problems


def test_a_trace_that_is_incomplete_only_with_the_patches_gives_no_verdict():
    judge = consider(Judge(), "gap gap", "ok")
    assert (judge.findings, judge.problems) == ([], ["A/s: gap"])


def test_a_fault_of_the_base_excuses_only_its_own_scenario():
    judge = consider(Judge(), "stale", "stale", "old")
    consider(judge, "stale stale", "ok ok", "new")
    consider(judge, "stale", "ok", "newer")
    assert [(f.run.scenario, f.also_in, f.already_there) for f in judge.findings] == [
        ("new", ["newer"], False),
        ("old", [], True),
    ]


def test_a_spec_that_rejects_the_users_own_tree_blames_no_patch():
    judge = consider(Judge(trusts_base=False), "stale stale", "ok ok", "first")
    judge.consider_base(outcome("other").run, FAULTS["other"])
    consider(judge, "stale", "", "later")
    assert not judge.findings
    assert "A does not fit this tree" in judge.problems[0]
    assert consider(judge, "died died", "ok ok").has_blamed


def test_a_hang_is_no_finding_if_a_probe_is_lost():
    judge = consider(Judge(has_lost_probes=True), "hung", "")
    assert (judge.findings, len(judge.problems)) == ([], 1)


@pytest.mark.parametrize("gives_up", [False, True])
@pytest.mark.parametrize(
    ("log", "how"),
    [
        ("LOG:  checkpointer process (PID 7) was terminated by signal 6: Aborted", DIED),
        ("PANIC:  stuck spinlock detected", DIED),
        ("LOG:  startup process (PID 7) was terminated by signal 9: Killed", None),
        ("[7] PANIC:  asked for", None),
        ("[7] PANIC:  asked for\n[8] PANIC:  asked for", DIED),
    ],
)
def test_a_crash_that_only_the_log_shows(monkeypatch, tmp_path, gives_up, log, how):
    node = SimpleNamespace(name="n", running=False, log=lambda: log)
    node.foreseen = {"[7] PANIC:  asked for"}
    node.unforeseen_log = lambda: Node.unforeseen_log(node)

    def play(scenario, *_):
        with suppress(Misbehaved, NoVerdict):
            scenario.run(
                SimpleNamespace(nodes={"n": node}, programs=SimpleNamespace(), folder=tmp_path)
            )
        return outcome("ok").run.recording

    def run(_lab):
        if gives_up:
            raise NoVerdict("n has no such process")

    monkeypatch.setattr(record, "record", play)
    (tmp_path / "A").mkdir()
    scenario = Scenario("A", "s", "", run, "n", [], {})
    assert Runner(tmp_path, "reviewed", 1).record(scenario, tmp_path).how == how
