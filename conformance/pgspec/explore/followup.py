"""From a history that has failed to a short one, a TAP test, and whose fault it is."""

import re
import shlex
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from msgspec import structs

from pgspec import jobs, owned, progress
from pgspec.build.full import Install
from pgspec.errors import NoVerdict
from pgspec.explore import counting, saved
from pgspec.explore.history import History
from pgspec.explore.subject import Subject, Tried, has_places
from pgspec.explore.trial import Failure
from pgspec.generate import perl, settings, tap
from pgspec.generate.faults import hooks
from pgspec.generate.shrink import shrink
from pgspec.generate.steps import Script
from pgspec.pgtests import findings
from pgspec.source.overlay import Tree
from pgspec.verdicts.explored import Lead
from pgspec.verdicts.generated import Reproducer
from pgspec.words import labelled

# A race of the base's shows on either side by chance. Whatever its odds, it repeats so often with
# the patches, and never without, less than once in 200 times. For that, the base must pass more
# often if the patches have passed at all, which also shows most of its rarer races to be its own.
TRIES, REPEATS_TO_BLAME, _MORE_ON_BASE = 6, 3, 18
_FINDING_SECONDS = 60

_INSTALL = "With make, set EXTRA_INSTALL='contrib src/test/modules/xid_wraparound'."


@dataclass(frozen=True)
class Base:
    """What the patches were applied to, and the files that they have `changed`.

    It is `measured` only if a history needs that.
    """

    subject: Subject
    measured: Callable[[], Install]
    changed: Collection[str] = ()
    _building: AbstractContextManager[object] = field(default_factory=threading.Lock)

    def for_history(self, history: History, written_for: Install) -> Subject:
        if not has_places(history):
            return self.subject
        with self._building:
            return replace(self.subject, install=self.measured(), written_for=written_for)


