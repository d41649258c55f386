"""Plays one history on a build, and judges it."""

import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile
from pathlib import Path
from types import MappingProxyType
from typing import get_args

import psycopg

from pgspec.explore import vocabulary
from pgspec.explore.history import History
from pgspec.explore.signatures import KILLED, reason, signature
from pgspec.explore.workload.records import written
from pgspec.generate import steps as s
from pgspec.generate.play import Player, WrongAnswer
from pgspec.scenario import record, runner
from pgspec.scenario.catalog import Scenario
from pgspec.scenario.supervise import Ending, supervised
from pgspec.server import Abilities, Lab, Misbehaved, Skipped, open_lab
from pgspec.server.programs import Programs
from pgspec.server.traps import sites
from pgspec.toolchain import process, scratch, unprivileged
from pgspec.trace.validate import Validator
from pgspec.verdicts import Recording, TraceVerdict

PATIENCE_SECONDS = 20.0
NAME = "history"
CUT_SHORT = "the time ran out"

# What it gives is told of each note that is played.
Watch = Callable[[Lab], AbstractContextManager[Callable[[s.Note], None]]]

# These rules forbid a process to die of an error, which it must if its call is made to fail.
_NO_CALL_FAILS = ("LookAheadNeverFails", "ReplayNeverFails", "NoFault")
_CRASHED = re.compile(rf"\w+ logged: .*(TRAP: failed|{KILLED}:)")


@dataclass(frozen=True)
class Failure:
    """`name` is that of an oracle or of a spec's rule. Like failures have the same `signature`."""

    name: str
    node: str
    message: str
    signature: str
    check: s.Check | None = None
    verdict: TraceVerdict | None = None


@dataclass(frozen=True)
class Played:
    """If it is `inconclusive`, that says why the history could not be played to its end.

    `struck` has the faults that took effect, such as "EIO in checkpointer", and `struck_files` the
    kinds of file that they met. `call_failed` if one of them was an error. `unjudged` says why
    there is no verdict on the trace of a spec.
    """

    script: s.Script
    failures: Sequence[Failure] = ()
    inconclusive: str = ""
    struck: Sequence[str] = ()
    traces: Sequence[TraceVerdict] = ()
    unjudged: Mapping[str, str] = field(default_factory=dict)
    replayed: frozenset[str] = frozenset()
    struck_files: frozenset[str] = frozenset()
    call_failed: bool = False


def played(
    history: History,
    bindir: Path,
    validator: Validator | None,
    out: Path,
    *,
    imposed: Mapping[str, str] = MappingProxyType({}),
    blind: Collection[str] = (),
    patience: float = PATIENCE_SECONDS,
    watch: Watch | None = None,
    records: bool = False,
) -> Played:
    """With a validator, one server is traced for all but the `blind` specs.

    The traces go to the folder `out`, which no other thread may use, as do the logs of a run
    that ends early. With `records`, the result has the types of WAL record that were `replayed`.
    """
    with abilities(bindir) as has:
        run = _Run(vocabulary.script(history, has, imposed), watch, records)
    specs = [spec for spec in vocabulary.specs(history) if spec not in blind] if validator else []
    if not (validator and specs):
        return run.judged(_untraced(run, bindir, out, imposed, patience))
    scenario = Scenario(specs[0], NAME, "", run.play, run.script.traced, [], {}, specs[1:])
    recording = record.record(scenario, bindir, record.OWN_BUILD, out, patience, imposed, True)
    result = run.judged(_ending(recording))
    if run.called_off.is_set():
        return result
    traces = runner.outcome(runner.Recorded(scenario, recording, imposed), True, validator).traces
    why = reason(recording.problem) if not recording.how else ""
    unjudged = dict.fromkeys(specs, why or "the run ended early") if not traces else {}
    unjudged |= {v.spec or "": reason(v.problem) for v in traces if v.exit_code and not v.rejection}
    rejections = []
    for verdict in traces:
        if run.has_failed_a_call and _assumes_that_calls_work(verdict):
            unjudged[verdict.spec or ""] = "the spec assumes that no call fails"
        elif verdict.rejection:
            rejections.append(_rejected(verdict, scenario.traced))
    failures = [*rejections, *result.failures]
    return replace(result, failures=failures, traces=traces, unjudged=unjudged)


@contextmanager
def abilities(bindir: Path) -> Iterator[Abilities]:
    """What an install has, without a lab."""
    with scratch.folder("abilities") as folder:
        unprivileged.give(folder)
        yield Abilities(Programs(bindir.resolve(), folder))


