"""The patches under examples/, on the real source and on real servers."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pgspec import csource, layout
from pgspec.build import full
from pgspec.faults import history
from pgspec.pgtests import suites
from pgspec.review import plan, rules, submission
from pgspec.review.options import Options
from pgspec.scenario import catalog

EXAMPLES = layout.ROOT / "examples"
FAULTY = EXAMPLES / "size-cache" / "zero-on-create.patch"
HARMLESS = sorted((EXAMPLES / "harmless").glob("*.patch"))
RULES = rules.of_specs()


def planned(path):
    options = Options(out=Path(), budget=0, seed=0, patience=1, shrink=0)
    return plan.make(submission.read([str(path)]), options)


@pytest.mark.server
def test_the_examples_keep_every_trace_point_and_touch_every_spec():
    closest = set()
    for path in [FAULTY, *HARMLESS]:
        found = planned(path)
        assert not found.prepared.before.changes, f"{path.name} is not for plain PostgreSQL"
        assert found.review.misfits == [], path.name
        closest.add(next(iter(found.touched)))
    assert closest == set(RULES)
    assert len(HARMLESS) >= 10


@pytest.mark.server
@pytest.mark.parametrize("name", history.blind())
def test_a_review_chooses_the_spec_that_catches_a_bug(name):
    spec = history.blind()[name].spec
    assert spec in planned(layout.mutants(spec) / f"{name}.patch").touched


@pytest.mark.server
def test_the_rules_name_code_that_exists():
    source = full.source_tree("traced")
    wanted = {name for spec in RULES.values() for name in spec.functions}
    found = {
        function.names[0]
        for pattern in {pattern for spec in RULES.values() for pattern in spec.files}
        for path in source.glob(pattern)
        if path.suffix == ".c"
        for function in csource.functions(path.read_text())
    }
    assert [name for name in wanted if not any(rules.matches(f, [name]) for f in found)] == []


def review(pgspec, patch, out, *options):
    code, printed, _ = pgspec("review", patch, "--out", out, "--json", *options)
    answer = json.loads(printed)
    assert "reviews" in answer, answer
    return code, answer["reviews"][0]


@pytest.mark.slow
@pytest.mark.usefixtures("sandboxed")
def test_generated_scenarios_alone_turn_the_posted_design_into_a_test(pgspec, tmp_path):
    code, verdict = review(pgspec, FAULTY, tmp_path, "--generated-only")
    assert code == 1
    assert verdict["bounds"]["written_scenarios"] == 0
    finding = verdict["findings"][0]
    assert (finding["name"], finding["already_there"]) == ("CachedSizeExact", False)
    reproducer = finding["reproducer"]
    assert (reproducer["with_patch"], reproducer["without_patch"]) == ("fails", "passes")
    assert (reproducer["settings"], reproducer["minimal"]) == ({"data_checksums": "off"}, True)
    (hunk,) = finding["blame"]["hunks"]
    assert (finding["blame"]["basis"], hunk["function"]) == ("left-out", "smgr_redo")
    mail = " ".join((tmp_path / "mail.txt").read_text().split())
    for fact in ["A TAP test fails", "storage.c:998", "0 cached for the FSM", "reads the FSM"]:
        assert fact in mail
    assert "for the VM" not in mail
    # Building stock would take minutes, and base differs only by trace points that are off.
    stock = full.installed("stock") or full.install("base")
    result, output = suites.run_file(Path(reproducer["test"]), stock, 600)
    assert result.status == "passed", output


@pytest.mark.slow
@pytest.mark.usefixtures("sandboxed")
@pytest.mark.parametrize("patch", HARMLESS, ids=lambda path: path.stem)
def test_a_harmless_patch_passes(pgspec, tmp_path, patch):
    code, verdict = review(pgspec, patch, tmp_path, "--budget", "1")
    assert (code, verdict["verdict"]) == (0, "ok"), (verdict["problem"], verdict["findings"])
    assert verdict["bounds"]["written_scenarios"]
    assert verdict["bounds"]["reached_lines"]


def only(monkeypatch, *scenarios):
    monkeypatch.setattr(catalog, "of_spec", lambda spec: [s for s in scenarios if s.spec == spec])


@pytest.mark.slow
@pytest.mark.usefixtures("sandboxed")
@pytest.mark.parametrize(
    ("code", "name", "told"),
    [
        ("Assert(false);", "ReplayNeverFails", 'TRAP: failed Assert("false")'),
        ("for (;;) pg_usleep(1000);", "hung", "kept us waiting 20 s"),
    ],
)
def test_a_server_that_dies_or_hangs_is_a_finding(pgspec, tmp_path, monkeypatch, code, name, told):
    patch = tmp_path / "x.patch"
    harmless = (EXAMPLES / "harmless" / "measure-at-create.patch").read_text()
    patch.write_text(harmless.replace("(void) smgrnblocks(reln, xlrec->forkNum);", code))
    only(monkeypatch, catalog.named("minimal-copy"))
    status, verdict = review(pgspec, patch, tmp_path, "--budget=0", "--shrink=0", "--patience=20")
    assert status == 1
    (finding,) = verdict["findings"]
    assert (finding["name"], finding["on_base"]["outcome"]) == (name, "passed")
    assert told in finding["run"]["recording"]["problem"]
    assert list(tmp_path.glob("traces/reviewed/*/minimal-copy.primary.log"))


@pytest.mark.slow
@pytest.mark.usefixtures("sandboxed")
def test_a_fault_of_stock_is_already_there(pgspec, tmp_path, monkeypatch):
    sound = catalog.named("prefetch-at-target")
    module = sys.modules[sound.run.__module__]
    faulty = replace(sound, name="one-io", run=lambda lab: module.promote_at_target(lab, 1))
    only(monkeypatch, faulty, sound)
    patch = EXAMPLES / "harmless" / "remember-page-images.patch"
    code, verdict = review(pgspec, patch, tmp_path, "--budget=0", "--spec", sound.spec)
    assert (code, verdict["verdict"]) == (3, "unchecked")
    assert "one-io" in verdict["problem"]
    assert [(f["run"]["scenario"], f["already_there"]) for f in verdict["findings"]] == [
        ("one-io", True)
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("sandboxed")
def test_a_fault_that_no_spec_is_about_is_found_by_exploring(pgspec, tmp_path, diff_of):
    name = "src/backend/access/nbtree/nbtxlog.c"
    intact = (full.source_tree("stock") / name).read_text()
    assert intact.count("i = nitems - 1; i >= 0;") == 1
    faulty = intact.replace("i = nitems - 1; i >= 0;", "i = nitems - 1; i >= (nitems > 9);")
    (patch := tmp_path / "x.patch").write_text(diff_of(name, intact, faulty))
    code, verdict = review(pgspec, patch, tmp_path, "--budget=900")
    assert (code, verdict["specs"], verdict["bounds"]["written_scenarios"]) == (1, [], 0)
    (finding,) = verdict["findings"]
    reproducer = finding["reproducer"]
    assert (reproducer["with_patch"], reproducer["without_patch"]) == ("fails", "passes")
    assert verdict["explorations"][0]["reached"]
    mail = (tmp_path / "mail.txt").read_text()
    assert all(fact in mail for fact in ("_bt_restore_page", "What goes wrong", "EXTRA_INSTALL"))


@pytest.mark.slow
@pytest.mark.usefixtures("sandboxed")
def test_code_that_only_its_own_test_runs_is_unchecked(pgspec, tmp_path, diff_of):
    name = "src/backend/utils/adt/ascii.c"
    intact = (full.source_tree("stock") / name).read_text()
    changed = intact.replace("enc = PG_GETARG_INT32(1);", "enc = abs(PG_GETARG_INT32(1));")
    test = """use PostgreSQL::Test::Cluster;
use Test::More;
my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;
is($node->safe_psql('postgres', "select to_ascii('a', pg_char_to_encoding('LATIN1'))"), 'a');
$node->stop;
done_testing();
"""
    added = diff_of("src/test/recovery/t/099_ascii.pl", "", test)
    (patch := tmp_path / "x.patch").write_text(diff_of(name, intact, changed) + added)
    code, verdict = review(pgspec, patch, tmp_path, "--budget=1")
    assert [run["outcome"] for run in verdict["runs"]] == ["passed"]
    assert (code, verdict["problem"]) == (3, "no history was seen to run a changed line")
