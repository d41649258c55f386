"""Runs one scenario on one build, and names what went wrong, if anything did."""

import re
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import psycopg
from msgspec import structs

from pgspec import files
from pgspec.errors import NoVerdict
from pgspec.review.verdict import Run
from pgspec.scenario import record
from pgspec.scenario.catalog import Scenario
from pgspec.server import Lab, Misbehaved, runaway
from pgspec.toolchain import process
from pgspec.trace.validate import Validator
from pgspec.verdicts import Recording, TraceVerdict

DIED, HUNG, WRONG, ERROR = "died", "hung", "answered-wrongly", "raised-an-error"

# What no scenario asks for, and the postmaster may recover from before one notices.
_CRASH = re.compile(
    r"TRAP: failed .*|PANIC:  .*|^.*was terminated by signal (?:4|6|7|8|11):.*", re.MULTILINE
)
_OUT_OF_RESOURCES = re.compile("No space left on device|Cannot allocate memory")
_KEPT_LOG = 1 << 20

_validating = threading.Lock()


@dataclass(frozen=True)
class Fault:
    """Two runs show the same fault if these are equal."""

    spec: str
    kind: Literal["property", "no-step", "misbehaved"]
    name: str
    event: str = ""


@dataclass(frozen=True)
class Recorded:
    """A run whose trace is not yet validated. `how` the server misbehaved, if it did."""

    scenario: Scenario
    recording: Recording
    how: str | None
    imposed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """A run without a verdict `is_thin` if all is well, but for events that did not come.

    `traces` are the verdicts on all of its traces, of which `run` has the worst.
    """

    run: Run
    fault: Fault | None = None
    is_thin: bool = False
    traces: Sequence[TraceVerdict] = ()


@dataclass(frozen=True)
class Runner:
    """A build. Whatever takes longer than `patience` seconds counts as a hang.

    Every server starts with the `imposed` settings, whatever the scenario asks for.
    """

    bindir: Path
    label: str
    patience: float
    imposed: Mapping[str, str] = field(default_factory=dict)

    def record(self, scenario: Scenario, folder: Path) -> Recorded:
        """Writes the trace under `folder`, and the servers' logs too if they misbehave."""
        out = folder / scenario.spec
        failures: list[str] = []

        def run(lab: Lab) -> None:
            lab.programs.imposed = self.imposed
            try:
                with runaway.stopped(lab, lab.folder / record.SPOOL):
                    scenario.run(lab)
                    for node in reversed(lab.nodes.values()):
                        if node.running:
                            node.stop()
                if _crash_in(lab):
                    raise Misbehaved("A process crashed.", "died")
            except (Misbehaved, psycopg.Error, NoVerdict) as error:
                crash = _crash_in(lab)
                if not (crash or isinstance(error, Misbehaved | psycopg.Error | process.Failed)):
                    raise
                failures.append(DIED if crash or _CRASH.search(str(error)) else _how(error))
                for node in lab.nodes.values():
                    files.write(out / f"{scenario.name}.{node.name}.log", node.log()[-_KEPT_LOG:])
                raise Misbehaved(f"{crash}\n{error}".strip()) from error

        try:
            watched = replace(scenario, run=run).within(self.patience)
            recording = record.record(watched, self.bindir, self.label, out)
        except process.Failed as error:  # postgres cannot even print a setting
            failures.append(DIED)
            recording = Recording(
                spec=scenario.spec,
                scenario=scenario.name,
                build=self.label,
                verdict="misbehaved",
                exit_code=1,
                problem=str(error),
            )
        if _OUT_OF_RESOURCES.search(recording.problem):
            raise NoVerdict(f"the machine is out of space or memory: {recording.problem}")
        return Recorded(scenario, recording, next(iter(failures), None), self.imposed)


def outcome(
    recorded: Recorded, generated: bool, validator: Validator, blind: Collection[str] = ()
) -> Outcome:
    """Validate a run's traces, but for `blind` specs'. A rejection says more than a crash."""
    scenario, recording = recorded.scenario, recorded.recording
    paths = [recording.trace, *recording.other_traces] if recording.trace else []
    specs = [scenario.spec, *scenario.also]
    with _validating:
        traces = [
            validator.validate(p) for s, p in zip(specs, paths, strict=False) if s not in blind
        ]
    validation = min(traces, key=lambda verdict: verdict.exit_code or 4, default=None)
    run = Run(
        spec=scenario.spec,
        scenario=scenario.name,
        summary=scenario.summary,
        generated=generated,
        outcome="failed",
        recording=recording,
        validation=validation,
        settings=dict(recorded.imposed),
    )
    if recording.verdict == "skipped":
        return Outcome(structs.replace(run, outcome="skipped"))
    if validation and (rejection := validation.rejection):
        spec = validation.spec or scenario.spec
        return Outcome(run, Fault(spec, rejection.kind, rejection.name, rejection.event["event"]))
    if recorded.how:
        return Outcome(run, Fault(scenario.spec, "misbehaved", recorded.how))
    accepted = validation is not None and validation.verdict == "accepted"
    if accepted and recording.verdict == "recorded":
        return Outcome(structs.replace(run, outcome="passed"), traces=traces)
    return Outcome(structs.replace(run, outcome="no-verdict"), is_thin=accepted, traces=traces)


def _crash_in(lab: Lab) -> str:
    crashes = ((node.name, _CRASH.search(node.unforeseen_log())) for node in lab.nodes.values())
    return next((f"{name} logged: {crash[0][:300]}" for name, crash in crashes if crash), "")


def _how(error: Exception) -> str:
    if isinstance(error, Misbehaved):
        return error.how
    if isinstance(error, psycopg.errors.QueryCanceled):
        return HUNG
    is_lost = isinstance(error, psycopg.OperationalError) and error.sqlstate is None
    return DIED if is_lost else ERROR
