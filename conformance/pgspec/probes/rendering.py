"""Writes placed probes into a file: on their anchors' lines, or laid out as pgindent would."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from pgspec.csource import Statement
from pgspec.probes.placing import Misfit, Placement

_TAB = 4
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(if|endif).*", re.MULTILINE)
# The order of what is written at one offset.
_AFTER, _BRACE, _BEFORE = range(3)


@dataclass(frozen=True, order=True)
class Edit:
    """`text` takes the place of `length` characters at `offset`."""

    offset: int
    rank: tuple[int, ...]
    text: str
    length: int = 0


@dataclass(frozen=True)
class _Gap:
    """The room between two tokens. `follows` if the probe belongs to the first of them.

    It `is_bare` if it starts at the end of a directive, whose line no code can share. It
    `is_late` if its first line belongs to a branch, which the probe would make seem to have run.
    """

    start: int
    stop: int
    follows: bool
    depth_of: int
    wraps: Statement | None = None
    is_bare: bool = False
    is_late: bool = False


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for edit in sorted(set(edits)):
        pieces += [text[done : edit.offset], edit.text]
        done = max(done, edit.offset + edit.length)
    return "".join([*pieces, text[done:]])


def line_of(placement: Placement, text: str) -> int:
    """The line, counted from 1, that a probe shares when it is written inline."""
    return text.count("\n", 0, _offset(_gap(placement, text))) + 1


def inline(placements: Sequence[Placement], text: str) -> Iterator[Edit]:
    """No line moves, so events and compilers give the line numbers of the user's own file."""
    for index, placement in enumerate(placements):
        gap, code = _gap(placement, text), " ".join(placement.code.split())
        rank = _AFTER if gap.follows else _BEFORE
        if gap.is_bare:
            code = (
                f"\n#line {line_of(placement, text)}\n{code}\n#line {line_of(placement, text) + 1}"
            )
        yield Edit(
            _offset(gap),
            (rank, -_depth(placement) if gap.follows else 0, placement.point.order, index),
            f" {code}" + " " * gap.is_late if gap.follows else f"{code} ",
        )
        if gap.wraps:
            yield Edit(gap.wraps.tokens[0].start, (_BRACE,), "{ ")
            yield Edit(gap.wraps.tokens[-1].stop, (_AFTER, -_depth(placement), 1 << 30), " }")


def laid_out(placements: Sequence[Placement], text: str) -> Iterator[Edit]:
    """Each probe gets lines of its own, if its neighbours have."""
    gaps: dict[object, list[tuple[_Gap, Placement]]] = defaultdict(list)
    crowded = []
    for placement in placements:
        gap = _gap(placement, text)
        tight = gap.wraps and not _has_own_lines(gap.wraps, text)
        if tight or "\n" not in text[gap.start : gap.stop]:
            crowded.append(placement)
        else:
            gaps[gap.start, gap.wraps].append((gap, placement))
    yield from inline(crowded, text)
    for members in gaps.values():
        members.sort(key=lambda member: (member[1].point.order, not member[0].follows))
        yield from _filled(members, text)


def _offset(gap: _Gap) -> int:
    return gap.start if gap.follows and not gap.is_late else gap.stop


def _depth(placement: Placement) -> int:
    return len(list(placement.statement.ancestors())) + (placement.side in ("first", "last"))


def _gap(placement: Placement, text: str) -> _Gap:
    statement, side = placement.statement, placement.side
    if side in ("first", "last") and statement.kind == "block":
        return _gap_in(statement, side == "first", text)
    tokens = placement.function.definition.tokens
    follows, model, wraps = side in ("after", "last"), statement.tokens[0], None
    index = tokens.index(statement.tokens[-1]) if follows else tokens.index(model) - 1
    if statement.kind == "label":
        model = tokens[index + 1]
    elif statement.parent and statement.parent.kind != "block":
        wraps = statement
    start, stop = tokens[index].stop, tokens[index + 1].start
    is_late = not wraps and _ends_in_branch(statement, text[start:stop])
    return _Gap(start, stop, follows, model.start, wraps, is_late=is_late)


def _ends_in_branch(statement: Statement, following: str) -> bool:
    return bool(statement.children) and statement.tokens[-1].text == ";" and "#" not in following


