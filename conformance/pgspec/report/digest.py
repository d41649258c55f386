"""What a report says, whatever the verdict and whatever the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pgspec.review.verdict import Thread
from pgspec.verdicts import Counterexample, TraceVerdict

Status = Literal["failed", "error", "skipped", "passed"]


@dataclass(frozen=True)
class Attachment:
    """A file that the reader needs. A mail takes a copy of it along, gzipped if `packed`."""

    path: Path
    about: str
    packed: bool = False


@dataclass(frozen=True)
class Items:
    """A list with bullets, or with numbers."""

    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Output:
    """What a program printed."""

    text: str


@dataclass(frozen=True)
class Command:
    """A shell command, not yet quoted."""

    words: Sequence[str | Attachment]


Block = str | Items | Output | Command


@dataclass(frozen=True)
class Section:
    """Paragraphs and other blocks under a title."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, kw_only=True)
class Case:
    """One result.

    `finding` has sentences, the weightiest first. `counted_as` is what a summary counts it as,
    with "{s}" for the plural. `limits` say what a check of this kind cannot see.
    """

    group: str
    name: str
    status: Status
    headline: str
    counted_as: str
    finding: Sequence[str] = ()
    output: str = ""
    evidence: Counterexample | TraceVerdict | None = None
    reproducer: Sequence[Block] = ()
    advice: Sequence[str] = ()
    base: Sequence[str] = ()
    bounds: Sequence[str] = ()
    limits: Sequence[Section] = ()
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Digest:
    """A whole report. `cases` begin with the worst, and `finding` opens the mail."""

    subject: str
    status: Status
    finding: Sequence[str]
    cases: Sequence[Case]
    sections: Sequence[Section]
    signature: str
    thread: Thread | None = None


def status_of(exit_code: int) -> Status:
    """Failures are violations; what could not be decided is an error."""
    return "passed" if exit_code == 0 else "failed" if exit_code == 1 else "error"