class _Run:
    def __init__(self, script: s.Script, watch: Watch | None, records: bool) -> None:
        self.script = script
        self.has_failed_a_call = False
        self._deaths: dict[str, str] = {}
        self._at_fault = ""
        self._watch = watch or (lambda _lab: nullcontext(lambda _note: None))
        self._records = records
        self._replayed: set[str] = set()
        self._player: Player | None = None
        self.called_off = threading.Event()

    def play(self, lab: Lab) -> None:
        with self._watch(lab) as on_note:
            self.called_off = lab.called_off
            self._player = Player(lab, tracing=False, on_note=on_note)
            try:
                self._player.run(self.script)
            except (Misbehaved, psycopg.OperationalError, process.Failed) as error:
                self._deaths = {name: _death(node.log()) for name, node in lab.nodes.items()}
                self._at_fault = error.node if isinstance(error, Misbehaved) else ""
                # A program names the server that it could not reach only by its socket.
                said = error.output if isinstance(error, process.Failed) else ""
                for name, node in lab.nodes.items():
                    if self._deaths[name] and f'.s.PGSQL.{node.port}" failed' in said:
                        self._at_fault = name
                        raise Misbehaved(f"{name} has died", "died") from error
                raise
            finally:
                for node in lab.nodes.values():
                    node.abandon()
                for trap in self._player.faults.sprung():
                    if trap.action in get_args(sites.Failure):
                        lab.nodes[trap.node].foresee.append(partial(_panic_of, trap.pid))
                        self.has_failed_a_call |= trap.node == self.script.traced
        # The others got their WAL by replaying it, but for what they wrote once promoted.
        for node in list(lab.nodes.values())[1:] if self._records else ():
            self._replayed |= written(node)

    def judged(self, ending: Ending | None) -> Played:
        # That stops the servers, whatever they were doing, but cannot make one crash.
        if self.called_off.is_set() and not (ending and _CRASHED.match(ending.problem)):
            ending = Ending("broke-off", CUT_SHORT, is_servers=False)
        if not (player := self._player):
            return Played(self.script, inconclusive=ending.problem if ending else "")
        sprung = player.faults.sprung()
        starved = {trap.node for trap in sprung if trap.action == "ENOMEM"}
        failures = [_answered_wrongly(wrong, starved) for wrong in player.wrong]
        # Outside a check, a statement or program that fails may be the history's own fault.
        is_failure = ending and (ending.is_servers or (player.check and ending.how != "broke-off"))
        if ending and is_failure:
            failures.append(_ended(ending, player, self._deaths, self._at_fault, starved))
        struck = [f"{trap.action} in {trap.process}" for trap in sprung]
        return Played(
            self.script,
            list({failure.signature: failure for failure in reversed(failures)}.values())[::-1],
            ending.problem if ending and not is_failure else "",
            struck + ["power cut"] * len(player.faults.losses),
            replayed=frozenset(self._replayed),
            struck_files=frozenset(trap.files for trap in sprung) & set(get_args(sites.Files)),
            call_failed=any(trap.action in get_args(sites.Failure) for trap in sprung),
        )


def _panic_of(pid: int, log: str) -> set[str]:
    """A process may give up some time after its call has failed, and in other words."""
    panics = re.findall(rf"^.*\[{pid}\].*PANIC:  .*", log, re.MULTILINE)
    aborts = re.findall(rf"^.*\(PID {pid}\) was terminated by signal 6:.*", log, re.MULTILINE)
    return {*panics, *aborts} if panics else set()


def _death(log: str) -> str:
    """The complaint of the process that has brought a server down since it was last started."""
    log = log.rpartition("LOG:  starting PostgreSQL")[2]
    pids = re.findall(r"process \(PID (\d+)\) exited with exit code 1", log)
    lines = re.findall(rf"^.*\[{pids[-1]}\].*", log, re.MULTILINE) if pids else []
    return "\n".join(dropwhile(lambda line: "FATAL:" not in line, lines))


def _untraced(
    run: _Run, bindir: Path, out: Path, imposed: Mapping[str, str], patience: float
) -> Ending | None:
    with open_lab(bindir, patience=patience, in_memory=True) as lab:
        lab.programs.imposed = imposed
        try:
            ending = supervised(lab, lambda: run.play(lab), lab.folder / record.SPOOL)
        except Skipped as reason:
            return Ending("broke-off", str(reason), is_servers=False)
        if ending:
            out.mkdir(parents=True, exist_ok=True)
            record.keep_logs(lab, out, NAME)
        return ending


def _ending(recording: Recording) -> Ending | None:
    if recording.how or recording.verdict == "skipped":
        how = recording.how or "broke-off"
        return Ending(how, recording.problem, recording.verdict == "misbehaved")
    return None


def _answered_wrongly(wrong: WrongAnswer, starved: Collection[str]) -> Failure:
    name = wrong.check.name if wrong.check else "answered-wrongly"
    logged = wrong.message.removeprefix(f"{wrong.node} logged: ")
    gist = name if logged == wrong.message else signature(name, logged, wrong.node in starved)
    return Failure(name, wrong.node, wrong.message, gist, wrong.check)


def _ended(
    ending: Ending,
    player: Player,
    deaths: Mapping[str, str],
    at_fault: str,
    starved: Collection[str],
) -> Failure:
    """A crash is the same failure whichever step has noticed it."""
    node, check = getattr(player.step, "node", ""), player.check
    message = ending.problem.removeprefix("the scenario could not run: ")
    name = check.name if check else ending.how
    if crash := re.match(r"(\w+) logged: ", message):
        node, name = crash[1], "no-panic" if "PANIC: " in message else "no-assertion-fails"
    elif ending.how == "died" and (at_fault or deaths.get(node)):
        node, name = at_fault or node, "stays-up"
        message = f"{node} has died:\n{deaths[node]}" if deaths.get(node) else message
    gist = f"{name}: hung" if ending.how == "hung" else signature(name, message, node in starved)
    if name == "work":
        gist += f" in {player.note.split()[0]}"
    return Failure(name, node, message, gist, check)


def _assumes_that_calls_work(verdict: TraceVerdict) -> bool:
    """Besides, PostgreSQL only warns of a file that it cannot remove, and leaves it."""
    if not (rejection := verdict.rejection):
        return False
    is_left = (rejection.name, rejection.event["event"]) == ("FilesAgree", "Unlink")
    return is_left or rejection.name in _NO_CALL_FAILS


def _rejected(verdict: TraceVerdict, node: str) -> Failure:
    rejection = verdict.rejection
    assert rejection
    gist = f"{verdict.spec}: {rejection.name} at {rejection.event['event']}"
    return Failure(rejection.name, node, rejection.meaning, gist, verdict=verdict)