def _gap_in(block: Statement, is_first: bool, text: str) -> _Gap:
    """After a block's declarations and assertions, or after all of it; and outside any #if."""
    children = block.children
    passed = list(takewhile(lambda s: s.kind == "declaration" or s.head[0] == "Assert", children))
    passed = passed if is_first else children
    start = passed[-1].tokens[-1].stop if passed else block.tokens[0].stop
    depth, is_bare = 0, False
    for directive in _CONDITION.finditer(text, block.tokens[0].start, block.tokens[-1].start):
        if directive.start() > start and not depth:
            break
        depth += 1 if directive[1] == "if" else -1
        if directive.start() > start:
            start, is_bare = directive.end(), True
    if any(child.tokens[0].start < start < child.tokens[-1].stop for child in children):
        raise Misfit("an #if ends in the middle of a statement")
    stop = next(token.start for token in block.tokens if token.start >= start)
    model = children[0].tokens[0] if children else block.tokens[0]
    is_late = not is_bare and bool(passed) and _ends_in_branch(passed[-1], text[start:stop])
    return _Gap(start, stop, True, model.start, is_bare=is_bare, is_late=is_late)


def _has_own_lines(statement: Statement, text: str) -> bool:
    start, stop = statement.tokens[0].start, statement.tokens[-1].stop
    before, after = text[text.rfind("\n", 0, start) + 1 : start], text[stop : text.find("\n", stop)]
    return not before.strip() and re.fullmatch(r"\s*(/\*.*\*/)?\s*", after) is not None


def _filled(members: Sequence[tuple[_Gap, Placement]], text: str) -> Iterator[Edit]:
    """A gap holds the rest of a line, blank lines, and the next statement's comment."""
    gap = members[0][0]
    first, last = text.index("\n", gap.start) + 1, text.rindex("\n", 0, gap.stop) + 1
    between = text[first:last]
    directives = list(re.finditer(r"(?m)^[ \t]*#.*\n", between))
    if directives and not gap.follows:
        first += directives[-1].end()
    blank = len(text[first:last]) - len(text[first:last].lstrip("\n"))
    above = text[text.rfind("\n", 0, first - 1) + 1 : first].strip()
    opens = above.endswith(("{", ":")) or (gap.wraps is not None and not gap.follows)
    closes = text[gap.stop] == "}" or (gap.wraps is not None and gap.follows)

    high = [m for m in members if m[0].follows or m[1].point.joins not in ("below", "both")]
    low = [member for member in members if member not in high]
    if first + blank == last:
        high, low = [*high, *low], []
    lines, is_joined = [], opens
    for member_gap, placement in high:
        joins = placement.point.joins
        lines += [] if is_joined or joins in ("above", "both") else ["\n"]
        lines.append(_block(placement, _indent(text, member_gap.depth_of)))
        is_joined = joins in ("below", "both")
    if lines:
        lines += [] if is_joined or closes else ["\n"]
        rank = _AFTER if gap.wraps and gap.follows else _BEFORE
        yield Edit(first, (rank,), "".join(lines), 0 if gap.wraps else blank)
    if low:
        blocks = [_block(placement, _indent(text, own.depth_of)) for own, placement in low]
        yield Edit(last, (_BEFORE,), "".join(blocks))
    if statement := gap.wraps:
        indent = "\t" * (_indent(text, statement.tokens[0].start) - 1)
        tokens = members[0][1].function.definition.tokens
        opening = text.index("\n", tokens[tokens.index(statement.tokens[0]) - 1].stop) + 1
        yield Edit(opening, (_BRACE,), f"{indent}{{\n")
        closing = text.index("\n", statement.tokens[-1].stop) + 1
        yield Edit(closing, (_BRACE,), f"{indent}}}\n")


def _indent(text: str, offset: int) -> int:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return len(line) - len(line.lstrip("\t"))


def _block(placement: Placement, depth: int) -> str:
    comment = placement.point.comment.strip().splitlines()
    if len(comment) > 1:
        comment = ["/*", *(f" * {line}" for line in comment), " */"]
    elif comment:
        comment = [f"/* {comment[0]} */"]
    lines = []
    for line in [*comment, *placement.code.splitlines()]:
        tabs, spaces = divmod(len(line) - len(line.lstrip()), _TAB)
        lines.append("\t" * (depth + tabs) + " " * spaces + line.lstrip() + "\n")
    return "".join(lines)
