"""Takes the steps of faults in a lab."""

import errno
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import assert_never

from pgspec.errors import BadInput
from pgspec.generate.faults import steps as f
from pgspec.server import Lab, Misbehaved, Node, Skipped, power
from pgspec.server.node import NotRunning
from pgspec.server.traps import processes
from pgspec.server.traps.sites import Action, Line
from pgspec.server.traps.table import Outcome, Table, library

_POLL_SECONDS = 0.002
# How a server tells of each failure, if not only by the C library's words for its error.
_COMPLAINTS = {
    "ENOMEM": "out of memory",
    "short": r"No space left on device|(?:read|wrote) (?:only )?[1-9]\d* of \d+",
}
_PANIC = re.compile(r"\[(\d+)\].*PANIC:  ")


@dataclass(frozen=True)
class Sprung:
    """A trap that sprang so many `times`, last in this process and on one of these `files`, if any.

    A hold has `expired` if it ended by itself.
    """

    name: str
    node: str
    action: Action
    pid: int
    process: str
    files: str
    times: int
    expired: bool


@dataclass
class _Armed:
    """`last` is the outcome once the table is closed."""

    step: f.Trap
    table: Table
    number: int
    last: Outcome | None = None

    @property
    def outcome(self) -> Outcome:
        return self.last or self.table.outcome(self.number)


class Faults:
    """`has_ended` says whether a session has the answer to its launched statement.

    `losses` tells what each power cut has lost.
    """

    def __init__(self, lab: Lab, has_ended: Callable[[str], bool]) -> None:
        self.losses: list[str] = []
        self._lab = lab
        self._has_ended = has_ended
        self._tables: dict[Node, Table] = {}
        self._powered: set[Node] = set()
        self._traps: list[_Armed] = []
        self._postmasters: set[int] = set()
        self._last_started: dict[str, int] = {}

    def take(self, step: f.Fault) -> str:
        """Gives the value of the step's variable, if it has one."""
        if sys.platform != "linux":
            raise Skipped("traps and power cuts need Linux")
        match step:
            case f.Intercept():
                self._intercept(self._lab.nodes[step.node], step.power)
            case f.PowerCut():
                self._kill(node := self._lab.nodes[step.node])
                if node in self._powered and step.mode != "none":
                    self.losses.append(power.cut(node, step.seed, step.mode))
            case f.Trap():
                self._arm(step)
            case f.AwaitTrap():
                return self._await(step)
            case f.Release():
                self._release(self._named(step.name))
            case f.Revive():
                self._revive(self._lab.nodes[step.node])
            case _:
                assert_never(step)
        return ""

    def sprung(self) -> list[Sprung]:
        """In the order in which they were armed."""
        return [
            Sprung(t.name, t.node, t.action, o.pid, o.process, o.files, o.springs, o.expiries > 0)
            for t, o in ((trap.step, trap.outcome) for trap in self._traps)
            if o.springs
        ]

    def explains_death(self, node: str) -> bool:
        """Whether a trap has failed a call or killed a process since the node was last started."""
        current = self._tables.get(self._lab.nodes[node])
        postmaster = current.postmaster if current else self._last_started.get(node)
        return any(
            trap.step.action != "hold" and trap.outcome.postmaster == postmaster
            for trap in self._sprung_on(node)
        )

    def close(self) -> None:
        """Disarm every trap. What became of them can still be asked."""
        for trap in self._traps:
            if not trap.last:
                trap.table.disarm(trap.number)
                trap.last = trap.outcome
        for node, each in self._tables.items():
            self._last_started[node.name] = each.postmaster
            self._postmasters.add(each.postmaster)
            each.close()
        self._tables.clear()
        if self._postmasters:
            processes.free_shared_memory(self._postmasters)

    def _intercept(self, node: Node, with_power: bool) -> None:
        if node.running:
            raise BadInput(f"{node.name} must be stopped to be intercepted")
        if node not in self._tables:
            # A node may have the name of one that was removed.
            path = self._lab.folder / f"{node.name}.{len(self._tables)}.traps"
            self._tables[node] = Table(path, node.datadir)
            node.foresee.append(partial(self._foreseen, node.name))
        libraries = [library(self._lab.folder)]
        self._powered.discard(node)
        if with_power:
            self._powered.add(node)
            libraries.append(power.prepare(node))
            node.environment |= power.environment(node)
        node.environment |= self._tables[node].variables
        node.environment["LD_PRELOAD"] = ":".join(map(str, libraries))

    def _kill(self, node: Node) -> None:
        if node in self._tables:
            self._postmasters.add(self._tables[node].postmaster)
        elif node.running:
            with suppress(Misbehaved):
                self._postmasters.add(node.pid)
        processes.kill_all(node)

    def _arm(self, step: f.Trap) -> None:
        if not (own := self._tables.get(self._lab.nodes[step.node])):
            raise BadInput(f"the trap {step.name} is for {step.node}, which is not intercepted")
        order = step.order
        if isinstance(site := step.site, Line):
            if not (entries := self._lab.entries(site.file, site.line)):
                raise Skipped(f"a trap lies in {site.file}, which this server does not measure")
            order = replace(order, entries=entries)
        self._lab.feigns_shortage |= step.action in ("ENOSPC", "ENOMEM", "short")
        self._traps.append(_Armed(step, own, own.arm(order)))

    def _named(self, name: str) -> _Armed:
        for trap in reversed(self._traps):
            if trap.step.name == name:
                return trap
        raise BadInput(f"no trap is named {name}")

    def _await(self, step: f.AwaitTrap) -> str:
        trap, deadline = self._named(step.name), time.monotonic() + step.seconds
        while True:
            # A trap that ends the statement has sprung before that.
            ended = step.session is not None and self._has_ended(step.session)
            if trap.outcome.springs:
                return "sprung"
            if ended or time.monotonic() > deadline:
                return "ended" if ended else "late"
            time.sleep(_POLL_SECONDS)

    def _release(self, trap: _Armed) -> None:
        trap.table.disarm(trap.number)
        if (outcome := trap.outcome).springs and trap.step.action != "hold":
            may_live = trap.step.order.fails
            processes.await_fate(outcome.pid, outcome.postmaster, may_live, f.FATE_SECONDS)

    def _revive(self, node: Node) -> None:
        while True:
            try:
                return node.wait_until("select true")
            except (Misbehaved, NotRunning) as error:
                has_hung = isinstance(error, Misbehaved) and error.how != "died"
                if has_hung or not self.explains_death(node.name):
                    raise
            self._kill(node)
            node.start(wait=False)

    def _sprung_on(self, node: str) -> Iterator[_Armed]:
        return (trap for trap in self._traps if trap.step.node == node and trap.outcome.springs)

    def _foreseen(self, node: str, log: str) -> set[str]:
        """The lines that tell of a failure that a trap made up, or of the abort that it caused.

        A failed assertion, or a PANIC about anything else, is never among them.
        """
        failures = {trap.step.action for trap in self._sprung_on(node) if trap.step.order.fails}
        words = [_COMPLAINTS[name] for name in failures if name in _COMPLAINTS]
        words += [os.strerror(getattr(errno, name)) for name in failures if name != "short"]
        if not words:
            return set()
        told, lines = re.compile("|".join(words)), log.split("\n")
        found = {line for line in lines if told.search(line) and "TRAP: " not in line}
        aborts = [
            f"(PID {panic[1]}) was terminated by signal 6:"
            for panic in map(_PANIC.search, found)
            if panic
        ]
        return found | {line for line in lines if any(abort in line for abort in aborts)}
