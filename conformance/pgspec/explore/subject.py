"""A build that is being explored, and what one history reaches in it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from pgspec.build import marks, places
from pgspec.build.blocks import Blocks
from pgspec.build.full import Install
from pgspec.build.passes import Counts, Passes
from pgspec.explore import trial
from pgspec.explore.cluster import settings
from pgspec.explore.history import History, Value
from pgspec.explore.trial import Failure, Played
from pgspec.explore.visits import Visit
from pgspec.generate.steps import Note, Script
from pgspec.server import Lab
from pgspec.toolchain import scratch
from pgspec.trace.validate import Validator

UNPLAYED = Played(Script((), "", ()), inconclusive=trial.CUT_SHORT)


@dataclass(frozen=True)
class Tried:
    """A history that was played, the `blocks` of code that it ran, and its `visits` to some."""

    history: History
    played: Played
    blocks: frozenset[int]
    visits: Sequence[Visit] = ()

    @property
    def chief(self) -> Failure | None:
        """The failure that it counts for. Damage that a test can show goes before a rejection."""
        return min(self.played.failures, key=lambda f: f.verdict is not None, default=None)

    def failure(self, signature: str) -> Failure | None:
        return next((f for f in self.played.failures if f.signature == signature), None)


@dataclass(frozen=True)
class Subject:
    """With no `validator`, nothing is traced. Every server starts with the `imposed` settings.

    Once it is `called_off`, histories end at once and are inconclusive. Those under way keep the
    wrong answers and the crash that they have had. Their lines count in the build that they are
    `written_for`, or else in this one.
    """

    install: Install
    validator: Validator | None
    imposed: Mapping[str, str] = field(default_factory=dict)
    blind: Collection[str] = ()
    patience: float = trial.PATIENCE_SECONDS
    lists_records: bool = False
    written_for: Install | None = None
    called_off: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def blocks(self) -> Blocks:
        """There are none unless the build is measured."""
        return Blocks.of(self.install.bindir)

    def play(
        self, history: History, out: Path | None = None, watched: Collection[int] = ()
    ) -> Tried:
        """Its traces, and its logs if it ends early, are kept only if there is a folder `out`.

        The visits are those to the `watched` blocks.
        """
        if self.called_off.is_set():
            return Tried(history, UNPLAYED, frozenset())
        reached: set[int] = set()
        visits: list[Visit] = []

        @contextmanager
        def watch(lab: Lab) -> Iterator[Callable[[Note], None]]:
            lab.called_off = self.called_off
            if self.written_for:
                lab.entries = partial(places.entries, built=self.written_for, other=self.install)
            counts, servers = Counts(lab.folder, watched), {}
            lab.programs.variables |= marks.variables(lab.folder) | counts.variables

            def on_note(note: Note) -> None:
                if note.move:
                    counts.begin(note.move)
                    servers[note.move] = [lab.nodes[name].port for name in note.servers]

            try:
                yield on_note
            finally:
                reached.update(marks.read(lab.folder))
                counted = [each for each in counts.close() if each.block in watched]
                visits.extend(_visits(history, counted, servers))

        with nullcontext(out) if out else scratch.folder("history") as folder:
            played = trial.played(
                history,
                self.install.bindir,
                self.validator,
                folder,
                imposed=self.imposed,
                blind=self.blind,
                patience=self.patience,
                watch=watch,
                records=self.lists_records,
            )
        return Tried(history, played, frozenset(reached), visits)


def _visits(
    history: History, counted: Iterable[Passes], ports: Mapping[int, list[int]]
) -> list[Visit]:
    """`ports` are those of the servers that each move found. Settings are not counted as moves."""
    positions = [at for at, move in enumerate(history.moves) if move.kind != settings.setup.kind]
    # What a held process does once it goes on is not the doing of the moves in between.
    spans = [(n, history.moves[at].arguments.get("span", 0)) for n, at in enumerate(positions, 1)]
    between = {n + 2 + step for n, span in spans for step in range(int(span))}
    found: dict[tuple[int, Value, str], dict[int, int]] = defaultdict(dict)
    for block, move, port, process, times in counted:
        if move not in between and (known := ports.get(move)):
            node: Value = known.index(port) if port in known else "own"
            found[positions[move - 1], node, process][block] = times
    return [Visit(history, *key, passes) for key, passes in found.items()]


def has_places(history: History) -> bool:
    """Whether it stops a process at a line of the source, which takes a measured build."""
    return any(move.arguments.get("file") for move in history.moves)
