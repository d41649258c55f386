"""Which lines of a file survive in another version of it."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# Lines as common as "}" are matched only within gaps of this many pairs of lines.
_SMALL_GAP = 40_000


class Edit(NamedTuple):
    """The lines `old` became the lines `new`. Either may be empty."""

    old: range
    new: range


class Alignment:
    """`kept` maps each surviving line to its new place."""

    def __init__(self, old: Sequence[str], new: Sequence[str], ignore_space: bool = False) -> None:
        if ignore_space:
            old, new = (["".join(line.split()) for line in lines] for lines in (old, new))
        self.edits = list(_edits(old, new, 0, 0))
        self.kept: dict[int, int] = {}
        done = moved = 0
        for edit in [*self.edits, Edit(range(len(old), len(old)), range(len(new), len(new)))]:
            self.kept |= {line: line + moved for line in range(done, edit.old.start)}
            done, moved = edit.old.stop, edit.new.stop - edit.old.stop

    def gap(self, gap: int) -> int:
        """Where a gap that no edit surrounds has gone. It precedes what was inserted there."""
        earlier = [e for e in self.edits if e.old.start < gap]
        return gap + (earlier[-1].new.stop - earlier[-1].old.stop if earlier else 0)

    def touches(self, lines: range) -> bool:
        """Whether any of these lines changed, or any was inserted between them."""
        return any(e.old.start < lines.stop and lines.start < e.old.stop for e in self.edits)


def _edits(
    old: Sequence[str], new: Sequence[str], old_at: int, new_at: int, coarse: bool = True
) -> Iterator[Edit]:
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=coarse).get_opcodes():
        if tag == "replace" and coarse and (b - a) * (d - c) <= _SMALL_GAP:
            yield from _edits(old[a:b], new[c:d], old_at + a, new_at + c, coarse=False)
        elif tag != "equal":
            yield Edit(range(old_at + a, old_at + b), range(new_at + c, new_at + d))
