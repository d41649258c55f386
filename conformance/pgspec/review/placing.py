"""Finds the place of a trace point in a function that a patch has changed.

A trace point stands between two statements, and belongs to one of them: its anchor. It stays
between them while both are there, follows its anchor if they part, and takes up new names for its
variables. It never becomes the body of an `if`, which would change what the patch does.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property

from pgspec.review import csource
from pgspec.review.align import Alignment
from pgspec.review.csource import Definition, Statement

# How alike two statements must be to count as one: within a function, and from one to another.
_ALIKE, _ALIKE_ELSEWHERE = 0.6, 0.7
_COMPARED_TOKENS = 80
_LONGEST_SUBSTITUTE = 5


@dataclass(frozen=True)
class Point:
    """Statements of ours in the gap before line `gap` of the plain source.

    They report what the next statement is about to do if `precedes`, else what the last has done.
    If `braced`, their anchor is a body without braces, which they are to share.
    """

    lines: list[str]
    gap: int
    function: Definition
    precedes: bool
    braced: bool = False


@dataclass(frozen=True)
class Place:
    """A gap in the patched file, in a block or else at one end of the bare body `wraps`."""

    gap: int
    function: Definition
    within: Statement
    wraps: Statement | None = None


class Placer:
    """Compares a plain file with the patched one."""

    def __init__(self, old: Sequence[str], new: Sequence[str], alignment: Alignment) -> None:
        self._old, self._new, self._alignment = old, new, alignment
        self._functions = csource.functions("".join(new))
        self._match = cache(self._find)

    def place(self, point: Point) -> tuple[Place, list[str]] | None:
        """Where the point goes, and its lines there."""
        for place in self._places(point):
            if self._is_free(place) and (lines := self._renamed(point, place)) is not None:
                return place, lines
        return None

    def is_deleted(self, point: Point) -> bool:
        """Whether the patch removes the point's whole branch, and adds nothing for it."""
        block, edit = _surroundings(point)[0], self._alignment.around(point.gap)
        if not edit or not self._namesake(point.function) or self._match(block, point.function):
            return False
        return not csource.words("".join(self._new[edit.new.start : edit.new.stop]))

    def is_undisturbed(self, point: Point) -> bool:
        """Whether the lines from one neighbour to the other are as they were."""
        block, before, after = _surroundings(point)
        if point.braced:
            return not self._alignment.touches(block.lines)
        first = before.lines.stop - 1 if before else block.lines.start
        last = after.lines.start if after else block.lines.stop - 1
        return not self._alignment.touches(range(first, last + 1))

    def _places(self, point: Point) -> Iterator[Place]:
        """The best first."""
        block, *neighbours = _surroundings(point)
        before, after = (old and self._match(old, point.function) for old in neighbours)
        anchor, other = (after, before) if point.precedes else (before, after)
        if point.braced:
            yield from self._beside(anchor, point.precedes)
            return
        if self.is_undisturbed(point):
            yield from self._at(self._alignment.gap(point.gap))
        if before and after:
            yield from self._between(before, after, point.precedes)
        home = self._namesake(point.function)
        beside_other = list(self._beside(other, not point.precedes))
        for neighbour, is_start in zip(neighbours, (True, False), strict=True):
            if neighbour is None and (same := self._match(block, point.function)):
                beside_other += self._at_edge(same, is_start)
        # An anchor that has gone into a helper leaves the point behind, as others may call that.
        places = [*self._beside(anchor, point.precedes), *beside_other]
        yield from sorted(places, key=lambda place: place.function is not home)

    def _at(self, gap: int) -> Iterator[Place]:
        if function := csource.enclosing(self._functions, gap):
            block = _block_at(function, gap)
            if not any(child.lines.start < gap < child.lines.stop for child in block.children):
                yield Place(gap, function, block)

    def _at_edge(self, block: Statement, is_start: bool) -> Iterator[Place]:
        body = [child for child in block.children if not child.declares()]
        if is_start and body:
            yield from self._beside(body[0], precedes=True)
        elif body and body[-1].head[0] in csource.JUMPS:
            yield from self._beside(body[-1], precedes=True)
        else:
            yield from self._at(block.lines.stop - 1)

    def _between(self, before: Statement, after: Statement, precedes: bool) -> Iterator[Place]:
        """Outside any new condition on the anchor, so that paired events stay paired."""
        outer = list(after.ancestors())
        block = next((s for s in before.ancestors() if s in outer), None)
        if not block or block.kind != "block" or before.lines.stop > after.lines.start:
            return
        path = list((after if precedes else before).ancestors())
        path = path[: path.index(block)]
        jumps = len(path) > 1 and any(s.head[0] in csource.JUMPS for s in path[-1].walk())
        if path and not jumps and not any(s.kind == "loop" for s in path[1:]):
            yield from self._beside(path[-1], precedes)

    def _beside(self, statement: Statement | None, precedes: bool) -> Iterator[Place]:
        if not statement or not statement.parent:
            return
        gap = statement.lines.start if precedes else statement.lines.stop
        function = csource.enclosing(self._functions, statement.lines.start)
        if function and statement.parent.kind != "block":
            yield Place(gap, function, statement.parent, wraps=statement)
        elif function:
            yield Place(self._outside_conditionals(gap, precedes), function, statement.parent)

    def _outside_conditionals(self, gap: int, precedes: bool) -> int:
        while precedes and re.match(r"\s*#\s*if", self._new[gap - 1]):
            gap -= 1
        while not precedes and re.match(r"\s*#\s*endif", "".join(self._new[gap : gap + 1])):
            gap += 1
        return gap

    def _is_free(self, place: Place) -> bool:
        """Whether the lines break where the statements do, which pgindent ensures."""
        if place.wraps:
            lines = place.wraps.lines
            own = csource.words("".join(self._new[lines.start : lines.stop]))
            return len(own) == len(place.wraps.tokens)
        block = place.within
        inside = block.lines.start < place.gap < block.lines.stop
        return inside and not any(c.lines.start < place.gap < c.lines.stop for c in block.children)

    def _namesake(self, function: Definition) -> Definition | None:
        """The function of the same name, or else the one that has kept its last line."""
        named = [other for other in self._functions if other.names == function.names]
        last = self._alignment.kept.get(function.lines.stop - 1, -1)
        return named[0] if named else csource.enclosing(self._functions, last)

    @cached_property
    def _statements(self) -> list[tuple[Definition, Statement]]:
        return [(f, statement) for f in self._functions for statement in f.body.walk()]

    def _find(self, old: Statement, function: Definition) -> Statement | None:
        """What a statement of the plain file has become."""
        home = self._namesake(function)
        if old.kind == "block" and (old.parent is None or old.parent.kind != "block"):
            if old.parent is None:
                return home.body if home else None
            parent, index = self._match(old.parent, function), old.parent.children.index(old)
            bodies = parent.children[index : index + 1] if parent else []
            return next((body for body in bodies if body.kind == "block"), None)
        line = self._alignment.kept.get(old.lines.start)
        best, best_score = None, 0.0
        for owner, new in self._statements:
            kept = new.lines.start == line and new.head[0] == old.head[0]
            if new.kind != old.kind or not (kept or new.lines.start in self._alignment.added):
                continue
            likeness = 1.0 if kept else _likeness(old, new)
            if likeness >= (_ALIKE if owner is home else _ALIKE_ELSEWHERE):
                score = likeness + kept / 4 + (owner is home) / 2 + _context_likeness(old, new) / 2
                if score > best_score:
                    best, best_score = new, score
        return best

    def _renamed(self, point: Point, place: Place) -> list[str] | None:
        """The point's lines, with the names that its variables have at the place."""
        text = "".join(point.lines)
        plain = Place(point.gap, point.function, _surroundings(point)[0])
        lost = (_visible(plain) - _visible(place)) & set(_variables(csource.words(text)))
        substitutes = {name: self._substitute(name, point, place) for name in lost}
        if not all(substitutes.values()):
            return None
        pattern = r'"(?:\\.|[^"\\])*"|(?:->|\.)\s*\w+|\w+'
        return [
            re.sub(pattern, lambda m: substitutes.get(m[0], m[0]), line) for line in point.lines
        ]

    def _substitute(self, name: str, point: Point, place: Place) -> str:
        """What the statements that had this variable have in its stead."""
        pairs = []
        if place.function is self._namesake(point.function):
            pairs.append((point.function.header, place.function.header))
        for old in point.function.body.walk():
            new = self._match(old, point.function) if name in old.head else None
            if new and new.lines.start in place.function.lines:
                pairs.append((old.head, new.head))
        votes: Counter[tuple[str, ...]] = Counter()
        for old_words, new_words in pairs:
            for _, a, b, c, d in SequenceMatcher(None, old_words, new_words).get_opcodes():
                if old_words[a:b] == [name] and 0 < d - c <= _LONGEST_SUBSTITUTE:
                    votes[tuple(new_words[c:d])] += 1
        for found, _ in votes.most_common():
            names = set(_variables(found))
            if names and names <= _visible(place):
                return found[0] if len(found) == 1 else f"({' '.join(found)})"
        return ""


