"""Stops servers that were left running. pg_ctl detaches them from our process groups."""

import os
import re
import signal
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

_GRACE_SECONDS = 5
_POLL_SECONDS = 0.02


def stop_servers_in(scratch: Path) -> None:
    """Stop every postmaster whose data folder is inside `scratch`, and its children.

    Then end whatever else is left in a sandbox that was confined to that folder.
    """
    family = []
    for server in psutil.process_iter():
        with suppress(psutil.Error):
            if _serves_from(server.cmdline(), scratch):
                family += [server, *server.children(recursive=True)]
                # An immediate shutdown, unlike SIGKILL, releases the shared memory.
                server.send_signal(signal.SIGQUIT)
    deadline = time.monotonic() + _GRACE_SECONDS
    while (family := list(filter(_is_alive, family))) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    for survivor in family:
        with suppress(psutil.Error):
            survivor.kill()
    deadline = time.monotonic() + _GRACE_SECONDS
    while (inmates := _confined_to(scratch)) and time.monotonic() < deadline:
        for inmate in inmates:
            with suppress(psutil.Error):
                inmate.kill()
        time.sleep(_POLL_SECONDS)


def _confined_to(scratch: Path) -> list[psutil.Process]:
    """A process can leave its group and its parent, but not the mounts of its sandbox."""
    escaped = re.sub(rb"[ \t\n\\]", lambda c: b"\\%03o" % ord(c[0]), os.fsencode(scratch.resolve()))

    def has_mounted(pid: int) -> bool:
        try:
            mounts = Path(f"/proc/{pid}/mountinfo").read_bytes()
        except OSError:
            return False
        return escaped in (line.split(b" ")[4] for line in mounts.splitlines())

    if has_mounted(os.getpid()):  # then it tells no sandbox from the rest of the machine
        return []
    return [member for member in psutil.process_iter() if has_mounted(member.pid)]


def _is_alive(process: psutil.Process) -> bool:
    # In a container without an init process, nothing reaps a dead server.
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _serves_from(command: list[str], scratch: Path) -> bool:
    return (
        bool(command)
        and Path(command[0]).name == "postgres"
        and any(
            option == "-D" and Path(value).is_relative_to(scratch)
            for option, value in pairwise(command)
        )
    )
