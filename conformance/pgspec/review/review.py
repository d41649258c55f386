"""A review from end to end."""

import re
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from msgspec import structs

from pgspec import generate, jobs, manifest, progress
from pgspec.errors import NoVerdict
from pgspec.review import (
    builds,
    changes,
    folder,
    prepare,
    relevance,
    rules,
    runner,
    unchecked,
    unseen,
)
from pgspec.review.changes import Change
from pgspec.review.followup import FollowUp
from pgspec.review.judge import Judge
from pgspec.review.runner import Outcome, Recorded, Runner
from pgspec.review.submission import Submission
from pgspec.review.unpack import printable
from pgspec.review.verdict import Bounds, Review, Touched, Unchecked
from pgspec.scenario import catalog
from pgspec.scenario.catalog import Scenario
from pgspec.trace import stepper
from pgspec.trace.validate import Validator

_MOST_REASONS = 6


@dataclass(frozen=True, kw_only=True)
class Options:
    """As on the command line. `budget` is for all generated scenarios together."""

    out: Path
    series: Sequence[str] = ()
    source: Path | None = None
    specs: Sequence[str] = ()
    settings: Sequence[str] = ()
    written: bool = True
    budget: float
    seed: int
    patience: float
    keep_going: bool = False
    shrink: float
    jobs: int = 1


def review(submission: Submission, options: Options) -> Review:
    """Review the patches. Traces and the reproducer are written under `options.out`."""
    started = time.monotonic()
    known = rules.of_specs()
    for name in options.specs:
        manifest.pick(known, name, "spec with traces")
    settings = builds.setting_lines(options.settings)
    with progress.task("Applying the patches", announce=False):
        precede = {name for spec in known.values() for name in spec.precede}
        prepared = prepare.prepare(submission.patches, options.series, options.source, precede)
        changed = changes.between(prepared.before, prepared.after)
        found = relevance.touched(changed, prepared.after, known)
    touched = {name: found.get(name, []) for name in options.specs} or found
    notes = [*submission.notes, *prepared.notes, *_on_settings(changed, options.settings)]
    if left := [name for name in found if name not in touched]:
        notes.append(f"The patches also touch {', '.join(left)}, which --spec left out.")
    driven = {name: touched[name] for name in touched if generate.has_driver(name)}
    if not options.written and driven and len(driven) < len(touched):
        idle = ", ".join(name for name in touched if name not in driven)
        notes.append(f"The patches also touch {idle}, for which no scenario is generated.")
        touched = driven
    binary = [Unchecked(file=name, why="it is binary, and not applied") for name in prepared.binary]
    result = Review(
        verdict="unchecked",
        exit_code=0,
        patches=prepared.patches,
        thread=submission.thread,
        base=prepared.described,
        specs=[_described(name, reasons) for name, reasons in touched.items()],
        unchecked=unchecked.without_specs(changed) + binary,
        unseen=unseen.find(changed, rules.signs(), {name: known[name] for name in touched}),
        bounds=Bounds(seed=options.seed, budget_seconds=options.budget),
        notes=notes,
    )
    folder.create(options.out)
    if not touched and not unchecked.needs_building(changed):
        folder.clear(options.out)
        return result

    if touched and options.budget and not stepper.can_be_built():
        if not options.written:
            raise NoVerdict("generated scenarios need javac; install a JDK")
        notes.append("There is no javac, so no scenario was generated. A JDK mends that.")
        options = replace(options, budget=0)

    patterns = [pattern for name in touched for pattern in known[name].files]
    measured = unchecked.files_to_measure(changed, prepared.merged, patterns) if touched else []
    progress.note("Notice: a review builds and runs the patches' code, though never as root")
    with builds.built(prepared, measured, settings) as built:
        folder.clear(options.out)
        if not touched:
            return structs.replace(result, notes=[*notes, "The patches build."])
        with Validator() as validator:
            session = _Session(built, options, validator)
            session.run(list(touched))
            reached = built.reached()
            findings = FollowUp(
                patches=submission.patches,
                prepared=prepared,
                built=built,
                scenarios=session.scenarios,
                validator=validator,
                out=options.out,
                shrink=options.shrink,
                seed=options.seed,
            ).findings(session.judge.findings)
    covered = [change for reasons in touched.values() for change, _ in reasons]
    tally = unchecked.tally(changed, covered, prepared.after, prepared.merged, reached)
    runs = session.judge.runs
    blamed, problems = session.judge.has_blamed, session.problems(list(touched))
    return structs.replace(
        result,
        verdict="violation" if blamed else "no-verdict" if problems else "ok",
        exit_code=1 if blamed else NoVerdict.exit_code if problems else 0,
        problem="" if blamed else "\n".join(problems),
        findings=findings,
        unchecked=tally.unchecked + binary,
        runs=runs,
        bounds=structs.replace(
            result.bounds,
            budget_seconds=options.budget,
            written_scenarios=sum(not run.generated for run in runs),
            generated_scenarios=sum(run.generated for run in runs),
            events=sum(run.validation.events for run in runs if run.validation),
            changed_lines=tally.changed,
            reached_lines=tally.reached,
            seconds=round(time.monotonic() - started, 1),
        ),
        notes=notes + session.judge.notes,
    )


