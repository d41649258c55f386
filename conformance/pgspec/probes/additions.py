"""Adds lines outside any function: includes, entries of build files, settings and accessors."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import structs

from pgspec import csource
from pgspec.probes.catalog import Addition
from pgspec.probes.placing import Misfit
from pgspec.probes.rendering import Edit

_INCLUDES = r'^#include "(?!postgres\.h)(.+)"'


def listings(name: str) -> Iterator[Addition]:
    """What has meson and make compile a new C file."""
    path = PurePosixPath(name)
    meson, make = (str(path.with_name(file)) for file in ("meson.build", "Makefile"))
    yield Addition(file=meson, text=f"  '{path.name}',\n", among=r"^  '(\w+)\.c',$")
    yield Addition(file=make, text=f"\t{path.stem}.o \\\n", among=r"^\t(\w+)\.o\b", optional=True)


def edits(addition: Addition, text: str, rank: int, keep_lines: bool) -> Iterator[Edit]:
    """With `keep_lines`, a #line directive gives what follows in a C file its old numbers."""
    if addition.include:
        addition = structs.replace(
            addition, text=f'#include "{addition.include}"\n', among=_INCLUDES
        )
    new, key = addition.text, ""
    if addition.among:
        key = next(re.finditer(addition.among, new, re.MULTILINE))[1]
        entries = _entries(addition.among, text)
        if any(entry[1] == key for entry in entries):
            return
        later = next((entry for entry in entries if entry[1] > key), None)
        offset = later.start() if later else _after(entries[-1], text)
        if not later and new.endswith("\\\n"):  # the last entry of a Makefile's list
            offset, new = offset - 1, " \\\n" + new.removesuffix(" \\\n")
    elif addition.after_function:
        found = [f for f in csource.functions(text) if f.names[0] == addition.after_function]
        offset = text.index("\n", found[0].tokens[-1].stop) + 1 if found else len(text)
        new = "\n" + new
    elif match := re.search(addition.before or addition.after, text, re.MULTILINE):
        offset = text.rfind("\n", 0, match.start()) + 1 if addition.before else _after(match, text)
    else:
        raise Misfit(f"{addition.file} has nothing like `{addition.before or addition.after}`")
    if keep_lines and csource.is_c(addition.file):
        new += f"#line {text.count(chr(10), 0, offset) + 1}\n"
    yield Edit(offset, (-1, *key.encode(), 0, rank), new)


def _entries(pattern: str, text: str) -> list[re.Match[str]]:
    """The longest run of entries with no directive between, as some includes are conditional."""
    runs: list[list[re.Match[str]]] = []
    for entry in re.finditer(pattern, text, re.MULTILINE):
        between = text[runs[-1][-1].end() : entry.start()] if runs else "\n#"
        if re.search(r"\n#(?! )", between):
            runs.append([])
        runs[-1].append(entry)
    if not runs:
        raise Misfit(f"there is no list like `{pattern}` to add to")
    return max(runs, key=len)


def _after(match: re.Match[str], text: str) -> int:
    return text.index("\n", match.end() - 1) + 1
