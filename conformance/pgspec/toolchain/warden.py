"""Has programs ended and temporary folders removed even if pgspec is killed.

A second process is told of each through a pipe. When the pipe closes, for whatever reason, it
clears away those that were not withdrawn: see `sweep`.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The leader of a process group, or a folder.
Charge = int | Path

_lock = threading.Lock()
_sweeper: "subprocess.Popen[bytes] | None" = None
_charges: set[Charge] = set()


def prepare() -> None:
    """Start the second process now, so that telling it of a program takes no time."""
    global _sweeper
    with _lock:
        if _sweeper is None:
            _sweeper = subprocess.Popen(
                [sys.executable, "-m", "pgspec.toolchain.sweep"],
                bufsize=0,
                stdin=subprocess.PIPE,
                # Whoever reads our output must not be kept waiting for it.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=Path(__file__).parents[2],  # where -m finds this very package
                start_new_session=True,
            )


@contextmanager
def watching(charge: Charge) -> Iterator[None]:
    """If pgspec dies within the block, the group is ended or the folder removed.

    The block must do that itself on its way out. Servers with data in the folder are stopped.
    """
    prepare()
    _charges.add(charge)
    _tell(True, charge)
    try:
        yield
    finally:
        _charges.discard(charge)
        # A folder is still there if a second Ctrl-C has cut its removal short.
        if not (isinstance(charge, Path) and charge.exists()):
            _tell(False, charge)


def charges() -> list[Charge]:
    """What is being watched now, for any thread."""
    return list(_charges)


def _tell(watched: bool, charge: Charge) -> None:
    line = json.dumps([watched, charge], default=str) + "\n"
    with _lock, suppress(BrokenPipeError):
        if _sweeper and _sweeper.stdin:
            _sweeper.stdin.write(line.encode())


def _release() -> "subprocess.Popen[bytes] | None":
    global _sweeper
    sweeper, _sweeper = _sweeper, None
    if sweeper and sweeper.stdin:
        sweeper.stdin.close()
    return sweeper


@atexit.register
def _finish() -> None:
    if sweeper := _release():
        with suppress(KeyboardInterrupt):
            sweeper.wait()


# A forked copy of us would keep the pipe open after our death.
os.register_at_fork(after_in_child=_release)
