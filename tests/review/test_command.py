"""`pgspec review` up to the build, on a tiny stand-in for PostgreSQL and for our series."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from pgspec import generate, layout
from pgspec.review import builds, folder, prepare, runner, submission
from pgspec.review.runner import Recorded, Runner
from pgspec.review.verdict import Reproducer
from pgspec.toolchain import system
from pgspec.toolchain.build import Install
from pgspec.verdicts import Recording

FILE, HEADER = "src/backend/smgr.c", "src/include/trace.h"
STOCK = "void\nmeasure(int n)\n{\n\tone(n);\n\ttwo(n);\n\tthree(n);\n\tfour(n);\n}\n"
TRACED = STOCK.replace("\ttwo", '\tPROTOCOL_TRACE(A, "Measure", n);\n\ttwo')
FEATURE = TRACED.replace("four", "faster")
FILES = {"meson.build": "project('postgresql', version: '18.6')\n", FILE: STOCK, "README": "a\n"}


@pytest.fixture(autouse=True)
def stand_ins(tmp_path, monkeypatch, tree_of, diff_of):
    monkeypatch.setenv("PGSPEC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PG_SOURCE", str(tree_of(FILES, "stock").folder))
    patches = {
        "trace/0001.patch": diff_of(FILE, STOCK, TRACED) + diff_of(HEADER, "", "x\n"),
        "feature/0001.patch": diff_of(FILE, TRACED, FEATURE),
        "series": "feature\n",
    }
    monkeypatch.setattr(layout, "PATCHES", tree_of(patches, "patches").folder)


@pytest.fixture
def write(tmp_path, diff_of):
    def patch(text, old, new, file=FILE):
        (tmp_path / "my.patch").write_text(diff_of(file, text, text.replace(old, new)))
        return str(tmp_path / "my.patch")

    return patch


@pytest.mark.parametrize(
    ("written_for", "wanted", "base"),
    [
        (STOCK, [], TRACED),
        (TRACED, [], TRACED),
        (STOCK, ["feature"], FEATURE),
        (TRACED, ["all"], FEATURE),
        (FEATURE, ["feature"], FEATURE),
        (FEATURE, [], FEATURE),
    ],
    ids=lambda value: "",
)
def test_a_patch_may_be_written_for_any_of_our_trees(write, written_for, wanted, base):
    patches = submission.read([write(written_for, "two(n)", "two(n + 1)")]).patches
    prepared = prepare.prepare(patches, wanted, None, ())
    assert prepared.base.read(FILE) == base
    assert prepared.merged.read(FILE) == base.replace("two(n)", "two(n + 1)")
    assert prepared.described.series == ["trace", "feature"][: 1 + (base == FEATURE)]


@pytest.mark.parametrize("has_tracing", [False, True])
def test_the_users_own_tree_gets_the_trace_points(write, tree_of, has_tracing):
    own = (TRACED if has_tracing else STOCK).replace("one(n)", "one(n, true)")
    files = {**FILES, FILE: own, "meson.build": "project('postgresql', version: '19devel')\n"}
    tree = tree_of(files | ({HEADER: "x\n"} if has_tracing else {}), "own")
    patches = submission.read([write(own, "three", "third")]).patches
    prepared = prepare.prepare(patches, [], tree.folder, ())
    assert prepared.merged.read(FILE) == TRACED.replace("one(n)", "one(n, true)").replace(
        "three", "third"
    )
    assert prepared.described.version == "19devel"
    assert (tree.folder / FILE).read_text() == own


def test_trace_points_that_do_not_fit_the_users_tree_are_named(pgspec, write, tree_of):
    tree = tree_of({**FILES, FILE: "int\nrewritten(void)\n{\n\treturn 0;\n}\n"}, "own")
    code, _, err = pgspec("review", write("a\n", "a", "b", "README"), "--source", tree.folder)
    assert code == 2
    assert f"need moving:\n  Measure in measure() of {FILE}\n" in err


@pytest.mark.parametrize(
    ("old", "options", "complaint"),
    [
        ("five", [], f"my.patch does not apply: hunk 1 of {FILE}"),
        ("four", ["--with", "feature"], "both change measure()"),
        ("four", ["--with", "magic"], "unknown series: 'magic'"),
        ("four", ["--spec", "Magic"], "unknown spec"),
        ("four", ["--set", "a=1\nb=2"], "--set needs NAME=VALUE"),
        ("four", ["--generated-only", "--budget", "0"], "would run nothing"),
        ("four", ["--source", "."], "not PostgreSQL's source"),
    ],
)
def test_bad_input(pgspec, write, old, options, complaint):
    code, out, _ = pgspec("review", write(STOCK.replace("four", old), old, "x"), *options, "--json")
    assert code == 2
    assert complaint in json.loads(out)["error"]


def test_a_patch_that_touches_no_spec_is_unchecked(pgspec, write, tmp_path):
    out = tmp_path / "out"
    code, printed, _ = pgspec("review", write("a\n", "a", "b", "README"), "--out", out)
    assert code == 0
    assert "UNCHECKED" in printed
    review = json.loads((out / "review.json").read_text())
    assert (review["verdict"], review["runs"]) == ("unchecked", [])
    assert [code["file"] for code in review["unchecked"]] == ["README"]
    assert "Nothing was checked" in (out / "mail.txt").read_text()


def test_an_earlier_review_outlasts_an_interrupted_one(pgspec, write, tmp_path):
    out, patch = tmp_path / "out", write("a\n", "a", "b", "README")
    assert pgspec("review", patch, "--out", out)[0] == 0
    (out / "mail.txt").write_text("edited")
    (out / "nocfbot-old.pl").touch()
    (out / "nocfbot-mine.patch").touch()
    folder.clear(out)  # as far as an interrupted review gets
    assert not (out / "junit.xml").exists()
    (out / "reproducer").mkdir()
    assert pgspec("review", patch, "--out", out)[0] == 0
    reports = {"review.json", "mail.txt", "report.html", "junit.xml"}
    assert {p.name for p in out.iterdir()} == reports | {"nocfbot-mine.patch", folder.PREVIOUS}
    assert {p.name for p in (out / folder.PREVIOUS).iterdir()} == reports | {"nocfbot-old.pl"}
    assert (out / folder.PREVIOUS / "mail.txt").read_text() == "edited"


def test_a_review_does_not_overwrite_the_mail_that_it_reads(pgspec, diff_of, tmp_path):
    (saved := tmp_path / "mail.txt").write_text(text := diff_of("README", "a\n", "b\n"))
    code, _, err = pgspec("review", saved, "--out", tmp_path)
    assert (code, saved.read_text()) == (2, text)
    assert "would overwrite" in err


@pytest.fixture
def unbuilt(monkeypatch):
    """In place of the builds, of which these tests start no server."""
    install = Install.at(Path("nowhere"))

    def built(prepared, *_):
        return nullcontext(builds.Builds(install, install, prepared.merged, None, []))

    monkeypatch.setattr(builds, "built", built)


@pytest.mark.usefixtures("unbuilt")
def test_without_javac_the_written_scenarios_still_run(pgspec, write, tmp_path, monkeypatch):
    monkeypatch.setattr(system, "JAVAC", system.Need("javac", (), lambda: None))
    ran = []
    monkeypatch.setattr(Runner, "record", lambda _self, scenario, _: ran.append(scenario.name))
    arguments = "review", write(STOCK, "four", "x"), "--spec=RelSizeCache", "--out", tmp_path / "o"
    assert "There is no javac, so no scenario was generated" in pgspec(*arguments)[1]
    assert "standby-readers" in ran
    code, _, err = pgspec(*arguments, "--generated-only")
    assert (code, "need javac" in err) == (3, True)


@pytest.mark.usefixtures("unbuilt")
def test_a_reproducer_is_for_the_spec_at_fault_and_names_its_settings(
    pgspec, write, tmp_path, monkeypatch
):
    def record(self, scenario, _folder):
        facts = {"spec": scenario.spec, "scenario": scenario.name, "build": self.label}
        return Recorded(scenario, Recording(**facts, verdict="recorded", exit_code=0), None)

    def outcome(recorded, *rest, real=runner.outcome):
        is_patched = recorded.recording.build == "reviewed"
        fault = runner.Fault("PipelineRedo", "misbehaved", runner.DIED) if is_patched else None
        return runner.Outcome(real(recorded, *rest).run, fault)

    monkeypatch.setattr(Runner, "record", record)
    monkeypatch.setattr(runner, "outcome", outcome)
    monkeypatch.setattr(generate, "reproduce", lambda s, *_, **__: Reproducer(test=f"{s.spec}.pl"))
    options = (
        "--spec=RelSizeCache",
        "--budget=0",
        "--set=fast=on",
        "--json",
        "--out",
        tmp_path / "o",
    )
    code, out, _ = pgspec("review", write(STOCK, "four", "x"), *options)
    reproducer = json.loads(out)["reviews"][0]["findings"][0]["reproducer"]
    assert (code, reproducer["test"]) == (1, "PipelineRedo.pl")
    assert "fast=on, which it does not set itself" in reproducer["note"]