def _block_at(function: Definition, gap: int) -> Statement:
    blocks = [s for s in function.body.walk() if s.kind == "block"]
    return next((b for b in blocks[::-1] if b.lines.start < gap < b.lines.stop), function.body)


def _surroundings(point: Point) -> tuple[Statement, Statement | None, Statement | None]:
    """In the plain source: the statement around the point, and its neighbours in that."""
    if point.braced:
        for body in point.function.body.walk():
            edge = body.lines.start if point.precedes else body.lines.stop
            if (
                edge == point.gap
                and body.parent
                and body.parent.kind != "block"
                and not body.children
            ):
                return (body.parent, None, body) if point.precedes else (body.parent, body, None)
    block = _block_at(point.function, point.gap)
    earlier = [child for child in block.children if child.lines.start < point.gap]
    later = block.children[len(earlier) :]
    return block, earlier[-1] if earlier else None, later[0] if later else None


def _variables(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if csource.is_name(word) and before not in (".", "->"):
            yield word


def _visible(place: Place) -> set[str]:
    """The parameters and local variables that are in scope."""
    names = set(place.function.parameters)
    for outer in place.within.ancestors():
        earlier = [c for c in outer.children if c.lines.stop <= place.gap and c.kind == "simple"]
        names = names.union(outer.declares(), *(child.declares() for child in earlier))
    return names


def _ratio(old: Sequence[str], new: Sequence[str]) -> float:
    """Punctuation is left out, or every two calls would be alike."""
    old, new = ([w for w in words[:_COMPARED_TOKENS] if w not in "(),;{}"] for words in (old, new))
    if old == new or set(old).isdisjoint(new):
        return float(old == new)
    return SequenceMatcher(None, old, new, autojunk=False).ratio()


def _likeness(old: Statement, new: Statement) -> float:
    whole = _ratio(*([token.text for token in s.tokens[:_COMPARED_TOKENS]] for s in (old, new)))
    if old.kind != "simple":
        return max(whole, _ratio(old.head, new.head) if len(old.head) > 1 else 0)
    calls = [s.head[0] if s.head[1:2] == ["("] else None for s in (old, new)]
    if calls[0] and calls[1]:
        return (2 + whole) / 3 if calls[0] == calls[1] else whole - 0.1
    return whole


def _context_likeness(old: Statement, new: Statement) -> float:
    def neighbour(statement: Statement, step: int) -> list[str]:
        if not statement.parent:
            return []
        index = statement.parent.children.index(statement) + step
        inside = 0 <= index < len(statement.parent.children)
        return statement.parent.children[index].head if inside else ["edge"]

    return sum(_ratio(neighbour(old, step), neighbour(new, step)) for step in (-1, 1)) / 2
