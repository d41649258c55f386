"""`pgspec explore` on real servers."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pgspec.build import full
from pgspec.explore import drawing, saved, tour, trial
from pgspec.explore.trial import Played
from pgspec.toolchain import cache

pytestmark = pytest.mark.server

# With fsync off, a power cut loses what was committed.
UNSAFE = ["--set", "fsync=off", "--flavour", "base"]
CUT = "checkpoint\nevict\ninsert\nswitch\ncrash how=power-all\n"


@pytest.fixture
def explore(pgspec, tmp_path, monkeypatch):
    """Resumes no search of another test, or of an earlier run of this one."""
    folder = cache.folder
    monkeypatch.setattr(
        cache, "folder", lambda kind: tmp_path if kind == "results" else folder(kind)
    )

    def run(*arguments):
        code, out, err = pgspec("explore", "--json", "--out", tmp_path / "out", *arguments)
        return code, json.loads(out)["explorations"][0], err

    return run


def test_a_seeded_search_passes_and_resumes(explore):
    asked = ["--bindir", full.install("traced").bindir, "--seed", 1, "--jobs", 1, "--budget", 0]
    code, first, _ = explore(*asked)
    assert (code, first["leads"], first["inconclusive"]) == (0, [], 0)
    assert first["histories"] == 1 and first["events"] > 0
    code, again, err = explore(*asked)
    assert (code, again, "Resuming" in err) == (0, first, True)


def test_a_failure_is_shrunk_to_a_history_and_a_test_that_fail_too(explore, tmp_path):
    (tmp_path / "cut").write_text(CUT)
    assert explore("--replay", tmp_path / "cut", "--flavour", "base")[0] == 0
    junit = ["--junit", tmp_path / "junit.xml", "--mail", tmp_path / "mail.txt"]
    code, result, _ = explore("--replay", tmp_path / "cut", *UNSAFE, "--shrink", 600, *junit)
    (lead,) = result["leads"]
    assert (code, lead["reproducer"]["with_patch"]) == (1, "fails")
    assert len(lead["reproducer"]["steps"]) < CUT.count("\n")
    assert "PostgreSQL::Test::Cluster" in Path(lead["reproducer"]["test"]).read_text()
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//failure")) == 1
    assert (lead["build"], lead["settings"]) == ({"flavour": "base"}, {"fsync": "off"})
    assert explore("--replay", lead["history"], *UNSAFE)[0] == 1


@pytest.mark.parametrize("setting", ["shared_buffers=abc", "shared_bufers=16MB"])
def test_a_setting_that_the_server_refuses_is_bad_input(pgspec, tmp_path, setting):
    bindir = full.install("base").bindir
    code, _, err = pgspec("explore", "--bindir", bindir, "--set", setting, "--out", tmp_path)
    assert (code, "refuses --set" in err) == (2, True)


def test_shards_share_the_tour(explore, monkeypatch):
    moves, played = ["checkpoint", "switch"], []
    monkeypatch.setattr(tour, "histories", lambda *_: [*map(saved.parsed, moves)])
    monkeypatch.setattr(trial, "played", lambda one, *_, **__: played.append(one) or Played(None))
    for shard in ("1/2", "2/2"):
        explore("--bindir", full.install("base").bindir, "--budget", 0, "--shard", shard)
    assert played == [*map(saved.parsed, moves)]


def test_our_series_are_not_blamed_for_what_the_base_does_too(explore, tmp_path, monkeypatch):
    monkeypatch.setattr(tour, "histories", lambda *_: [saved.parsed(CUT)])
    monkeypatch.setattr(drawing, "drawn", lambda *_: saved.parsed("insert"))
    settings = ["--set", "fsync=off", "--set", "wal_pipeline=on"]
    junit = tmp_path / "junit.xml"
    code, result, _ = explore(*settings, "--budget", 1, "--jobs", 1, "--junit", junit)
    assert (code, {lead["on_base"] for lead in result["leads"]}) == (0, {"fails"})
    assert not ElementTree.parse(junit).findall(".//failure")
