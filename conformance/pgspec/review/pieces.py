"""A patch as it was found among the user's files, before any is chosen."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pgspec.review import labels
from pgspec.review.labels import Label

_MOST_NAMES = 6


@dataclass(frozen=True)
class Mail:
    """A message's headers. `position` tells it from the others of the same input."""

    subject: str
    sender: str
    date: str
    message_id: str
    sent: float
    position: int


@dataclass(frozen=True, eq=False)
class Piece:
    """A text that has a diff, an empty commit, or a patch that a `problem` makes unreadable.

    It is `inline` if it is the body of its `mail`, and the commit `number` of a file with several.
    `within` are the folders and archives around it, with "" for a mail and for the input itself.
    """

    name: str
    origin: str
    text: str = ""
    subject: str = ""
    mail: Mail | None = None
    inline: bool = False
    number: int = 0
    within: tuple[str, ...] = ()
    problem: str = ""
    replaces: "Piece | None" = None

    @property
    def numbered_name(self) -> str:
        return f"{self.name}#{self.number}" if self.number else self.name

    @property
    def where(self) -> str:
        """The piece and its input, for a message."""
        if self.inline:
            return f"the text of a mail in {self.origin}"
        if self.origin.endswith(self.name):
            return self.origin.removesuffix(self.name) + self.numbered_name
        return f"{self.numbered_name} in {self.origin}"

    @cached_property
    def label(self) -> Label:
        label = labels.of_subject(self.subject)
        if not self.inline:
            named = labels.of_file(self.name, self.within, self.subject)
            if self.number:
                version, place = label.version or named.version, label.place or named.place
                label = replace(label, version=version, place=place, branch=named.branch)
            else:
                label = replace(
                    named, is_cover=named.is_cover or (label.is_cover and not self.text)
                )
        if self.replaces:
            return replace(
                label, place=self.replaces.label.place, length=self.replaces.label.length
            )
        return label

    @cached_property
    def changes(self) -> frozenset[str]:
        """The lines that it adds and removes, by which to know it under another name."""
        lines = re.findall(r"(?m)^(?!--- |\+\+\+ )[-+!].*", self.text)
        return frozenset("".join(line.split()) for line in lines if re.search(r"[A-Za-z]", line))

    @cached_property
    def files(self) -> frozenset[str]:
        """The base names of the files that it changes."""
        paths = re.findall(r"(?m)^(?:---|\+\+\+) (\S+)", self.text)
        return frozenset(path.rpartition("/")[2] for path in paths) - {"null"}


def missing(series: Sequence[Piece]) -> list[int]:
    """The parts that the numbers in the names and subjects call for, and that are not there."""
    found = [piece.label for piece in series]
    places = {label.place for label in found}
    holes = set(range(1, max(places, default=0))) - places
    # Each length is that of another series, whose parts cannot stand in.
    for length in {label.length for label in found}:
        own = {label.place for label in found if label.length in (0, length)}
        holes |= set(range(1, length + 1)) - own
    return sorted(holes)


def in_order(series: Iterable[Piece]) -> list[Piece]:
    """By number if no two have the same and each has one, and otherwise as they are."""
    pieces = list(series)
    if len({piece.label.place for piece in pieces} - {0}) == len(pieces):
        return sorted(pieces, key=lambda piece: piece.label.place)
    return pieces


def names(pieces: Iterable[Piece]) -> str:
    """Some of their names, for a message."""
    return listed("a diff in a mail's text" if p.inline else p.numbered_name for p in pieces)


def listed(items: Iterable[object]) -> str:
    """The first few, and how many more there are."""
    unique = list(dict.fromkeys(map(str, items)))
    more = len(unique) - _MOST_NAMES
    return ", ".join(unique[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
