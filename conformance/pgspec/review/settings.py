"""The settings that a review imposes: those of --set, and the switches that the patches add."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psycopg

from pgspec.errors import BadInput, NoVerdict
from pgspec.server import Misbehaved, open_lab
from pgspec.toolchain import process
from pgspec.words import assignments

Settings = Mapping[str, str]

_OURS = ("port", "unix_socket_directories", "listen_addresses", "statement_timeout")
_LISTING = """
    select lower(name), setting, vartype = 'bool' and setting = 'off' and context <> 'internal'
    from pg_settings order by 1
"""


class _Setting(NamedTuple):
    """`is_off` if it is a switch that can be turned on."""

    value: str
    is_off: bool


@dataclass(frozen=True)
class Rounds:
    """The settings of each round of scenarios. `in_base` are the names that the base knows.

    `gaps` tell of the switches that no round has.
    """

    each: list[Settings]
    in_base: frozenset[str]
    notes: list[str]
    gaps: Sequence[str] = ()

    def on_base(self, settings: Settings) -> Settings:
        """The base runs with those that it knows, lest their effects be blamed on the patches."""
        return {name: value for name, value in settings.items() if name in self.in_base}


def parse(assignments: Iterable[str]) -> dict[str, str]:
    """The NAME=VALUE arguments of --set."""
    settings = {}
    for assignment in assignments:
        if not (parts := re.fullmatch(r"([A-Za-z_][\w.]*)=([ -~]*)", assignment, re.ASCII)):
            raise BadInput(f"--set needs NAME=VALUE, not {assignment!r}")
        name = parts[1].lower()
        if name.startswith("protocol_trace") or name in _OURS:
            raise BadInput(f"--set cannot change {name}, which pgspec sets for each server")
        settings[name] = parts[2]
    return settings


def require_accepted(bindir: Path, given: Settings, patience: float, server: str) -> None:
    """A server that does not even start without them is not refusing them."""
    refusal = _listed(bindir, given, patience) if given else None
    if isinstance(refusal, str) and not isinstance(_listed(bindir, {}, patience), str):
        raise BadInput(f"{server} refuses --set: {refusal}")


def rounds(base: Path, patched: Path, given: Settings, patience: float) -> Rounds:
    """A feature that is off by default gets a round of its own, and it comes first."""
    old = _listed(base, {}, patience)
    if isinstance(old, str):
        raise NoVerdict(f"the base does not start: {old}")
    new = _listed(patched, {}, patience)
    if isinstance(new, str):  # the scenarios will show it, and find out whose fault it is
        return Rounds([given], frozenset(old), [])
    require_accepted(patched, given, patience, "the patched server")
    added = [name for name in new if name not in old and name not in given]
    switches = {name: "on" for name in added if new[name].is_off}
    notes = [f"Set on every server that knows it: {assignments(given)}."] if given else []
    gaps = []
    if switches and isinstance(_listed(patched, {**switches, **given}, patience), str):
        wanted, switches = switches, {}
        for name in wanted:
            if isinstance(
                why := _listed(patched, {**switches, name: "on", **given}, patience), str
            ):
                gaps.append(f"the patched server does not start with {name}=on: {why}")
            else:
                switches[name] = "on"
    if switches:
        told = assignments(switches)
        notes.append(f"The scenarios ran with {told}, and again with the defaults.")
    if others := {name: new[name].value for name in added if not new[name].is_off}:
        told = assignments(others)
        notes.append(f"New settings kept their defaults, which --set changes: {told}.")
    each = [{**switches, **given}, given] if switches else [given]
    return Rounds(each, frozenset(old), notes, gaps)


def _listed(bindir: Path, imposed: Settings, patience: float) -> dict[str, _Setting] | str:
    """Each setting of a server, or why it cannot start."""
    with open_lab(bindir, patience=patience) as lab:
        lab.programs.imposed = imposed
        try:
            node = lab.initdb("settings").start()
            return {name: _Setting(*rest) for name, *rest in node.sql(_LISTING)}
        except (Misbehaved, process.Failed, psycopg.Error) as error:
            return str(error)
