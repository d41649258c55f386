"""Compares a tree with a commit of the user's checkout.

`git status` could tell as much, but it runs whatever filters the checkout's configuration names.
"""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path

from pgspec.source.overlay import Tree
from pgspec.toolchain import git

DIRTY = "-dirty"


def name(folder: Path, commit: str, tree: Tree) -> str:
    """The commit's short name, marked as git marks it if `tree` has changed one of its files."""
    short = git.run(folder, "rev-parse", "--short", commit).strip()
    return short + DIRTY if differing(tree, blobs(folder, commit)) else short


def blobs(folder: Path, commit: str, names: Collection[str] = ()) -> dict[str, str]:
    """The object of each of these plain files, or of all."""
    listed = git.run(folder, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *names)
    rows = (row.partition("\t") for row in listed.split("\0") if row)
    entries = ((*about.split(), file) for about, _, file in rows)
    return {file: blob for mode, _, blob, file in entries if mode.startswith("100")}


def differing(tree: Tree, wanted: Mapping[str, str]) -> dict[str, str]:
    """Those of the `wanted` blobs that `tree` does not have."""
    return {
        file: blob
        for file, blob in wanted.items()
        if file not in tree or _blob_of(tree.content(file), len(blob)) != blob
    }


def _blob_of(content: bytes, digits: int) -> str:
    algorithm = "sha1" if digits == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content).hexdigest()
