"""What a TAP test needs for its traps at lines: a patch, or else a measured server's addresses.

A trap keeps the name that it has in the build which the script was written for.
"""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator

from pgspec import csource
from pgspec.build import places
from pgspec.build.blocks import Blocks
from pgspec.build.full import Install
from pgspec.errors import NoVerdict
from pgspec.generate.faults.perl import section
from pgspec.server.traps import table
from pgspec.source.overlay import Tree

_LISTED = re.compile(r"^prepare_faults\(([^)]*)\);", re.MULTILINE)
_LINE = re.compile(r"'([\w./-]+):(\d+)'")
_ADVICE = """\
# This test stops a process at a line of the server, and is skipped unless that
# line has a hook.  Apply this very file with "patch -p1", and build again.
#
"""


def lines_in(test: str) -> list[tuple[str, int]]:
    """The files and lines at which the text of a test has traps."""
    listed = _LISTED.search(test)
    return [(file, int(line)) for file, line in _LINE.findall(listed[1])] if listed else []


def with_addresses(test: str, install: Install, written_for: Install) -> str:
    """The text of a test that needs no patch on this install, where that is measured."""
    rows = []
    for file, line in lines_in(test):
        entries = places.entries(file, line, written_for, install)[: table.MOST_ENTRIES]
        rows.append(f"{file}:{line} {' '.join(str(n) for entry in entries for n in entry)}\n")
    return test + section("entries", "".join(rows)) if rows else test


def with_patch(test: str, written_for: Install, tree: Tree) -> str:
    """The text of a test that is also a patch, which gives `tree` the hooks that it needs.

    A hook is one call, which does nothing outside the test.
    """
    insertions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for file, line in lines_in(test):
        text = tree.read(file) or ""
        nearest = Blocks.of(written_for.bindir).nearest(file, line) or line
        own = places.moved(nearest, places.source_of(written_for, file), text)
        insertions[file] += _hooked(text, own - 1, f'unsetenv("pgspec trap at {file}:{line}");')
    patch = "".join(_diff(file, tree.read(file) or "", at) for file, at in insertions.items())
    return _ADVICE + test + section("hooks.patch", patch) if patch else test


def _hooked(text: str, line: int, hook: str) -> Iterator[tuple[int, str]]:
    """What to insert where, for the hook to run just before the statement at a line or after it."""
    function = next((each for each in csource.functions(text) if line < each.lines.stop), None)
    if function is None:
        raise NoVerdict(f"no function has a place for {hook}")
    statement = function.body
    while inner := next((child for child in statement.children if line < child.lines.stop), None):
        if statement.kind != "block" and line < inner.lines.start:
            break
        statement = inner
    last = statement.children[-1] if statement.children else None
    if statement.kind == "block" and last and last.head[0] in csource.JUMPS:
        statement = last
    first, final = statement.tokens[0], statement.tokens[-1]
    indent = re.split(r"\S", text[text.rfind("\n", 0, first.start) + 1 :], maxsplit=1)[0]
    if statement.kind == "block":
        yield final.start, f"\t{hook}\n{indent}"
    elif statement.kind == "label":
        yield final.stop, f"\n{indent}\t{hook}"
    elif statement.parent and statement.parent.kind != "block":
        yield from ((first.start, f"{{ {hook}\n{indent}"), (final.stop, " }"))
    else:
        yield first.start, f"{hook}\n{indent}"


def _diff(file: str, old: str, insertions: list[tuple[int, str]]) -> str:
    new = old
    for place, words in sorted(insertions, reverse=True):
        new = new[:place] + words + new[place:]
    lines = (re.findall(r".*\n", text) for text in (old, new))
    return "".join(difflib.unified_diff(next(lines), next(lines), f"a/{file}", f"b/{file}"))
