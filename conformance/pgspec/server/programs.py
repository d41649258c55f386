"""Runs the programs of one PostgreSQL install, unprivileged and in a clean environment.

Those of an untrusted install are confined to their working folder.
"""

import os
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pgspec.toolchain import process, sandbox, unprivileged

How = Literal["died", "hung", "answered-wrongly"]

_TOLD: dict[tuple[str, ...], str] = {}


class Misbehaved(Exception):
    """The server died, hung or gave a wrong answer. `node` says which, if that is known."""

    def __init__(self, message: str, how: How = "answered-wrongly", node: str = "") -> None:
        super().__init__(message)
        self.how, self.node = how, node


def has_exited(child: "subprocess.Popen[bytes]", seconds: float | None) -> bool:
    """Wait for so long. With a limit `Popen.wait` polls, and is late by up to 50 ms."""
    with suppress(AttributeError, OSError):
        if child.poll() is None:
            with os.fdopen(os.pidfd_open(child.pid), "rb") as handle:
                waiting = select.poll()
                waiting.register(handle, select.POLLIN)
                if not waiting.poll(None if seconds is None else seconds * 1000):
                    return False
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


@dataclass
class Programs:
    """`folder` is their working folder, and holds the sockets that they connect to.

    With `patience`, no program, statement or wait may take more than that many seconds.
    `clusters_from` is the bin folder of another build, whose initdb is to be used.
    Every server starts with the `imposed` settings, which outrank its own.
    Every program gets the `variables` in its environment.
    """

    bindir: Path
    folder: Path
    patience: float | None = None
    clusters_from: Path | None = None
    imposed: Mapping[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def for_initdb(self) -> "Programs":
        """Those that make new clusters."""
        return replace(self, bindir=self.clusters_from or self.bindir)

    def run(self, program: str, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
        """Run a program to its end and return its standard output."""
        command: process.Command = [self.bindir / program, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with process.started(command, **pipes, **self.confined(env)) as child:
            try:
                out, err = child.communicate(timeout=self.patience)
            except subprocess.TimeoutExpired:
                raise Misbehaved(
                    f"{program} did not end in {self.patience:.0f} s", "hung"
                ) from None
        if child.returncode != 0:
            raise process.Failed(command, child.returncode, (out + err).decode(errors="replace"))
        return os.fsdecode(out)

    def told(self, program: str, *arguments: str) -> str:
        """As `run`, for what depends on the program alone, and so is asked just once."""
        key = (self.stamp(program), *arguments)
        if key not in _TOLD:
            _TOLD[key] = self.run(program, *arguments)
        return _TOLD[key]

    def stamp(self, program: str) -> str:
        """It changes if the program is replaced."""
        status = (self.bindir / program).stat()
        return f"{self.bindir / program} {status.st_ino} {status.st_size} {status.st_ctime_ns}"

    @contextmanager
    def launched(self, program: str, *arguments: str) -> Iterator[Callable[[], str]]:
        """Start a program of the install, or else of the system. It ends with the block.

        What this yields waits for it, and is then as `run`.
        """
        own = self.bindir / program
        command: process.Command = [own if own.exists() else program, *arguments]

        def ended() -> str:
            if not has_exited(child, self.patience):
                raise Misbehaved(f"{program} did not end in {self.patience:.0f} s", "hung")
            out.seek(0)
            err.seek(0)
            if child.returncode != 0:
                raise process.Failed(command, child.returncode, err.read().decode(errors="replace"))
            return os.fsdecode(out.read())

        with (
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
            process.started(command, stdout=out, stderr=err, **self.confined()) as child,
        ):
            yield ended

    def confined(self, env: dict[str, str] | None = None) -> dict[str, Any]:
        """Keyword arguments for `process`, for the install's programs and all that writes here."""
        box = sandbox.around(self.bindir.parent, *self._others).writing(self.folder)
        box = replace(box, shares_pids=True)
        options = box.options(self.folder, self._environment(box.inherited(), env))
        before, options = unprivileged.by_setpriv(options)
        return {**options, "before": before}

    def options(self, env: dict[str, str] | None = None) -> dict[str, Any]:
        """Keyword arguments for `subprocess`, for a system program that only looks at a server."""
        environment = self._environment(os.environ, env)
        return {"cwd": self.folder, "env": environment, **unprivileged.run_as()}

    @property
    def _others(self) -> list[Path]:
        return [self.clusters_from.parent] if self.clusters_from else []

    def _environment(self, outer: Mapping[str, str], env: dict[str, str] | None) -> dict[str, str]:
        """The user's PG* variables are not passed on."""
        inherited = {name: value for name, value in outer.items() if name[:2] != "PG"}
        ours = {"LC_ALL": "C", "HOME": str(self.folder), "PGHOST": str(self.folder)}
        login = {"PGUSER": "postgres", "PGDATABASE": "postgres"}
        return inherited | ours | login | self.variables | (env or {})
