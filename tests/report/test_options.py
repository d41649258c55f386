"""--mail, --html and --junit on the commands, and `pgspec report`."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from pgspec import files, layout
from pgspec.cli import cli

KINDS = ("mail", "html", "junit")
TRACE = layout.TRACES / "RelSizeCache" / "unlogged.ndjson"


def test_the_commands_with_verdicts_have_the_options():
    offering = {
        name
        for name, command in cli.commands.items()
        if set(KINDS) <= {option.name for option in command.params}
    }
    assert offering >= {"check", "validate", "record", "conformance", "mutants", "suite", "report"}
    assert offering.isdisjoint({"list", "merge", "path", "doctor"})


def test_a_saved_verdict_gives_the_same_reports(pgspec, rejected, tmp_path):
    def options(folder):
        return [word for kind in KINDS for word in (f"--{kind}", tmp_path / folder / kind)]

    code, out, _ = pgspec("validate", rejected().trace, "--json", *options("now"))
    assert code == json.loads(out)["exit_code"] == 1
    (tmp_path / "saved.json").write_text(out)
    assert pgspec("report", tmp_path / "saved.json", *options("later"))[0] == 0
    for name in KINDS:
        assert (tmp_path / "now" / name).read_bytes() == (tmp_path / "later" / name).read_bytes()


def test_an_error_replaces_the_last_runs_report(pgspec, tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    assert pgspec("check", "NoSuchSpec", "--junit", tmp_path / "junit.xml")[0] == 2
    assert "unknown spec" in ElementTree.parse(tmp_path / "junit.xml").find(".//error").text


def test_a_trace_is_not_overwritten(pgspec, tmp_path):
    first, second = (shutil.copy(TRACE, tmp_path / name) for name in ("a.ndjson", "b"))
    for arguments in (["--html", first, second], [second, "--mail", second]):
        code, _, errors = pgspec("validate", *arguments)
        assert code == 2
        assert "would overwrite" in errors
    assert first.read_bytes() == second.read_bytes() == TRACE.read_bytes()


def test_a_report_that_cannot_be_written_hides_no_violation(
    pgspec, rejected, monkeypatch, tmp_path
):
    def full(path, _content):
        raise OSError(28, "No space left on device", str(path))

    bad = rejected().trace
    monkeypatch.setattr(files, "write", full)
    for trace, wanted in [(bad, 1), (TRACE, 3)]:
        code, _, errors = pgspec("validate", trace, "--junit", tmp_path / "junit.xml")
        assert code == wanted
        assert "No space left" in errors


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a verdict"),
        (b"\xff\xfe", "not a verdict"),
        (b"[]", "not a verdict"),
        (b'{"specs": []}', "exit_code"),
        (b'{"exit_code": 0, "models": [{"spec": 1}]}', "$.models[0].spec"),
        (b'{"exit_code": 0, "models": []}', "no result"),
    ],
)
def test_what_is_not_a_verdict(pgspec, tmp_path, content, cause):
    (tmp_path / "saved").write_bytes(content)
    code, _, errors = pgspec("report", tmp_path / "saved", "--mail", tmp_path / "mail")
    assert code == 2
    assert cause in errors
    assert not (tmp_path / "mail").exists()
