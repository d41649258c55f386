"""Follows the paths through a function, to see where a statement leads and what can be skipped."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pgspec.csource import Definition, Statement


@dataclass
class _Frame:
    """Whether something is pending at a function's returns, gotos, and the innermost loop."""

    name: str
    returned: bool = False
    jumped: bool = False
    entered: bool = False
    left: bool = False


@dataclass
class Flow:
    """Something is pending from each of `starts`, or from the entry, until one of `stops`.

    `stopped` are the stops that it comes to. `missed` counts the `targets` that it comes to without
    one; if there are no targets, then the ways out of the function.
    """

    helpers: Mapping[str, Definition]
    starts: Collection[Statement]
    stops: Collection[Statement]
    targets: Collection[Statement] = ()
    stopped: set[Statement] = field(default_factory=set)
    missed: int = 0

    def through(self, function: Definition) -> "Flow":
        frames = [_Frame(function.names[0])]
        is_pending = self._after(function.body, not self.starts, frames)
        self.missed += is_pending and not self.targets
        return self

    def _after(self, statement: Statement, pending: bool, frames: list[_Frame]) -> bool:
        """Whether it may be pending once a statement is over."""
        frame = frames[-1]
        if statement.kind == "label":
            pending |= frame.entered if statement.head[0] in ("case", "default") else frame.jumped
        if pending and statement in self.stops:
            self.stopped.add(statement)
            pending = False
        self.missed += pending and statement in self.targets
        pending |= statement in self.starts
        for word, following in zip(statement.head, statement.head[1:], strict=False):
            if following == "(" and word in self.helpers and all(f.name != word for f in frames):
                inner = _Frame(word)
                pending = self._after(self.helpers[word].body, pending, [*frames, inner])
                pending |= inner.returned
        if statement.kind == "if":
            branches = [self._after(child, pending, frames) for child in statement.children]
            return any(branches) or (pending and len(branches) < 2)
        if statement.kind == "loop":
            outer = frame.entered, frame.left
            frame.entered, frame.left = pending, False
            ends = [self._after(child, pending, frames) for child in statement.children]
            pending = any(ends) or frame.left or (pending and not _always_enters(statement))
            frame.entered, frame.left = outer
            return pending
        for child in statement.children:
            pending = self._after(child, pending, frames)
        return self._after_jump(statement.head[0], pending, frames)

    def _after_jump(self, word: str, pending: bool, frames: list[_Frame]) -> bool:
        frame = frames[-1]
        if word == "return":
            frame.returned |= pending
            self.missed += pending and len(frames) == 1 and not self.targets
        elif word == "goto":
            frame.jumped |= pending
        elif word in ("break", "continue"):
            frame.left |= pending
        else:
            return pending
        return False


def jumps_out_of(statement: Statement) -> int:
    """The jumps in a statement by which its end is never reached."""
    count = 0
    for inner in statement.walk():
        if inner.head[0] in ("break", "continue"):
            loop = next((outer for outer in inner.ancestors() if outer.kind == "loop"), None)
            count += loop is None or statement not in loop.ancestors()
        else:
            count += inner.head[0] in ("return", "goto")
    return count


def _always_enters(loop: Statement) -> bool:
    return loop.head in (["do"], ["for", "(", ";", ";", ")"], ["while", "(", "true", ")"])
