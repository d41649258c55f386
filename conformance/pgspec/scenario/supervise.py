"""Watches the servers of a lab while something plays on them, and says how that went wrong.

Every command that runs a scenario or a script does so through here.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psycopg

from pgspec.errors import BadInput, NoVerdict, PgspecError
from pgspec.server import Lab, Misbehaved, Skipped, runaway
from pgspec.toolchain import process
from pgspec.verdicts import Mishap

# What no scenario asks for, and the postmaster may recover from before one notices.
_CRASH = re.compile(
    r"TRAP: failed .*|PANIC:  .*|^.*was terminated by signal (?:4|6|7|8|11):.*", re.MULTILINE
)
_OUT_OF_RESOURCES = re.compile("No space left on device|Cannot allocate memory")
# Errors that mean a server died or its data is damaged, not that the scenario is wrong.
_SERVER_FAULTS = (psycopg.OperationalError, psycopg.InternalError)


@dataclass(frozen=True)
class Ending:
    """A run that went wrong. Unless it `is_servers` fault for sure, it may be the scenario's."""

    how: Mishap
    problem: str
    is_servers: bool


def supervised(lab: Lab, play: Callable[[], object], spool: Path) -> Ending | None:
    """None if all went well. Only `Skipped`, `BadInput` and a fault of the machine are raised."""
    try:
        with runaway.stopped(lab, spool):
            play()
    except BadInput:
        raise
    except Skipped:
        if not (crash := _crash_in(lab)):
            raise
        return Ending("died", crash, is_servers=True)
    except Exception as error:
        process.require_not_stopping()
        ending = _after(error, _crash_in(lab))
        if _OUT_OF_RESOURCES.search(ending.problem) and not lab.feigns_shortage:
            raise NoVerdict(f"the machine is out of space or memory: {ending.problem}") from error
        if ending.how != "died" and (extension := _unavailable_extension(error)):
            raise Skipped(f"the server has no extension {extension}") from error
        return ending
    crash = _crash_in(lab)
    return Ending("died", crash, is_servers=True) if crash else None


def _after(error: Exception, crash: str) -> Ending:
    is_foreseen = isinstance(error, Misbehaved | psycopg.Error | PgspecError)
    told = str(error) if is_foreseen else repr(error)
    if crash or _CRASH.search(told):
        return Ending("died", f"{crash}\n{told}".strip(), is_servers=True)
    if isinstance(error, Misbehaved):
        return Ending(error.how, told, is_servers=True)
    if isinstance(error, psycopg.errors.QueryCanceled):
        return Ending("hung", told, is_servers=True)
    if isinstance(error, _SERVER_FAULTS):
        is_lost = isinstance(error, psycopg.OperationalError) and error.sqlstate is None
        return Ending("died" if is_lost else "raised-an-error", told, is_servers=True)
    is_refusal = isinstance(error, psycopg.Error | process.Failed)
    how: Mishap = "raised-an-error" if is_refusal else "broke-off"
    return Ending(how, f"the scenario could not run: {told}", is_servers=False)


def _crash_in(lab: Lab) -> str:
    crashes = ((node.name, _CRASH.search(node.unforeseen_log())) for node in lab.nodes.values())
    return next((f"{name} logged: {crash[0][:300]}" for name, crash in crashes if crash), "")


def _unavailable_extension(error: Exception) -> str | None:
    if not isinstance(error, psycopg.errors.FeatureNotSupported):
        return None
    found = re.match(r'extension "(\w+)" is not available', str(error))
    return found[1] if found else None
