"""Branches, ranges and older postings, in a git checkout that must stay as it is."""

import pytest

from pgspec.build.postgres import Postgres
from pgspec.errors import BadInput
from pgspec.review import fitting, prepare, submission
from pgspec.review.checkout import Checkout
from pgspec.toolchain import git

FILES = {"meson.build": "project('postgresql', version: '20devel')\n", "src/a.c": "one\n"}


@pytest.fixture
def repo(tree_of):
    """master says one, two, three in turn. `topic` leaves it at two, with two commits."""
    folder = tree_of(FILES).folder

    def commit(name, text):
        (folder / name).write_text(text)
        git.run(folder, "add", "--all")
        git.run(folder, "commit", "--quiet", "--message", f"Say {text.strip()}")
        git.run(folder, "tag", text.strip())

    git.run(folder, "init", "--quiet", "--initial-branch=master")
    commit("src/a.c", "one\n")
    commit("src/a.c", "two\n")
    git.run(folder, "checkout", "--quiet", "-b", "topic")
    commit("src/a.c", "mine\n")
    commit("src/new.c", "more\n")
    git.run(folder, "checkout", "--quiet", "master")
    commit("src/b.c", "other\n")
    commit("src/a.c", "three\n")
    (folder / "src/b.c").write_text("uncommitted\n")
    before = snapshot(folder)
    yield Checkout(folder)
    assert snapshot(folder) == before


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def fit(repo, submitted, base=None):
    return fitting.fit(submitted, Postgres(folder=repo.folder), (), base)


def contents(tree):
    return {name: tree.read(name).strip() for name in tree.names() if name.startswith("src/")}


@pytest.mark.parametrize("revisions", ["topic", "master..topic", "two..topic", "master...topic"])
def test_a_branch_is_reviewed_on_the_commit_that_it_left(repo, revisions):
    submitted = repo.submission(revisions)
    assert [patch.subject for patch in submitted.patches] == ["Say mine", "Say more"]
    fitted = fit(repo, submitted)
    assert fitted.commit == repo.commit("two")
    assert contents(fitted.before) == {"src/a.c": "two"}
    assert contents(fitted.after) == {"src/a.c": "mine", "src/new.c": "more"}


@pytest.mark.parametrize(
    ("revisions", "complaint"),
    [("absent", "neither a file"), ("--all", "neither a file"), ("master", "cannot tell which")],
)
def test_what_names_no_commits_of_its_own(repo, revisions, complaint):
    with pytest.raises(BadInput, match=complaint):
        repo.submission(revisions)


@pytest.mark.parametrize(
    ("old", "commit", "other"),
    [("three", "three", "uncommitted"), ("two", "other", "other"), ("one", "one", None)],
)
def test_a_posting_goes_on_the_newest_commit_that_it_fits(
    repo, diff_of, tmp_path, old, commit, other
):
    (patch := tmp_path / "x.patch").write_text(diff_of("src/a.c", f"{old}\n", "patched\n"))
    fitted = fit(repo, submission.read([str(patch)]))
    assert fitted.commit == repo.commit(commit)
    assert contents(fitted.after).get("src/b.c") == other
    assert bool(fitted.notes) == (old != "three")


@pytest.mark.parametrize(("base", "mark"), [(None, "-dirty"), ("three", "")])
def test_a_changed_tree_does_not_pass_for_its_commit(repo, diff_of, tmp_path, base, mark):
    (patch := tmp_path / "x.patch").write_text(diff_of("src/a.c", "three\n", "patched\n"))
    postgres, head = Postgres(folder=repo.folder), repo.commit("HEAD")[:11]
    fitted = fit(repo, submission.read([str(patch)]), base)
    assert prepare.described(fitted, postgres, ()).commit == head + mark
    assert postgres.commit == f"{head}-dirty"


def test_a_base_that_the_user_names_is_not_left(repo, diff_of, tmp_path):
    (patch := tmp_path / "x.patch").write_text(diff_of("src/a.c", "one\n", "patched\n"))
    fitted = fit(repo, submission.read([str(patch)]), "two")
    assert (fitted.commit, len(fitted.remarks("conflicts"))) == (repo.commit("two"), 1)


@pytest.mark.parametrize(("new", "advice"), [("three", "If the diff is reversed"), ("x", "pull")])
def test_the_advice_suits_the_conflict(repo, diff_of, tmp_path, new, advice):
    (patch := tmp_path / "x.patch").write_text(diff_of("src/a.c", "absent\n", f"{new}\n"))
    fitted = fit(repo, submission.read([str(patch)]))
    assert advice in fitting.refusal(fitted, "master", Postgres(folder=repo.folder))
