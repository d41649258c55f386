"""Builds servers that mark which blocks of some files they run, even if they are killed."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache as remembered
from pathlib import Path

from pgspec.build import blocks, buildtools, incremental, marks
from pgspec.build.full import Install
from pgspec.build.postgres import Postgres
from pgspec.errors import NoVerdict
from pgspec.source.overlay import Tree
from pgspec.toolchain import process, system

# For each file, its lines that have code, counted from 0, and whether each ran.
Reached = dict[str, dict[int, bool]]

_HOST = "src/backend/main/main.c"
# clang must be told not to leave blocks out, and gcc refuses to be.
_FLAGS = ("-fsanitize-coverage=trace-pc,no-prune", "-fsanitize-coverage=trace-pc")


@dataclass(frozen=True)
class Meter:
    """Instruments `files` of the server. All its servers mark in the folder `total`, if any."""

    files: Collection[str]
    total: Path | None
    flag: str

    @classmethod
    def create(cls, files: Collection[str], total: Path | None = None) -> "Meter | None":
        """None if the compiler cannot do it, or there is no objdump."""
        flag = next(filter(_is_accepted, _FLAGS), None)
        own = [name for name in files if re.fullmatch(r"src/backend/.*\.c", name) and name != _HOST]
        return cls(own, total, flag) if flag and system.optional(blocks.OBJDUMP) else None

    def instrumented(self, tree: Tree) -> Tree:
        """No line moves: all that is added comes at the end of a file."""
        flags = ["-O0", "-g", self.flag]
        present = [name for name in self.files if name in tree]
        changes = {name: buildtools.with_flags(tree.read(name) or "", flags) for name in present}
        return tree.changed({**changes, _HOST: f"{tree.read(_HOST)}{marks.runtime(self.total)}"})

    def read(self, bindir: Path, headers: Collection[str]) -> Reached:
        """What has run so far, in our files and in the inline functions of `headers`."""
        known = blocks.Blocks.of(bindir)
        ran = known.lines(marks.read(self.total) if self.total else ())
        return {
            file: {line - 1: line in ran.get(file, ()) for line in lines}
            for file, lines in known.executable.items()
            if file in self.files or file in headers
        }


def install(postgres: Postgres, flavour: str, patterns: Collection[str]) -> Install:
    """A lasting install of a flavour, measured in the server's files that fit these patterns."""
    postgres.install(flavour)  # fills ccache, and finds which probes compile
    tree = postgres.tree(flavour)
    files = [name for name in tree.names() if any(fnmatchcase(name, p) for p in patterns)]
    if not (meter := Meter.create(files)):
        raise NoVerdict(f"measuring a server needs objdump, and a compiler that has {_FLAGS[-1]}")
    site, title = postgres.site(flavour), f"{flavour}, measured"
    return incremental.finished(site, meter.instrumented(tree), title, trusted=not postgres.folder)


@remembered
def _is_accepted(flag: str) -> bool:
    try:
        process.output([*buildtools.compiler(), flag, "-fsyntax-only", "-xc", "-"], stdin=b"int x;")
    except (process.Failed, OSError):
        return False
    return True
