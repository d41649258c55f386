"""From a failing run or a counterexample to the shortest failing case, and a TAP test for it."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pgspec import files, manifest, progress
from pgspec.errors import BadInput
from pgspec.generate import driver, perl, selection, trial, walks
from pgspec.generate.driver import Case, Driver, Source, Unplayable
from pgspec.generate.extension import extensions
from pgspec.generate.plan import Generated
from pgspec.generate.shrink import shrink
from pgspec.generate.trial import Failure, Hunt, Inconclusive
from pgspec.model import check, tlc
from pgspec.review.verdict import Reproducer
from pgspec.scenario.catalog import Scenario
from pgspec.toolchain import process, suites
from pgspec.toolchain.build import Install
from pgspec.trace.validate import Validator
from pgspec.verdicts import Rejection

DEFAULT_BUDGET_SECONDS = 300.0

# By what share of the budget a rejected case must be found, and shrunk; and visible damage found.
_REJECTION_SHARE = 0.3
_CORE_SHARE = 0.4
_SEARCH_SHARE = 0.75
_TESTS_TRIED = 3
_FAILURES_OF_BASE_TRIED = 5
_TAP_SECONDS = 4 * trial.PATIENCE_SECONDS

_LAST_WORDS = re.compile(r"(?:TRAP|PANIC|FATAL): +(?!the database system|terminating).*")
_COMPLAINT = re.compile(
    r"^(?:not ok |Bail ?out|# +(?:got|expected|die):|# .*(?:has died|timed out)).*", re.MULTILINE
)

Batches = Iterable[Sequence[Case]]


class Reproduction(Struct, frozen=True, kw_only=True):
    """What came of one `origin`: a property that a variant breaks, or a scenario."""

    spec: str
    origin: str
    exit_code: int
    reproducer: Reproducer


def reproduce(
    scenario: Scenario,
    patched: Install,
    base: Install,
    validator: Validator,
    out: Path,
    budget: float = DEFAULT_BUDGET_SECONDS,
    seed: int = 0,
    rejection: Rejection | None = None,
) -> Reproducer:
    """For a scenario that has failed on `patched`. A test is written to the folder `out`.

    Only generated scenarios can be shrunk, so for another they are searched for a failure.
    The `rejection` of the scenario's trace, if there is one, spares running it all again.
    """
    if not driver.has_driver(scenario.spec):
        return Reproducer(note=f"No scenarios are generated for {scenario.spec}.")
    generated = scenario if isinstance(scenario, Generated) else None
    chosen = generated.driver if generated else driver.load(scenario.spec)
    search = _Search(scenario.spec, chosen, patched, base, out, budget, seed)
    with progress.task(f"Looking for a reproducer of {scenario.spec}/{scenario.name}"):
        if generated:
            cases = generated.cases
            wrong = sorted(
                (cases[n] for n in sorted(generated.wrongly)), key=lambda c: len(c.moves)
            )
            if found := search.visible(
                [[case] for case in wrong] or ([] if rejection else [cases])
            ):
                return found
            owner = generated.owns.get(str(rejection.object)) if rejection else None
            batches: Batches = [cases] if owner is None else [[cases[owner]], cases]
            sorry = "No behaviour of the scenario failed again by itself."
        else:
            batches = selection.covering(search.pool, chosen.batch)
            sorry = "Only a generated scenario can be shrunk, and none was found that fails."
        if rejected := search.rejected(batches, validator):
            return search.extended(*rejected)
        others = selection.covering(search.pool, chosen.batch)
        return search.visible(others) or search.nothing([], sorry)


def reproduce_variant(
    spec: manifest.Spec,
    variant: str,
    broken: str,
    patched: Install,
    base: Install,
    validator: Validator,
    out: Path,
    budget: float = DEFAULT_BUDGET_SECONDS,
    seed: int = 0,
) -> Reproducer:
    """For TLC's counterexample to a property, and a build that has the variant's design."""
    chosen = driver.load(spec.name)
    model = manifest.pick(spec.variant(variant).breaks, broken, f"property that {variant} breaks")
    run = check.Run(spec, variant, model, broken)
    with progress.task(f"Checking {run}") as task:
        behaviour = tlc.run(check.problem(run, 1), task.update).behaviour
    if not behaviour:
        return Reproducer(note=f"TLC finds no counterexample to {broken}.")
    source = driver.completed(Source(name=model, model=model, variant=variant), spec.name)
    try:
        case = Case(source, tuple(chosen.moves(source, behaviour)))
        chosen.script([case])
    except Unplayable as error:
        return Reproducer(note=f"The counterexample cannot be forced on a server: {error}.")
    search = _Search(spec.name, chosen, patched, base, out, budget, seed, f"{variant}_{broken}")
    with progress.task(f"Playing the counterexample to {broken}"):
        if found := search.visible([[case]]):
            return found
        try:
            rejected = search.rejected([[case]], validator)
        except BadInput:  # this build cannot trace
            rejected = None
        return search.extended(*(rejected or (case, None)))


class _Search:
    def __init__(
        self,
        spec: str,
        chosen: Driver,
        patched: Install,
        base: Install,
        out: Path,
        budget: float,
        seed: int,
        title: str | None = None,
    ) -> None:
        self.driver = chosen
        self._spec = spec
        self._patched = patched
        self._base = base
        self._out = out
        self._seed = seed
        self._title = title
        self._started = time.monotonic()
        self._budget = budget
        self._hunts: list[Hunt] = []
        self._finder = self._hunt(trial.from_outside(chosen, patched.bindir), _SEARCH_SHARE)
        self._setbacks: list[Reproducer] = []
        self._on_base: list[Case] = []

    @cached_property
    def pool(self) -> list[Case]:
        return walks.cases(self.driver, self._seed)

    def visible(self, batches: Batches, note: str = "") -> Reproducer | None:
        """The first failure in these that is seen from outside, and that a test confirms."""
        if self._has_given_up():
            return None
        for case, failure in self._finder.failing(batches):
            if _fails_too(trial.from_outside(self.driver, self._base.bindir), case, failure):
                self._on_base.append(case)
            elif (result := self._tested(case, failure, note)).test:
                return result
            else:
                self._setbacks.append(result)
            if self._has_given_up():
                break
        return None

    def rejected(self, batches: Batches, validator: Validator) -> tuple[Case, Failure] | None:
        """The shortest case in these whose trace is rejected, with the patch only."""
        patched, base = (
            trial.by_trace(self._spec, self.driver, install.bindir, validator)
            for install in (self._patched, self._base)
        )
        hunt = self._hunt(patched, _REJECTION_SHARE)
        for case, failure in islice(hunt.failing(batches), _FAILURES_OF_BASE_TRIED):
            if _fails_too(base, case, failure):
                self._on_base.append(case)
            else:
                return self._shrunk(self._hunt(patched, _CORE_SHARE), case, failure)
        return None

    def extended(self, core: Case, rejection: Failure | None) -> Reproducer:
        """Add moves of the spec to `core` until there is damage that shows."""
        if rejection:
            began = f"A shorter run already fails {rejection.name}, with nothing to see yet."
            sorry = f"These steps fail {rejection.name}, but no damage was seen from outside"
        else:
            began = "The counterexample alone left nothing to see."
            sorry = "The counterexample shows no fault in this build, and no damage was seen"
        before = self._finder.cases_run
        if rejection and (found := self.visible([[core]])):
            return found
        batches = extensions(core, self.pool, self.driver.can_play, self.driver.batch)
        if found := self.visible(batches, f"{began} It was extended with steps of the spec."):
            return found
        others = self._finder.cases_run - before
        return self.nothing(self._words(core), f"{sorry} in {others:,} behaviours.")

    def nothing(self, steps: list[str], note: str) -> Reproducer:
        """The result if there is no test to offer."""
        if self._setbacks:
            return self._setbacks[0]
        if problem := next((hunt.problem for hunt in self._hunts if hunt.problem), None):
            note += f" Not every run came to a verdict: {problem}"
        if self._on_base and not steps:
            note = "What fails here fails without the patch as well, so no test tells them apart."
            return Reproducer(steps=self._words(self._on_base[0]), note=note)
        if any(hunt.cut_short for hunt in self._hunts):
            late = f"The search ran out of its {self._budget:.0f} s"
            note = (
                f"{note} {late}."
                if steps
                else f"{late} before it had found a behaviour that fails."
            )
        return Reproducer(steps=steps, note=note)

    def _words(self, case: Case) -> list[str]:
        return [*self.driver.script([case]).conditions, *(move.words for move in case.moves)]

    def _has_given_up(self) -> bool:
        return len(self._setbacks) >= _TESTS_TRIED or len(self._on_base) >= _FAILURES_OF_BASE_TRIED

    def _hunt(self, judge: trial.Judge, share: float) -> Hunt:
        self._hunts.append(Hunt(judge, self.driver.batch, self._started + share * self._budget))
        return self._hunts[-1]

    def _shrunk(self, hunt: Hunt, case: Case, failure: Failure) -> tuple[Case, Failure]:
        short = shrink(case, self.driver.can_play, lambda cases: hunt.first(cases, failure.name))
        return short, failure if short == case else hunt.failure(short, failure.name)

    def _tested(self, case: Case, failure: Failure, note: str) -> Reproducer:
        hunt = self._hunt(trial.from_outside(self.driver, self._patched.bindir), 1)
        case, failure = self._shrunk(hunt, case, failure)
        steps = self._words(case)
        text = perl.tap_test(self.driver.script([case]).only(failure.check), _introduction(failure))
        name = f"{self._spec}_{self._title or failure.name}".replace("-", "_")
        path = self._out / f"{name}.pl"
        self._out.mkdir(parents=True, exist_ok=True)
        # A test is offered only once it is confirmed.
        draft = self._out / f"unconfirmed_{path.name}"
        files.write(draft, text)
        with_patch, output = _outcome(draft, self._patched)
        without_patch, _ = _outcome(draft, self._base)
        if confirmed := (with_patch, without_patch) == ("fails", "passes"):
            draft.replace(path)
            # A test that dies says why only in its logs.
            if last_words := _LAST_WORDS.search(failure.message):
                note += f" The server logs: {last_words[0]}"
            note += " Shrinking ran out of time." if hunt.cut_short else ""
        else:
            note = f"These steps went wrong, but their test, {draft}, does not confirm it. "
            note += failure.message
        return Reproducer(
            steps=steps,
            test=str(path) if confirmed else None,
            with_patch=with_patch,
            without_patch=without_patch,
            output=output if with_patch == "fails" else "",
            note=note.strip(),
        )


def _fails_too(judge: trial.Judge, case: Case, failure: Failure) -> bool:
    with suppress(Inconclusive):
        return any(other.name == failure.name for other in judge([case]))
    return False


def _introduction(failure: Failure) -> list[str]:
    claim = (
        f"Tests that {failure.claim}." if failure.claim else "Tests that no server dies or hangs."
    )
    return [
        claim,
        "Generated by pgspec. To run it, put it in src/test/recovery/t and use make check with "
        "PROVE_TESTS, or list it in meson.build there.",
    ]


def _without_chatter(output: str) -> str:
    return process.tail("\n".join(x for x in output.splitlines() if not x.startswith("#")), 6)


def _outcome(test: Path, install: Install) -> tuple[Literal["fails", "passes", "not-run"], str]:
    result, output = suites.run_file(test, install, _TAP_SECONDS)
    if result.status == "skipped":
        return "not-run", ""
    # A check and its diagnostics go to two streams, and so arrive in either order.
    complaints = sorted(_COMPLAINT.findall(output), key=lambda line: line.startswith("#"))
    said = "\n".join([*dict.fromkeys(complaints)][:12]) or _without_chatter(output)
    return "fails" if result.status == "failed" else "passes", said
