"""Finds a line of one build's source in another version of it, for the traps that lie there."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from pgspec import csource
from pgspec.build import blocks
from pgspec.build.full import Install
from pgspec.source import diffs

# A probe between directives has a line to itself, which bears the number of the line before.
_OWN_LINE = re.compile(r"\n#line (\d+)\n.*\n#line (\d+)")


def entries(file: str, line: int, built: Install, other: Install) -> list[blocks.Entry]:
    """Where a line of one install begins in another's program, at all of its counterparts."""
    known = blocks.Blocks.of(other.bindir)
    lines = corresponding(file, line, built, other)
    return list(dict.fromkeys(entry for at in lines for entry in known.entries(file, at)))


def corresponding(file: str, line: int, built: Install, other: Install) -> list[int]:
    """Where a line of one install's source is in another's. It counts from 1."""
    return counterparts(line, source_of(built, file), source_of(other, file))


def source_of(install: Install, file: str) -> str:
    """A file with its lines where the compiler has counted them, or nothing if there is none."""
    path = install.source / file
    return as_numbered(diffs.decode(path.read_bytes())) if path.is_file() else ""


def as_numbered(text: str) -> str:
    """The text without our #line directives, and the lines that they keep out of the count."""
    text = _OWN_LINE.sub(lambda m: "" if int(m[2]) == int(m[1]) + 1 else m[0], text)
    lines: list[str] = []
    for line in diffs.split(text):
        if directive := re.fullmatch(r"#line (\d+)\s*", line):
            del lines[int(directive[1]) - 1 :]
        else:
            lines.append(line)
    return "".join(lines)


@lru_cache(maxsize=32)
def counterparts(line: int, old: str, new: str) -> list[int]:
    """As `moved`, but a helper that `new` lacks has a place for each call of it.

    That is the caller's nearest line with the same text, or else the place of the call.
    """
    at, text = moved(line, old, new), _text_at(line, old)
    if _text_at(at, new) == text:
        return [at]
    theirs, lines, found = csource.functions(new), diffs.split(new), []
    known = {function.names[0] for function in theirs}
    for call in _calls_leading_to(line, csource.functions(old), known):
        place = moved(call, old, new)
        home = csource.enclosing(theirs, place - 1) if call != line else None
        same = (n + 1 for n in (home.lines if home else ()) if lines[n].strip() == text)
        found.append(min(((abs(n - place), n) for n in same), default=(0, place))[1])
    return sorted(set(found)) or [at]


def _calls_leading_to(
    line: int, functions: Sequence[csource.Definition], known: Collection[str]
) -> Iterator[int]:
    """The lines of `known` functions from which this one is reached. It may be one itself."""
    helper = csource.enclosing(functions, line - 1)
    if not helper or helper.names[0] in known:
        yield line
        return
    others = [function for function in functions if function is not helper]
    for token in (t for each in others for t in each.tokens if t.text == helper.names[0]):
        yield from _calls_leading_to(token.line + 1, others, known)


def _text_at(line: int, text: str) -> str:
    return "".join(diffs.split(text)[line - 1 : line]).strip()


def moved(line: int, old: str, new: str) -> int:
    """Where a line is in another version of a text. If it is gone, where its hunk begins."""
    if old == new:
        return line
    matcher = SequenceMatcher(None, diffs.split(old), diffs.split(new), autojunk=False)
    for tag, start, stop, new_start, _ in matcher.get_opcodes():
        if start < line <= stop:
            return new_start + (line - start if tag == "equal" else 1)
    return len(diffs.split(new))
