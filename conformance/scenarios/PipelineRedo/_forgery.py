"""Finds records in a stopped server's WAL, and makes them wrong in ways that no checksum shows."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pgspec.server import Node
from pgspec.trace import lsn

PAGE, SEGMENT = 8192, 1 << 20
# Offsets in XLogRecord, where a short main data follows its own header, and in XLogPageHeaderData
XL_PREV, MAIN_DATA = 8, 26
XLP_INFO, XLP_TLI = 2, 4

_XL_CRC, _RECORD_HEADER, _PAGE_HEADER = 20, 24, 24
_CASTAGNOLI = 0x82F63B78


@dataclass(frozen=True)
class Record:
    """A record of timeline 1 that lies within one segment, with pg_waldump's description."""

    file: Path
    position: int
    length: int
    description: str

    @property
    def next_page(self) -> int:
        """Where in the file the page after that of its first byte begins."""
        return self.position % SEGMENT // PAGE * PAGE + PAGE

    def forge(self, offset: int, value: int) -> None:
        """Set four bytes of the record, and give it the checksum to match."""
        content = bytearray(self.file.read_bytes())
        onward = range(self.position % SEGMENT, SEGMENT)
        usable = (place for place in onward if place % PAGE >= _PAGE_HEADER)
        places = [next(usable) for _ in range(self.length)]
        record = bytearray(content[place] for place in places)
        struct.pack_into("=I", record, offset, value)
        struct.pack_into("=I", record, _XL_CRC, _crc(record[_RECORD_HEADER:] + record[:_XL_CRC]))
        for place, byte in zip(places, record, strict=True):
            content[place] = byte
        self.file.write_bytes(content)

    def overwrite(self, place: int, data: bytes) -> None:
        """Put these bytes in its file."""
        with self.file.open("r+b") as file:
            file.seek(place)
            file.write(data)

    @contextmanager
    def restored_after(self) -> Iterator["Record"]:
        """Undo what the block does to its file."""
        original = self.file.read_bytes()
        yield self
        self.file.write_bytes(original)


def records(node: Node, start: str, end: str) -> list[Record]:
    """The records between two positions."""
    folder = node.path("pg_wal")
    dump = node.programs.run("pg_waldump", "-p", folder, "-s", start, "-e", end)
    found = []
    for length, where, description in re.findall(r"/ *(\d+), tx: .*? lsn: (\S+), (.*)", dump):
        position = lsn.parse(where)
        name = f"{1:08X}{position >> 32:08X}{position % 2**32 // SEGMENT:08X}"
        found.append(Record(node.path(folder / name), position, int(length), description))
    return found


def first(listed: list[Record], text: str) -> Record:
    """The first record with this in its description."""
    return next(record for record in listed if text in record.description)


def _crc(data: bytearray) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ _CASTAGNOLI * (crc & 1)
    return crc ^ 0xFFFFFFFF
