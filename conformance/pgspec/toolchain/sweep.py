"""The process that outlives pgspec, and clears away what `warden` has told it of."""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pgspec.toolchain import strays

_GRACE_SECONDS = 5
_POLL_SECONDS = 0.05


def main() -> None:
    """Wait for the end of standard input."""
    left: set[int | str] = set()
    for line in sys.stdin:
        watched, charge = json.loads(line)
        (left.add if watched else left.discard)(charge)
    folders = [Path(charge) for charge in left if isinstance(charge, str)]
    # First, since a postmaster that is killed with its driver's group orphans its backends.
    for folder in folders:
        strays.stop_servers_in(folder)
    _end({charge for charge in left if isinstance(charge, int)})
    for folder in folders:
        strays.stop_servers_in(folder)  # any that a driver has started since
        shutil.rmtree(folder, ignore_errors=True)


def _end(groups: set[int]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for group in groups:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while groups and (groups := groups & _live_groups()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


def _live_groups() -> set[int]:
    found = set()
    for member in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if member.status() != psutil.STATUS_ZOMBIE:
                found.add(os.getpgid(member.pid))
    return found


if __name__ == "__main__":
    main()
