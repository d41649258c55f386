import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from waiting import eventually

from pgspec.errors import NoVerdict
from pgspec.toolchain import cache

pytestmark = pytest.mark.usefixtures("isolated")


def fill(path):
    (path / "sub").mkdir()
    (path / "sub/file").write_text("whole")


def test_simultaneous_callers_build_once(watch_errors):
    builds, errors = [], watch_errors()

    def slow(path):
        builds.append(path)
        eventually(lambda: errors().count("Waiting for another job") >= 2)
        fill(path)

    with ThreadPoolExecutor(3) as pool:
        entries = list(pool.map(lambda _: cache.entry("kind", "x", ["a"], slow), range(3)))
    assert entries == builds * 3


def test_key_tells_where_one_input_ends():
    assert cache.key(["ab", "c"]) != cache.key(["a", "bc"])


def test_remains_of_a_killed_build_are_replaced():
    remains = cache.location("kind", "x", ["a"])
    remains.mkdir(parents=True)
    (remains / "half").touch()
    assert cache.entry("kind", "x", ["a"], fill) == remains
    assert not (remains / "half").exists()
    assert (remains / "sub/file").read_text() == "whole"


def test_interrupted_build_leaves_nothing():
    def interrupted(path):
        fill(path)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("kind", "x", ["a"], interrupted)
    assert not cache.location("kind", "x", ["a"]).exists()


def test_entries_are_readable_whatever_the_umask():
    previous = os.umask(0o077)
    try:
        entry = cache.entry("kind", "x", ["a"], fill)
    finally:
        os.umask(previous)
    for folder in (cache.root(), entry.parent, entry, entry / "sub"):
        assert folder.stat().st_mode & 0o777 == 0o755
    assert (entry / "sub/file").stat().st_mode & 0o777 == 0o644


def test_relative_root_is_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PGSPEC_CACHE", "here")
    assert cache.root() == tmp_path / "here"


def test_unusable_root_names_the_variable():
    cache.root().touch()
    with pytest.raises(NoVerdict, match="set PGSPEC_CACHE"):
        cache.entry("kind", "x", ["a"], fill)
