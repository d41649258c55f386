"""Runs TLC on one model and reads what it says."""

import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from pgspec.errors import NoVerdict
from pgspec.manifest import DEADLOCK, Constants
from pgspec.model import values, workspace
from pgspec.toolchain import process

_MESSAGE_START = re.compile(r"@!@!@STARTMSG (\d+):(\d)")
_MESSAGE_END = "@!@!@ENDMSG"
_ERROR_CLASSES = (1, 2)
_WITNESS = re.compile(r'<<"witness", "(\w+)">>')
_VIOLATION_STATUSES = (11, 12, 13)
_JAVA_OPTIONS = ["-Dtlc2.TLC.progressInterval=5"]


class _Code(IntEnum):
    """From tlc2.output.EC."""

    INITIAL_STATE_VIOLATES = 2107
    INVARIANT_VIOLATED = 2110
    ACTION_PROPERTY_VIOLATED = 2112
    DEADLOCK = 2114
    TEMPORAL_PROPERTY_VIOLATED = 2116
    BACK_TO_STATE = 2122
    SUCCESS = 2193
    STATISTICS = 2199
    PROGRESS = 2200
    STATE = 2217
    STUTTERING = 2218


@dataclass(frozen=True)
class Problem:
    """All that goes into one run."""

    module: str
    specification: str
    constants: Constants
    override: dict[str, str]
    invariants: list[str]
    temporal: list[str]
    witnesses: list[str]
    check_deadlock: bool
    view: str | None = None
    symmetry: str | None = None
    workers: int = 1
    small: bool = False


@dataclass
class Outcome:
    """What TLC found. `behaviour` pairs each state with the action that led to it."""

    states: int = 0
    broken: str | None = None
    behaviour: list[tuple[str, values.State]] = field(default_factory=list)
    loops_to: int | None = None
    witnessed: set[str] = field(default_factory=set)
    complete: bool = False
    errors: list[str] = field(default_factory=list)


def run(problem: Problem, report: Callable[[str], None]) -> Outcome:
    """Explore the whole model, or up to a violation. Anything else raises `NoVerdict`."""
    # With several workers, TLC 2.18 can miss a violation of a temporal property.
    workers = 1 if problem.temporal else problem.workers
    collector = "-XX:+UseParallelGC" if workers > 1 else "-XX:+UseSerialGC"
    # A short run is over before Java's optimising compiler has paid for itself.
    compiler = ["-XX:TieredStopAtLevel=1", "-Xmn32m"] if problem.small else ["-Xmn256m"]
    outcome = Outcome()
    with workspace.opened(problem.module, _definitions(problem), _config(problem)) as folder:
        command = [
            *workspace.java_command(folder, [collector, *compiler, *_JAVA_OPTIONS]),
            *("tlc2.TLC", "-tool", "-workers", str(workers), "-fp", "0", "-fpmem", "0.05"),
            *("-checkpoint", "0", *([] if problem.check_deadlock else ["-deadlock"])),
            workspace.ROOT_MODULE,
        ]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with process.started(command, cwd=folder, **output) as tlc:
            for code, is_error, text in _messages(tlc.stdout or ()):
                _absorb(outcome, problem, code, is_error, text)
                if code == _Code.PROGRESS:
                    report(f"{outcome.states:,} states")
            status = tlc.wait()
    refuted = status in _VIOLATION_STATUSES and outcome.broken and outcome.behaviour
    if not (refuted or (status == 0 and outcome.complete and not outcome.broken)):
        said = process.tail("\n".join(outcome.errors), 30)
        raise NoVerdict(f"TLC ended with status {status} and no verdict:\n{said}")
    if not refuted and outcome.states == 0:
        raise NoVerdict("TLC explored no state")
    return outcome


def _definitions(problem: Problem) -> Iterator[str]:
    """Each witness is an invariant that always holds, and prints its name when first reached."""
    yield "PgspecTLC == INSTANCE TLC"
    for register, name in enumerate(problem.witnesses, start=1):
        yield f"ASSUME PgspecTLC!TLCSet({register}, FALSE)"
        yield (
            f"PgspecSees{name} == IF PgspecTLC!TLCGet({register}) THEN TRUE ELSE {name} => "
            f'PgspecTLC!TLCSet({register}, TRUE) /\\ PgspecTLC!PrintT(<<"witness", "{name}">>)'
        )


def _config(problem: Problem) -> Iterator[str]:
    yield f"SPECIFICATION {problem.specification}"
    yield from workspace.constant_lines(problem.constants)
    yield from (f"CONSTANT {old} <- {new}" for old, new in problem.override.items())
    yield from (f"INVARIANT {name}" for name in problem.invariants)
    yield from (f"INVARIANT PgspecSees{name}" for name in problem.witnesses)
    yield from (f"PROPERTY {name}" for name in problem.temporal)
    if problem.view:
        yield f"VIEW {problem.view}"
    if problem.symmetry:
        yield f"SYMMETRY {problem.symmetry}"


def _messages(lines: Iterable[bytes]) -> Iterator[tuple[int, bool, str]]:
    """The code of each message, whether it is an error, and its text. Other output has code 0."""
    unfinished: list[tuple[int, bool, list[str]]] = []
    for raw in lines:
        line = raw.decode(errors="replace").rstrip()
        if start := _MESSAGE_START.match(line):
            unfinished.append((int(start[1]), int(start[2]) in _ERROR_CLASSES, []))
        elif not unfinished:
            yield 0, False, line
        elif line.startswith(_MESSAGE_END):
            code, is_error, text = unfinished.pop()
            yield code, is_error, "\n".join(text)
        else:
            unfinished[-1][2].append(line)


def _absorb(outcome: Outcome, problem: Problem, code: int, is_error: bool, text: str) -> None:
    first, _, rest = text.partition("\n")
    if witness := _WITNESS.fullmatch(text):
        outcome.witnessed.add(witness[1])
    elif code in (_Code.STATISTICS, _Code.PROGRESS):
        if count := re.search(r"(\d[\d,.\s]*) distinct states found", text):
            outcome.states = int(re.sub(r"\D", "", count[1]))
    elif code == _Code.SUCCESS:
        outcome.complete = True
    elif code == _Code.DEADLOCK:
        outcome.broken = DEADLOCK
    elif code == _Code.TEMPORAL_PROPERTY_VIOLATED:
        outcome.broken = " or ".join(problem.temporal)
    elif code in (
        _Code.INITIAL_STATE_VIOLATES,
        _Code.INVARIANT_VIOLATED,
        _Code.ACTION_PROPERTY_VIOLATED,
    ):
        named = [name for name in problem.invariants + problem.temporal if name in first.split()]
        outcome.broken = " or ".join(named or problem.temporal)
        if code == _Code.INITIAL_STATE_VIOLATES:
            outcome.behaviour.append(("Initial", values.state(rest)))
    elif code == _Code.STATE:
        action = re.match(r"\d+: <(\w+)", first)
        outcome.behaviour.append((action[1] if action else "Next", values.state(rest)))
    elif code == _Code.STUTTERING:
        outcome.loops_to = len(outcome.behaviour) - 1
    elif code == _Code.BACK_TO_STATE:
        outcome.loops_to = int(first.partition(":")[0]) - 1
    elif is_error or (code == 0 and text and not text.startswith(("Parsing f", "Semantic p"))):
        outcome.errors.append(text)
