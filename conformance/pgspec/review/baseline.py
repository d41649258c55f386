"""Runs of the unpatched tree. One that passes is stored, for every later review on that base."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from pgspec import jobs, layout
from pgspec.review import counts
from pgspec.review.rules import Rules
from pgspec.review.runner import Fault, Runner, outcome
from pgspec.review.verdict import Run
from pgspec.scenario.catalog import Scenario
from pgspec.toolchain import cache, tla
from pgspec.trace.validate import Validator


class Baseline(Struct, frozen=True):
    """How one scenario fares without the patches."""

    run: Run
    fault: Fault | None
    tally: counts.Tally


class Baselines:
    """Those of one build, whose folder is named for all that is in it."""

    def __init__(
        self, runner: Runner, validator: Validator, rules: Mapping[str, Rules], traces: Path
    ) -> None:
        self._runner, self._validator, self._rules, self._traces = runner, validator, rules, traces
        scenarios = layout.SCENARIOS.rglob("*.py")
        code = (
            p
            for name in _DECIDING
            for p in (layout.PACKAGE / name).rglob("*.*")
            if p.suffix != ".pyc"
        )
        specs = (p for p in layout.SPECS.rglob("*.*") if p.parent.name != "stories")
        files = sorted(path for path in [*scenarios, *code, *specs] if path.is_file())
        self._inputs = [
            str(runner.bindir),
            repr(runner.imposed),
            *map(cache.sha256, [tla.jar(), *files]),
        ]

    def of(self, scenario: Scenario) -> Baseline:
        def run() -> Baseline:
            result = outcome(self._runner.record(scenario, self._traces), False, self._validator)
            return Baseline(result.run, result.fault, counts.of_traces(result.traces, self._rules))

        return jobs.resumed(
            f"{scenario.spec}/{scenario.name} on the base",
            [*self._inputs, scenario.spec, scenario.name, *scenario.also],
            Baseline,
            run,
            keep=lambda baseline: baseline.run.outcome in ("passed", "skipped"),
            quietly=True,
        )


# The parts of the package that decide how a scenario fares.
_DECIDING = ("scenario", "server", "stepper", "trace", "review")
