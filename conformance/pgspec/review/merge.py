"""Three-way merges: of a patched tree with our trace points, and with a series of ours.

git gives up when two sides change neighbouring lines, which here is the usual case.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch

from pgspec.errors import BadInput
from pgspec.review import csource
from pgspec.review.align import Alignment, Edit
from pgspec.review.csource import Definition
from pgspec.review.placing import Placer, Point
from pgspec.toolchain.overlay import Tree

# meson reads none of these, so the patch's version will do.
_NOT_BUILT = ("doc/*", "configure*", "*Makefile", "*README*", "src/tools/pgindent/*", "*.h.in")
# The order of what is inserted into one gap.
_INSIDE_END, _CLOSE, _PLAIN, _OPEN, _INSIDE_START = range(5)


@dataclass
class Merged:
    """`moved` and `dropped` name the trace points that did not stay where they were."""

    tree: Tree
    moved: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    homeless: list[str] = field(default_factory=list)


def with_trace_points(plain: Tree, traced: Tree, theirs: Tree, precede: Collection[str]) -> Merged:
    """`theirs` with what `traced` adds to `plain`. `precede` has names from specs/review."""
    merged = Merged(theirs)
    for name in _contested(plain, traced, merged):
        target = name if name in theirs else _renamed(name, plain, theirs)
        file = _File(name, plain.lines(name), traced.lines(name), theirs.lines(target), merged)
        file.add_trace_points(precede)
        if target in theirs:
            merged.tree = merged.tree.changed({target: file.text()})
    return merged


def with_series(traced: Tree, ours: Tree, theirs: Tree, series: str) -> Tree:
    """`theirs` with what `ours` changes in `traced`, unless both change the same lines."""
    merged = Merged(theirs)
    for name in _contested(traced, ours, merged):
        file = _File(name, traced.lines(name), ours.lines(name), theirs.lines(name), merged)
        for edit in file.our_edits():
            if not (name in traced and file.add_plainly(edit)):
                raise BadInput(
                    f"the patches and the series {series} both change {file.title(edit)}. Review "
                    "them without --with, or rebase them on the tree that `pgspec tree` makes"
                )
        merged.tree = merged.tree.changed({name: file.text()})
    return merged.tree


def _contested(base: Tree, ours: Tree, merged: Merged) -> Iterator[str]:
    """Take the files that only we change, and give the names of those that both do."""
    theirs = merged.tree
    for name in ours.differences(base):
        if theirs.read(name) == base.read(name):
            merged.tree = merged.tree.changed({name: ours.read(name)})
        elif theirs.read(name) != ours.read(name) and not any(fnmatch(name, p) for p in _NOT_BUILT):
            yield name


def _renamed(name: str, plain: Tree, theirs: Tree) -> str:
    """The new file that has most of a deleted one's lines, if any."""
    lines = set(plain.lines(name))
    for other in theirs.changes:
        if other not in plain and len(lines & set(theirs.lines(other))) > len(lines) / 2:
            return other
    return name


