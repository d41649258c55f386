"""A trace gives the same verdict in any of its forms, and never passes unless it is whole."""

import codecs
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from pgspec import layout

RECORDED = layout.TRACES / "RelSizeCache" / "unlogged.ndjson"
WHOLE = RECORDED.read_bytes()
LINES = WHOLE.splitlines(keepends=True)
EVENTS = len(LINES) - 2


def reordered(line):
    return json.dumps(dict(reversed(json.loads(line).items()))).encode() + b"\n"


def replaced(old, new):
    assert old in WHOLE
    return WHOLE.replace(old, new, 1)


@pytest.fixture
def verdict_on(tmp_path, validator):
    def run(content):
        path = tmp_path / "a trace.ndjson"
        path.write_bytes(content)
        return validator.validate(str(path))

    return run


FORMS = {
    "crlf": WHOLE.replace(b"\n", b"\r\n"),
    "bom": codecs.BOM_UTF8 + WHOLE,
    "blank lines": b"\n" + WHOLE.replace(b"\n", b"\n \n"),
    "no last newline": WHOLE.rstrip(),
    "reordered keys": b"".join(map(reordered, LINES)),
    "gzip": gzip.compress(WHOLE),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_are_accepted(verdict_on, form):
    verdict = verdict_on(FORMS[form])
    assert (verdict.verdict, verdict.events) == ("accepted", EVENTS), verdict.problem


BROKEN = {
    "empty": (b"", 3, ":1: the trace is empty"),
    "header only": (LINES[0], 3, "no End record"),
    "no events": (LINES[0] + b'{"event":"End","events":0}\n', 3, "no step of the protocol"),
    "no End": (b"".join(LINES[:-1]), 3, "no End record"),
    "cut in a line": (WHOLE[: -len(LINES[-1]) - 9], 3, "cut short within a line"),
    "cut gzip": (gzip.compress(WHOLE)[:-20], 3, "compressed trace is cut short"),
    "gap": (b"".join(LINES[:9] + LINES[10:]), 3, ":10: a gap: event 9 is missing"),
    "repeat": (b"".join(LINES[:10] + LINES[9:]), 3, ":11: event 9 is repeated"),
    "tail gone": (b"".join(LINES[:-3] + LINES[-1:]), 3, f"counts {EVENTS} events"),
    "lost events": (replaced(b'"lost":0', b'"lost":2'), 3, "could not write 2 events"),
    "two traces": (WHOLE + WHOLE, 2, "more after the End record"),
    "no header": (b"".join(LINES[1:]), 2, "not a pgspec trace"),
    "a picture": (b"\x89PNG\r\n\x1a\n\0\0", 2, "not a pgspec trace"),
    "utf-16": (WHOLE.decode().encode("utf-16"), 2, "UTF-16"),
    "new version": (replaced(b'"version":1', b'"version":2'), 2, "format version 2"),
    "unknown spec": (replaced(b'"RelSizeCache"', b'"../x"'), 2, "unknown spec: '../x'"),
    "unknown event": (replaced(b'"Load"', b'"Lode"'), 2, "unknown event"),
    "unknown field": (replaced(b'"fork":', b'"x":1,"fork":'), 2, "unknown field `x`"),
    "missing field": (replaced(b'"fork":"init",', b""), 2, "missing required field `fork`"),
    "unknown fork": (replaced(b'"fork":"init"', b'"fork":"toast"'), 2, "$.fork"),
    "wrong type": (replaced(b'"block":0', b'"block":"0"'), 2, "$.block"),
    "huge number": (replaced(b'"block":0', b'"block":4294967296'), 2, "too large for TLC"),
    "not json": (b"".join([*LINES[:5], b"LOG: oops\n", *LINES[5:]]), 2, ":6: not JSON"),
    "long line": (LINES[0] + b"[" * 100_000, 2, "longer than 65536 bytes"),
    "deep nesting": (
        b'{"format":"pgspec-trace","x":' + b"[" * 60_000 + b"\n",
        2,
        "nested more than 100",
    ),
}


@pytest.mark.parametrize("case", BROKEN)
def test_broken_input_is_named(verdict_on, case):
    content, exit_code, message = BROKEN[case]
    verdict = verdict_on(content)
    assert verdict.exit_code == exit_code
    assert verdict.problem.startswith(f"{verdict.trace}:")
    assert message in verdict.problem


def unfinished(pid):
    return {"event": "Unfinished", "pid": pid, "proc": "killed", "at": "unknown", "func": "unknown"}


def test_an_unfinished_event_needs_a_crash(doctor, validator):
    trace = doctor("unlogged")
    trace.insert_after(trace.find("RecoveryStart"), unfinished(1))
    verdict = validator.validate(trace.write())
    assert verdict.exit_code == 3
    assert "there was no crash" in verdict.problem


@pytest.mark.parametrize(("pids", "exit_code"), [([1, 2], 0), ([1, 1], 3)])
def test_each_killed_process_has_one_unfinished_event(doctor, validator, pids, exit_code):
    trace = doctor("unlogged")
    for pid in pids:
        trace.insert_after(trace.find("Crash"), unfinished(pid))
    assert validator.validate(trace.write()).exit_code == exit_code


@pytest.mark.parametrize(("gone", "message"), [(0, "Start event"), (-1, "never stops")])
def test_the_server_must_start_and_stop(doctor, validator, gone, message):
    trace = doctor("unlogged")
    del trace.events[gone]
    verdict = validator.validate(trace.write())
    assert verdict.exit_code == 3
    assert message in verdict.problem


def test_a_rejection_stands_although_the_trace_is_cut_later(doctor, verdict_on):
    trace = doctor("unlogged")
    measure = trace.find("Measure")
    measure["nblocks"] += 1
    content = b"\n\n" + Path(trace.write()).read_bytes()[:-100]
    verdict = verdict_on(content)
    assert (verdict.exit_code, verdict.rejection.line) == (1, measure["seq"] + 3)


def test_standard_input():
    command = [Path(sys.executable).with_name("pgspec"), "validate", "-", "--json"]
    done = subprocess.run(command, input=gzip.compress(WHOLE), capture_output=True, check=True)
    assert json.loads(done.stdout)["traces"][0]["events"] == EVENTS


def test_the_worst_verdict_sets_the_exit_code(doctor, pgspec, tmp_path):
    trace = doctor("unlogged")
    trace.find("Measure")["nblocks"] += 1
    code, out, _ = pgspec("validate", "--json", tmp_path / "absent", trace.write(), RECORDED)
    answer = json.loads(out)
    assert (code, answer["exit_code"], answer["verdict"]) == (1, 1, "violation")
    assert [each["verdict"] for each in answer["traces"]] == ["bad-input", "rejected", "accepted"]
