"""The file through which traps are armed and watched. Its layout is that of traps.h."""

import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import get_args

from pgspec.build import buildtools, marks
from pgspec.build.blocks import Entry
from pgspec.errors import BadInput
from pgspec.server.traps.sites import Action, Call, Failure, Line, Process, Site
from pgspec.toolchain import cache, process, unprivileged

# Joined in this order, they compile as one file.
SOURCES = tuple(Path(__file__).with_name(name) for name in ("traps.h", "traps.c", "calls.c"))
MOST_TRAPS = 255
MOST_ENTRIES = 64

_SIZE = 1024
_WORD = struct.Struct("=I")
_USED, _POSTMASTER, _FILTER = 0, 4, 512
_ORDER = struct.Struct(f"=5I12s16s16s32s160s{2 * MOST_ENTRIES}I")
_OUTCOME = struct.Struct("=3I2i36s200s")
_LIBRARY = "pgspec-traps.so"


@dataclass(frozen=True)
class Order:
    """A trap, as the library takes it. `entries` are those of its line in a measured build."""

    site: Site
    action: Action
    nth: int = 1
    times: int = 1
    process: Process | None = None
    seconds: float = 2.0
    entries: Sequence[Entry] = ()

    def __post_init__(self) -> None:
        call = self.call
        if min(self.nth, self.times) < 1:
            raise BadInput("a trap counts its passes and springs from 1")
        if call and self.action == "short" and call.family not in ("any", "read", "write"):
            raise BadInput(f"only a read or a write can be short, and not a call to {call.family}")
        if call and call.after and (self.action == "short" or call.family == "allocate"):
            raise BadInput("an allocation or a short call can only be trapped beforehand")

    @property
    def fails(self) -> bool:
        return self.action in get_args(Failure)

    @property
    def call(self) -> Call | None:
        """That at which it springs, unless it does so at a line."""
        if isinstance(self.site, Call):
            return self.site
        return self.site.then or (Call("any") if self.fails else None)

    @property
    def line(self) -> str:
        """As the hook of a patch names it."""
        return f"{self.site.file}:{self.site.line}" if isinstance(self.site, Line) else ""


@dataclass(frozen=True)
class Outcome:
    """How often a site was passed, the trap sprang, and a hold ended by itself.

    The rest tells of the last spring. `files` is the class of its file: one of `Files`, or "other".
    """

    passes: int
    springs: int
    expiries: int
    pid: int
    postmaster: int
    process: str
    files: str


class Table:
    """The traps of one server, in a new file. Each is known by the number that `arm` gives."""

    def __init__(self, path: Path, datadir: Path) -> None:
        self.variables = {"PGSPEC_TRAPS": str(path), "PGSPEC_TRAPS_DATA": str(datadir)}
        # Kept open, since a patched server could put a link in its place.
        self._file = path.open("xb+", buffering=0)
        self._file.truncate(_SIZE * (MOST_TRAPS + 1))
        unprivileged.give(path)
        self._used = 0
        self._entries: dict[int, Sequence[Entry]] = {}

    def arm(self, order: Order) -> int:
        if self._used == MOST_TRAPS:
            raise BadInput(f"a node can have only {MOST_TRAPS} traps")
        number, call = self._used + 1, order.call
        counts = order.nth, order.times, round(order.seconds * 1000), bool(call and call.after)
        words = (call.family, call.files) if call else ("", "")
        texts = order.action, *words, order.process or "", order.line[-159:]
        entries = [value for entry in order.entries[:MOST_ENTRIES] for value in entry]
        entries += [0] * (2 * MOST_ENTRIES - len(entries))
        packed = _ORDER.pack(False, *counts, *map(os.fsencode, texts), *entries)
        os.pwrite(self._file.fileno(), packed, number * _SIZE)
        self._used = number
        self._entries[number] = order.entries
        self._set(_USED, self._used)
        self._write_filter()
        self._set(number * _SIZE, True)
        return number

    def disarm(self, number: int) -> None:
        """Those whom it holds go on."""
        self._entries.pop(number, None)
        self._set(number * _SIZE, False)
        self._write_filter()

    def outcome(self, number: int) -> Outcome:
        passes, springs, expiries, pid, postmaster, *texts = _OUTCOME.unpack(
            self._get(number * _SIZE + _ORDER.size, _OUTCOME.size)
        )
        who, files = (text.partition(b"\0")[0].decode(errors="replace") for text in texts)
        return Outcome(passes, springs, expiries, pid, postmaster, who, files)

    @property
    def postmaster(self) -> int:
        """The id of the one that was started last, or 0."""
        return int(_WORD.unpack(self._get(_POSTMASTER, _WORD.size))[0])

    def close(self) -> None:
        """Disarm every trap. The table cannot be used any more."""
        for number in list(self._entries):
            self.disarm(number)
        self._file.close()

    def _write_filter(self) -> None:
        wanted = bytearray(marks.FILTER)
        for entry in chain.from_iterable(self._entries.values()):
            wanted[entry.block // 4 % marks.FILTER] = 1
        os.pwrite(self._file.fileno(), wanted, _FILTER)

    def _get(self, place: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, place).ljust(size, b"\0")

    def _set(self, place: int, value: int) -> None:
        os.pwrite(self._file.fileno(), _WORD.pack(value), place)


def library(folder: Path) -> Path:
    """A copy for LD_PRELOAD in a lab's folder, which a confined server can reach."""

    def build(entry: Path) -> None:
        flags = ["-O2", "-shared", "-fPIC", "-o"]
        process.output([*buildtools.compiler(), *flags, entry / _LIBRARY, *SOURCES[1:], "-ldl"])

    built = cache.entry("tools", "traps", [source.read_bytes() for source in SOURCES], build)
    with suppress(FileExistsError), (folder / _LIBRARY).open("xb") as copy:
        os.fchmod(copy.fileno(), 0o755)
        copy.write((built / _LIBRARY).read_bytes())
    return folder / _LIBRARY