class _File:
    """Collects changes to their lines."""

    def __init__(
        self, name: str, base: list[str], ours: list[str], theirs: list[str], merged: Merged
    ) -> None:
        self._name, self._base, self._ours, self._theirs = name, base, ours, theirs
        self._merged = merged
        self._alignment = Alignment(base, theirs, ignore_space=True)
        self._functions = csource.functions("".join(base)) if csource.is_c(name) else []
        self._inserted: dict[tuple[int, int], list[str]] = defaultdict(list)
        self._removed: set[int] = set()
        self._guests: dict[Definition, dict[Definition, list[list[str]]]] = defaultdict(dict)

    def text(self) -> str:
        lines = []
        for gap, line in enumerate([*self._theirs, ""]):
            for order in range(_INSIDE_START + 1):
                lines += self._inserted.get((gap, order), [])
            lines += [] if gap in self._removed else [line]
        return "".join(lines)

    def our_edits(self) -> list[Edit]:
        """Those that the other side has not made too."""
        theirs = Alignment(self._base, self._theirs).edits
        same = {(e.old.start, e.old.stop, *self._theirs[e.new.start : e.new.stop]) for e in theirs}
        edits = Alignment(self._base, self._ours).edits
        return [e for e in edits if (e.old.start, e.old.stop, *self._added(e)) not in same]

    def title(self, edit: Edit) -> str:
        function = self._function_at(edit)
        return f"{function.names[0]}() in {self._name}" if function else self._name

    def add_plainly(self, edit: Edit) -> bool:
        """Make an edit of ours, unless its lines or the lines on both sides of it have changed."""
        if not self._theirs or self._alignment.touches(edit.old):
            return False
        self._removed |= {self._alignment.kept[line] for line in edit.old}
        first = edit.old.start
        gap = self._alignment.kept[first] if edit.old else self._alignment.gap(first)
        self._inserted[gap, _PLAIN] += self._added(edit)
        return True

    def add_trace_points(self, precede: Collection[str]) -> None:
        placer = Placer(self._base, self._theirs, self._alignment)
        edits = self.our_edits()
        while edits:
            edit = edits.pop(0)
            function = self._function_at(edit)
            if function and self._alignment.touches(function.lines) and not edit.old:
                lines = self._added(edit)
                if _balance(lines) == 0:
                    precedes = self._precedes(edit, precede)
                    self._add_point(Point(lines, edit.old.start, function, precedes), placer)
                    continue
                if edits and (braced := self._braced(edit, edits[0], function)):
                    del edits[0]
                    for point in braced:
                        self._add_point(point, placer)
                    continue
            if not (self.add_plainly(edit) or self._add_to_list(edit)):
                self._merged.homeless.append(f"{_label(self._added(edit))} in {self.title(edit)}")

    def _added(self, edit: Edit) -> list[str]:
        return self._ours[edit.new.start : edit.new.stop]

    def _function_at(self, edit: Edit) -> Definition | None:
        function = csource.enclosing(self._functions, edit.old.start)
        return function if function and edit.old.start > function.body.lines.start else None

    def _precedes(self, edit: Edit, precede: Collection[str]) -> bool:
        """A point belongs to the statement that no blank line parts it from, else to the last."""
        lines = self._added(edit)
        if any(word.strip('"') in precede for word in csource.words("".join(lines))):
            return True
        filled = [edit.new.start + index for index, line in enumerate(lines) if line.strip()]
        if not filled:
            return False
        above, below = self._ours[filled[0] - 1].strip(), self._ours[filled[-1] + 1].strip()
        return above in ("", "{") and below not in ("", "}")

    def _braced(self, first: Edit, second: Edit, function: Definition) -> list[Point]:
        """The points of two edits that put braces around a body of one statement."""
        opening, closing = self._added(first), self._added(second)
        if second.old or opening[0].strip() != "{" or closing[-1].strip() != "}":
            return []
        points = [
            Point(opening[1:], first.old.start, function, precedes=True, braced=True),
            Point(closing[:-1], second.old.start, function, precedes=False, braced=True),
        ]
        return [point for point in points if point.lines]

    def _add_point(self, point: Point, placer: Placer) -> None:
        if not csource.words("".join(point.lines)):
            return
        title = f"{_label(point.lines)} in {point.function.names[0]}() of {self._name}"
        if not (found := placer.place(point)):
            fate = self._merged.dropped if placer.is_deleted(point) else self._merged.homeless
            fate.append(title)
            return
        place, lines = found
        if place.function.names != point.function.names:
            # Two functions may have come to share a helper, which can report only one of them.
            guests = self._guests[place.function]
            theirs = [
                code
                for host, codes in guests.items()
                if host is not point.function
                for code in codes
            ]
            if theirs:
                if csource.words("".join(lines)) not in theirs:
                    self._merged.homeless.append(title)
                return
            guests.setdefault(point.function, []).append(csource.words("".join(lines)))
            self._merged.moved.append(f"{title}, to {place.function.names[0]}()")
        elif not placer.is_undisturbed(point) or lines != point.lines:
            self._merged.moved.append(title)
        order = _PLAIN
        if body := place.wraps:
            self._inserted[body.lines.start, _OPEN] = ["{\n"]
            self._inserted[body.lines.stop, _CLOSE] = ["}\n"]
            order = _INSIDE_START if place.gap == body.lines.start else _INSIDE_END
        self._inserted[place.gap, order] += lines

    def _add_to_list(self, edit: Edit) -> bool:
        """An #include or a file name can go beside any other, if its neighbours are replaced."""
        around = self._alignment.around(edit.old.start)
        if edit.old or not around or not self._theirs:
            return False
        lines = [line for line in self._added(edit) if line.strip()]
        for pattern in (r"#include ", r"\s*'[\w./]+',$"):
            if all(re.match(pattern, line) for line in lines):
                near = range(
                    max(around.new.start - 1, 0), min(around.new.stop + 1, len(self._theirs))
                )
                for index in reversed(near):
                    if re.match(pattern, self._theirs[index]):
                        self._inserted[index + 1, _PLAIN] += lines
                        return True
        return False


def _balance(lines: Sequence[str]) -> int:
    words = csource.words("".join(lines))
    return words.count("{") - words.count("}")


def _label(lines: Sequence[str]) -> str:
    """The events of some trace points, or their macros, or else how the lines begin."""
    text = "".join(lines)
    calls = re.findall(
        r'^\s*([A-Z][A-Z_]+)\((?:[^";]*?(?<!\()(?<=[ \t])"([\w-]+)"|"([\w-]+)")?', text, re.M
    )
    names = [
        later or first or macro for macro, later, first in calls if not macro.startswith("PT_")
    ]
    if names:
        return ", ".join(dict.fromkeys(names))
    code = [line.strip() for line in lines if re.match(r"\s*(#include|[^\s#/*]).*\w", line)]
    return f"`{code[0] if code else text.strip()[:60]}`"
