"""Copies of the files that a mail refers to, under names that cfbot ignores.

cfbot tests the newest patch or archive in a thread, whoever sent it, unless its name begins with
"nocfbot".
"""

import gzip
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from pgspec.report.digest import Attachment

LARGEST = 500_000

_PREFIX = "nocfbot-"
_LARGEST_UNPACKED = 40 * LARGEST
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Enclosed:
    """`data` is None if the file is not attached; `about` then says why."""

    name: str
    data: bytes | None
    about: str


def enclosed(attachment: Attachment, folder: Path) -> Enclosed:
    """The copy's name is that of no other file in `folder`."""
    path, about, name = attachment.path, attachment.about, _name(attachment)
    if not path.is_file():
        return withheld(attachment, "the file is gone")
    too_large = withheld(attachment, f"it is over {LARGEST // 1000} kB")
    if path.stat().st_size > _LARGEST_UNPACKED:
        return too_large
    data = path.read_bytes()
    if attachment.packed and not data.startswith(_GZIP):
        data, name = gzip.compress(data, mtime=0), f"{name}.gz"
    if len(data) > LARGEST:
        return too_large
    taken = folder / f"{_PREFIX}{name}"
    if taken.exists() and not (taken.is_file() and taken.read_bytes() == data):
        name = f"{hashlib.sha256(data).hexdigest()[:6]}-{name}"
    return Enclosed(f"{_PREFIX}{name}", data, about)


def withheld(attachment: Attachment, why: str) -> Enclosed:
    """A file that is named and not attached."""
    return Enclosed(_name(attachment), None, f"{attachment.about}; not attached, as {why}")


def _name(attachment: Attachment) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", attachment.path.name.removeprefix(_PREFIX))[-44:]
