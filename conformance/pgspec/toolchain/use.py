"""Which parts of the cache running commands use, so that `pgspec clean` can spare them.

Each part is one byte of one file, on which its users hold a shared lock until they end.
"""

import fcntl
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_lock = threading.Lock()
# Closing any descriptor of the file would drop all our locks, so there is only ever this one.
_opened: tuple[Path, int] | None = None


def declare(root: Path, part: Path) -> None:
    """Use a part from now on. If it is being removed, wait until it is gone."""
    with suppress(OSError):  # there is no cache yet, or it is not ours
        fcntl.lockf(_descriptor(root), fcntl.LOCK_SH, 1, _byte(root, part))


@contextmanager
def alone(root: Path, part: Path) -> Iterator[bool]:
    """Whether no other process uses a part. If so, none can begin to while the block runs."""
    descriptor, byte = _descriptor(root), _byte(root, part)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        free = False
    else:
        free = True
    try:
        yield free
    finally:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, byte)


def _byte(root: Path, part: Path) -> int:
    return zlib.crc32(os.fsencode(part.relative_to(root)))


def _descriptor(root: Path) -> int:
    global _opened
    with _lock:
        if _opened is None or _opened[0] != root:
            path = root / "locks" / "in-use"
            try:
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
            except OSError:
                descriptor = os.open(path, os.O_RDONLY)
            with suppress(OSError):
                os.fchmod(descriptor, 0o644)
            if _opened:
                os.close(_opened[1])
            _opened = root, descriptor
        return _opened[1]