class _Session:
    """Runs scenarios until a fault is the patches', or with `keep_going` until all have run."""

    def __init__(self, built: builds.Builds, options: Options, validator: Validator) -> None:
        self._built, self._options, self._validator = built, options, validator
        self._patched = Runner(built.patched.bindir, "reviewed", options.patience)
        self._base = Runner(built.base.bindir, "base", options.patience)
        self._traces = options.out / "traces"
        self.scenarios: dict[tuple[str, str], Scenario] = {}
        self._stop = threading.Event()
        self._repeats = count(1)
        self.judge = Judge()

    def run(self, specs: Sequence[str]) -> None:
        options = self._options
        driven = [spec for spec in specs if generate.has_driver(spec)] if options.budget else []
        with progress.task(f"Running scenarios of {', '.join(specs)}") as self._task:
            for spec in driven:
                self._run_generated(spec, options.budget / len(driven))
            written = _written(specs) if options.written else []
            for recorded in jobs.side_by_side(self._record, written, options.jobs):
                if recorded and not self._stop.is_set():
                    self._consider(recorded, generated=False)
        if self._stop.is_set():
            self.judge.notes.append("Stopped at the first finding; --keep-going runs the rest.")

    def problems(self, specs: Iterable[str]) -> list[str]:
        """Why there is no verdict, if there is none."""
        passed = {run.spec for run in self.judge.runs if run.outcome == "passed"}
        idle = [f"no scenario of {spec} ran and passed" for spec in specs if spec not in passed]
        return self.judge.problems + idle

    def _run_generated(self, spec: str, budget: float) -> None:
        if self._stop.is_set():
            return
        plan = generate.scenarios(spec, self._options.seed, budget)
        for scenario in plan:
            if recorded := self._record(scenario):
                self._consider(recorded, generated=True)
            if self._stop.is_set():
                return
        self.judge.notes.append(str(plan.coverage()))

    def _record(self, scenario: Scenario) -> Recorded | None:
        if self._stop.is_set():
            return None
        return self._patched.record(scenario, self._traces / self._patched.label)

    def _consider(self, recorded: Recorded, generated: bool) -> None:
        scenario = self.scenarios[recorded.scenario.spec, recorded.scenario.name] = (
            recorded.scenario
        )

        def repeat(build: Runner, traces: Path) -> Outcome:
            self._task.update(f"repeating {scenario.name} on {build.label}")
            return runner.outcome(build.record(scenario, traces), generated, self._validator)

        self.judge.consider(
            runner.outcome(recorded, generated, self._validator),
            again=lambda: repeat(self._patched, self._traces / "again" / str(next(self._repeats))),
            on_base=lambda: repeat(self._base, self._traces / self._base.label),
        )
        self._task.update(f"{len(self.judge.runs)} done")
        if self.judge.has_blamed and not self._options.keep_going:
            self._stop.set()


def _written(specs: Sequence[str]) -> list[Scenario]:
    """The specs' own scenarios, and then those of others that are traced for them too."""
    others = [spec.name for spec in manifest.select([]) if spec.name not in specs]
    scenarios = [scenario for spec in [*specs, *others] for scenario in catalog.of_spec(spec)]
    return [s for s in scenarios if not {s.spec, *s.also}.isdisjoint(specs)]


def _described(name: str, reasons: Sequence[tuple[Change, str]]) -> Touched:
    spec = manifest.load(name)
    because = list(dict.fromkeys(printable(why) for _, why in reasons)) or ["named with --spec"]
    if len(because) > _MOST_REASONS:
        because[_MOST_REASONS:] = [f"{len(because) - _MOST_REASONS} more"]
    properties = list(spec.trace.properties) if spec.trace else []
    return Touched(spec=name, summary=spec.summary, because=because, properties=properties)


def _on_settings(changed: Sequence[Change], settings: Sequence[str]) -> list[str]:
    """A feature that is off by default would otherwise pass without having run."""
    notes = (
        [f"Set with the patches, and not on the base: {', '.join(settings)}."] if settings else []
    )
    given = {setting.partition("=")[0] for setting in settings}
    added = []
    for change in changed:
        old = {token.text for token in change.old.tokens} if change.old else set()
        found = re.findall(r'("(\w+)") , PGC_', " ".join(change.added_words))
        added += [name for quoted, name in found if quoted not in old and name not in given]
    if added:
        notes.append(f"New settings kept their defaults, which --set changes: {', '.join(added)}.")
    return notes