@dataclass(frozen=True)
class FollowUp:
    """Writes under `out`. `tree` is the source as its user has it, with no trace points.

    `build` has the options by which the user chose the subject.
    """

    subject: Subject
    out: Path
    width: int
    tree: Tree | None = None
    base: Base | None = None
    build: Mapping[str, str] = field(default_factory=dict)
    _one_at_a_time: AbstractContextManager[object] = field(default_factory=threading.Lock)

    def weighed(self, history: History, failure: Failure, also: Sequence[str] = ()) -> Lead:
        """Whether a failure repeats, and whether the base has it. Exit code 1 is for a sure one.

        `also` has the signatures of the same run's other failures. On either side any failure
        counts, since one fault can show in several ways. Threads may call this beside a search.
        """
        if self.base:
            history = self._without_places(history, failure)
            # Most failures are the base's, and show there at once.
            if shown := self._failures_on(self.base, history, 1):
                return _of_base(self._lead(failure, also), shown)
        wanted = REPEATS_TO_BLAME if self.base else 1
        title = f"Repeating a history that breaks {failure.name}"
        with self._one_at_a_time, progress.task(title, announce=False):
            runs = self._repeated(history, wanted)
            chiefs = [run.chief for run in runs if run.chief]
            again = [each.signature for run in runs for each in run.played.failures]
            seen = [failure.signature, *also, *again]
            if self.base and len(chiefs) == wanted and failure.signature not in again:
                failure = chiefs[0]  # what repeats is what can be shown
            lead = structs.replace(self._lead(failure, seen), repeats=len(chiefs), tries=len(runs))
            if not self.base:
                return lead if lead.is_lone_hang else structs.replace(lead, exit_code=1)
            shown = self._failures_on(self.base, history, TRIES - 1)
            if shown == [] and lead.repeats < lead.tries:
                shown = self._failures_on(self.base, history, _MORE_ON_BASE)
            if shown == [] and lead.repeats == wanted:
                failing = next(run for run in runs if run.failure(lead.signature))
                if trap := self._recounted(self.base, failing, lead.signature):
                    return structs.replace(lead, on_base="passes", trap_on_base=trap)
                if counting.traps(history) and self.subject.called_off.is_set():
                    shown = None
        if shown is None:
            return structs.replace(lead, called_off=self.subject.called_off.is_set())
        if shown:
            return _of_base(lead, shown)
        code = 1 if lead.repeats == wanted else lead.exit_code
        return structs.replace(lead, on_base="passes", exit_code=code)

    def written_up(self, lead: Lead, history: History, seconds: float) -> tuple[Lead, History]:
        """With its file for --replay. One that repeats is shrunk for so long, and gets a test."""
        name = re.sub(r"\W+", "_", lead.name, flags=re.ASCII)
        lead, short, result = self._traced_to_a_finding(lead), history, None
        if seconds and lead.repeats:
            with progress.task(f"Shrinking a history that breaks {lead.name}") as task:
                short = self._shrunk(history, lead.signature, time.monotonic() + seconds, task)
        if lead.exit_code == 1 and self._is_base_alike(short, lead.signature):
            lead = structs.replace(
                lead, exit_code=NoVerdict.exit_code, on_base="fails", of_base=[lead.signature]
            )
        self.out.mkdir(parents=True, exist_ok=True)
        path = owned.free_name(self.out / f"{name}.history", "history")
        needs = [f"Replay it with {shlex.quote(each)}" for each in lead.options(for_others=True)]
        owned.write(path, saved.text(short, [lead.signature, *needs]), "history")
        lead = structs.replace(lead, history=str(path))
        again = (self.subject.play(short, self.out / path.stem) for _ in range(TRIES))
        # That keeps the trace and the logs, which a reader needs most where the blame is open.
        for tried in again if lead.exit_code == 1 or (lead.exit_code and lead.repeats) else ():
            if failure := tried.failure(lead.signature):
                lead = structs.replace(lead, message=failure.message, validation=failure.verdict)
                if seconds and not failure.verdict:
                    result = self._first_test(tried, failure, history, path.with_suffix(".pl"))
                break
        result = result or Reproducer(steps=saved.in_words(short), validation=lead.validation)
        return structs.replace(lead, reproducer=result), short

    def _traced_to_a_finding(self, lead: Lead) -> Lead:
        """A race of the base's may show just once, while a finding's test can force it there."""
        if self.base and lead.on_base == "passes" and lead.exit_code and lead.is_lone:
            install, changed = self.base.subject.install, self.base.changed
            with suppress(NoVerdict):  # for want of Perl's modules, which leaves the lead open
                if name := findings.behind(lead.message, install, changed, _FINDING_SECONDS):
                    return structs.replace(
                        lead, finding=name, of_base=[lead.signature], exit_code=0
                    )
        return lead

    def _is_base_alike(self, short: History, signature: str) -> bool:
        """A line has no exact match in the base, which may have passed the long history by that."""
        shown = self._failures_on(self.base, short, 2) if self.base and has_places(short) else None
        return signature in (shown or ())

    def _lead(self, failure: Failure, seen: Sequence[str]) -> Lead:
        return Lead(
            name=failure.name,
            signature=failure.signature,
            message=failure.message,
            exit_code=NoVerdict.exit_code,
            also=sorted(set(seen) - {failure.signature}),
            settings=dict(self.subject.imposed),
            build=dict(self.build),
        )

    def _repeated(self, history: History, wanted: int) -> list[Tried]:
        """Runs until so many have failed, or no longer can within `TRIES`."""
        runs: list[Tried] = []
        while 0 < (lacking := wanted - sum(bool(r.chief) for r in runs)) <= TRIES - len(runs):
            runs += jobs.side_by_side(self.subject.play, [history] * lacking, self.width)
        return runs

    def _without_places(self, history: History, failure: Failure) -> History:
        """If the failure needs no trap at a line, that spares the build of a measured base."""
        plain = History(tuple(move for move in history.moves if not move.arguments.get("file")))
        is_enough = plain != history and self.subject.play(plain).failure(failure.signature)
        return plain if is_enough else history

    def _recounted(self, base: Base, failing: Tried, signature: str) -> str:
        """A trap with which the base fails alike, in place of one that the failure needs."""
        for at in counting.traps(failing.history):
            plays = (self.subject.play(counting.without(failing.history, at)) for _ in range(2))
            failing = next((tried for tried in plays if tried.failure(signature)), failing)
        others = counting.recounted(failing.history, failing.played.struck_files)
        subject = base.for_history(failing.history, self.subject.install)
        runs = list(jobs.side_by_side(subject.play, list(others), self.width))
        return next((str(others[tried.history]) for tried in runs if tried.failure(signature)), "")

    def _failures_on(self, base: Base, history: History, times: int) -> list[str] | None:
        """Their signatures, or None if the base cannot play the history to its end."""
        if self.subject.called_off.is_set():  # or else a measured base might be built for nothing
            return None
        subject = base.for_history(history, self.subject.install)
        runs = [t.played for t in jobs.side_by_side(subject.play, [history] * times, self.width)]
        shown = sorted({failure.signature for played in runs for failure in played.failures})
        return None if not shown and any(played.inconclusive for played in runs) else shown

    def _shrunk(
        self, history: History, signature: str, deadline: float, task: progress.Task
    ) -> History:
        def first_to_fail(candidates: Sequence[History]) -> History | None:
            waiting = iter(candidates)
            while time.monotonic() < deadline and (batch := list(islice(waiting, self.width))):
                runs = list(jobs.side_by_side(self.subject.play, batch, self.width))
                if failing := next((t.history for t in runs if t.failure(signature)), None):
                    task.update(f"{len(failing.moves)} of {len(history.moves)} moves are left")
                    return failing
            return None

        return shrink(history, lambda candidate: bool(candidate.moves), first_to_fail)

    def _first_test(self, short: Tried, failure: Failure, whole: History, path: Path) -> Reproducer:
        """A test's cluster differs a little from ours, and the shortest failure may hang on that.

        So the one check is followed by all of them, and then by the history as it was found.
        """
        script = short.played.script
        check = failure.check.name if failure.check else failure.name
        candidates = [(short.history, script.only(check)), (short.history, script)]
        if whole != short.history:
            candidates.append((whole, self.subject.play(whole).played.script))
        results = []
        for history, steps in candidates:
            results.append(self._tested(history, steps, failure, path))
            if results[-1].test:
                return results[-1]
        return structs.replace(results[-1], steps=results[0].steps)

    def _tested(
        self, history: History, script: Script, failure: Failure, wanted: Path
    ) -> Reproducer:
        """A test is offered only once it has been seen to fail, and to pass on any base."""
        install, steps = self.subject.install, saved.in_words(history)
        heading = [f"Tests the oracle {failure.name}, after these moves:", *steps, _INSTALL]
        text = perl.tap_test(settings.imposed(script, self.subject.imposed), heading)
        path = owned.free_name(wanted, "test")
        draft = owned.free_name(path.with_name(f"unconfirmed_{path.name}"), "test")
        owned.write(draft, text, "test")
        with_patch, output = tap.outcome(draft, install)
        result = Reproducer(steps=steps, with_patch=with_patch, check=failure.name)
        if self.base and with_patch == "fails":
            base = self.base.for_history(history, install).install
            result = structs.replace(result, without_patch=tap.outcome(draft, base, install)[0])
        if with_patch != "fails" or (self.base and result.without_patch != "passes"):
            note = f"These steps went wrong, but their test, {draft}, does not confirm it."
            return structs.replace(result, note=note)
        owned.write(path, hooks.with_patch(text, install, self.tree) if self.tree else text, "test")
        owned.remove(draft, "test")
        notes = [labelled("What goes wrong", failure.signature)]
        if has_places(history):
            notes.append("The test stops a process at a line, so first apply it with patch -p1.")
        return structs.replace(
            result,
            test=str(path),
            output=output.replace(draft.name, path.name),
            note=" ".join(notes),
        )


def _of_base(lead: Lead, shown: list[str]) -> Lead:
    return structs.replace(lead, on_base="fails", of_base=shown, exit_code=0)
