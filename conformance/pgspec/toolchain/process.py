"""Runs outside programs so that none of their children survives pgspec."""

import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pgspec.errors import NoVerdict
from pgspec.toolchain import strays, warden

Command = Sequence[str | Path]

_GRACE_SECONDS = 5

# One entry for each stop that is under way, since pools of threads can be nested.
_stopping: list[None] = []
_stopped: set[int] = set()


class Failed(NoVerdict):
    """A program exited with an error. `output` is the end of what it printed."""

    def __init__(self, command: Command, status: int, output: str) -> None:
        self.output = tail(output)
        super().__init__(f"{Path(command[0]).name} exited with status {status}:\n{self.output}")


def tail(text: str, lines: int = 25) -> str:
    """The last lines of a program's output, indented and cut to a readable width."""
    return "\n".join(f"  {line[:300]}" for line in text.strip().splitlines()[-lines:])


def spawn(command: Command, before: Command = (), **options: Any) -> "subprocess.Popen[bytes]":
    """Start a program in a session of its own, with some words `before` its command."""
    return subprocess.Popen([*before, *command], start_new_session=True, **options)


@contextmanager
def started(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a program in a process group of its own, and end the group on the way out.

    The options are those of `spawn`, and `through`: a sandbox's command that is to run it.
    """
    through = options.pop("through", ())
    options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("umask", 0o022)
    warden.prepare()
    with (
        spawn([*through, *command], **options) as child,
        warden.watching(child.pid),
    ):
        try:
            require_not_stopping()
            yield child
        finally:
            try:
                if child.poll() is None:
                    _signal_group(child.pid, signal.SIGTERM)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_GRACE_SECONDS)
            finally:
                _signal_group(child.pid, signal.SIGKILL)


def stop_all() -> None:
    """End the programs and servers that any thread has started, and refuse to start more."""
    _stopping.append(None)
    charges = warden.charges()
    for folder in (charge for charge in charges if isinstance(charge, Path)):
        strays.stop_servers_in(folder)
    leaders = {charge for charge in charges if isinstance(charge, int)}
    _stopped.update(leaders)
    for leader in leaders:
        _signal_group(leader, signal.SIGTERM)

    def insist() -> None:
        for leader in leaders.intersection(warden.charges()):
            _signal_group(leader, signal.SIGKILL)

    timer = threading.Timer(_GRACE_SECONDS, insist)
    timer.daemon = True
    timer.start()


def is_ending(child: "subprocess.Popen[bytes]") -> bool:
    """Whether a program has ended, or `stop_all` has told it to."""
    return child.pid in _stopped or child.poll() is not None


def require_not_stopping() -> None:
    """Fail if `stop_all` has been called."""
    if _stopping:
        raise NoVerdict("interrupted")


def allow_more() -> None:
    """Undo the refusal of one `stop_all`, once the threads that it was meant for have ended."""
    _stopping.pop()


def _signal_group(leader: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def output(command: Command, *, stdin: bytes = b"", **options: Any) -> str:
    """Run a program and return its standard output, or raise `Failed`."""
    pipe = subprocess.PIPE
    with started(command, stdin=pipe, stdout=pipe, stderr=pipe, **options) as child:
        out, err = child.communicate(stdin)
    if child.returncode != 0:
        raise Failed(command, child.returncode, (out + err).decode(errors="replace"))
    return os.fsdecode(out)


def logged(
    command: Command,
    log: Path,
    *,
    env: Mapping[str, str],
    on_line: Callable[[str], None] = lambda _line: None,
    **options: Any,
) -> None:
    """Run a program, appending what it prints to `log`, or raise `Failed`."""
    lines = []
    with (
        log.open("a", buffering=1, encoding="utf-8") as file,
        started(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
        ) as child,
    ):
        print("$", shlex.join(map(str, command)), file=file)
        for raw in child.stdout or ():
            lines.append(raw.decode(errors="replace"))
            file.write(lines[-1])
            on_line(lines[-1])
        status = child.wait()
    if status != 0:
        raise Failed(command, status, "".join(lines))
