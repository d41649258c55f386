"""Plays new and varied histories side by side, and counts what they reach."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from random import Random

from pgspec import jobs, progress
from pgspec.explore import drawing, tour, trial
from pgspec.explore.corpus import Corpus
from pgspec.explore.history import History
from pgspec.explore.staging import Staging
from pgspec.explore.subject import UNPLAYED, Subject, Tried
from pgspec.explore.tally import Tally
from pgspec.explore.target import Target
from pgspec.explore.visits import Visits
from pgspec.server import Abilities
from pgspec.verdicts.explored import Exploration, Lead
from pgspec.words import counted

# A history waits for much of its time.
HISTORIES_FOR_EACH_CORE = 3

# The shares of histories that are staged round a visit, and that are varied. The others are new.
_SHARES, _SHARES_IF_AIMED = (0.2, 0.3), (0.75, 0.1)
# A search that has no aim draws new histories until it has so many to choose from.
_ENOUGH = 10
# The share of the tour, while it lasts, once a changed line has been reached.
_TOURING = 0.4


class Search:
    """The seed and the shard decide the new histories. Those that are varied depend on timing too.

    The histories in `first` are played before any is drawn.
    """

    def __init__(
        self,
        subject: Subject,
        target: Target,
        seed: int,
        shard: jobs.Shard | None = None,
        first: Sequence[History] = (),
    ) -> None:
        self.subject, self.target, self.seed = subject, target, seed
        self.corpus, self._visits = Corpus(target), Visits(target)
        self.tally = Tally()
        self._shard, self._first = shard or jobs.Shard(), first

    def run(
        self, budget: float, width: int, weigh: Callable[[Tried], Lead | None] = lambda _tried: None
    ) -> Generator[tuple[Tried, Lead | None], None, None]:
        """Each history as it ends, until the tally has `budget` seconds. At least one is played.

        It comes with what `weigh` made of it, which is called beside the other histories. The time
        that the caller takes over a history does not count, and no other is begun in it.
        """
        tally = self.tally
        with (
            trial.abilities(self.subject.install.bindir) as has,
            progress.task("Exploring") as task,
        ):
            since, rng = time.monotonic(), Random(self.seed)
            staging = Staging(has)
            touring = self._shard.of(tour.histories(rng, has))[tally.drawn :]

            def upcoming() -> Iterator[tuple[History, list[int]]]:
                while not tally.drawn or tally.seconds + time.monotonic() - since < budget:
                    yield self._next(has, staging, touring), self._visits.to_watch(rng)

            def play(planned: tuple[History, list[int]]) -> tuple[Tried, Lead | None]:
                tried = self.subject.play(planned[0], watched=planned[1])
                return tried, weigh(tried)

            with closing(jobs.as_they_end(play, upcoming(), width)) as results:
                for tried, lead in results:
                    tally.seconds += time.monotonic() - since
                    if tried.played is not UNPLAYED:
                        self._count(tried, lead)
                    task.update(self._progress(budget))
                    yield tried, lead
                    since = time.monotonic()

    def result(self) -> Exploration:
        """What has been done, with no leads yet."""
        tally = self.tally
        return Exploration(
            seed=self.seed,
            seconds=round(tally.seconds, 1),
            histories=tally.histories,
            inconclusive=tally.inconclusive,
            is_aimed=self.target.is_aimed,
            lines=len(self.target.lines),
            reached=self.target.reached(self.corpus.seen),
            histories_there=tally.histories_there,
            struck=tally.struck,
            struck_there=tally.struck_there,
            events=tally.events,
            unjudged=tally.unjudged,
            replayed=sorted(tally.replayed),
        )

    def _next(self, has: Abilities, staging: Staging, touring: list[History]) -> History:
        position, corpus = self.tally.drawn, self.corpus
        self.tally.drawn += 1
        if position < len(self._first):
            return self._first[position]
        rng = Random(f"{self.seed} {position * self._shard.count + self._shard.number}")
        if self.target.tools and (not self.target.is_aimed or rng.random() < 0.5):
            return drawing.drawn(rng, has, rng.choice(self.target.tools))
        is_there = self.target.is_aimed and self.tally.histories_there > 0
        if touring and (not is_there or rng.random() < _TOURING):
            return touring.pop(0)
        staged, varied = _SHARES_IF_AIMED if is_there else _SHARES
        draw = rng.random() if is_there or len(corpus.entries) >= _ENOUGH else 1
        if draw < staged and self._visits:
            visit = self._visits.choose(rng)
            return staging.staged(visit, self._visits.aims(visit), rng)
        if draw < staged + varied and corpus.entries:
            return drawing.varied(corpus.choose(rng), rng, has)
        return drawing.drawn(rng, has)

    def _count(self, tried: Tried, lead: Lead | None) -> None:
        self.corpus.add(tried)
        self._visits.add(tried.visits)
        on_base = lead.signature if lead and lead.exit_code == 0 else ""
        self.tally.add(tried.played, is_there=self.target.is_there(tried.blocks), on_base=on_base)

    def _progress(self, budget: float) -> str:
        tally, lines = self.tally, len(self.target.lines)
        told = f"{counted(tally.histories, 'histor{y}')} in {tally.seconds:.0f} of {budget:.0f} s"
        reached = self.target.reached(self.corpus.seen)
        return told + (f", {reached:,} of {lines:,} lines" if lines else "")
