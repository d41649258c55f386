"""Tiny source trees, and diffs of them as git and diff write them."""

import difflib

import pytest

from pgspec.toolchain.overlay import Tree


@pytest.fixture
def tree_of(tmp_path):
    """Writes files into a folder of their own."""

    def write(files, name="tree"):
        for path, text in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_text(text)
        return Tree.of(tmp_path / name)

    return write


@pytest.fixture
def diff_of():
    """The unified diff of one file."""

    def diff(name, old, new):
        sides = (text.splitlines(keepends=True) for text in (old, new))
        names = f"a/{name}" if old else "/dev/null", f"b/{name}"
        return "".join(difflib.unified_diff(*sides, *names))

    return diff
