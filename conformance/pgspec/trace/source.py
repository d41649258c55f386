"""The lines of a trace's file, plain or gzipped, within the limits on their length and number."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pgspec.errors import BadInput, NoVerdict

STANDARD_INPUT = "-"
LONGEST_LINE = 64 * 1024
MOST_LINES = 2_000_000_000
# Real traces shrink 10 to 30 times. Numbering alone keeps any from shrinking much over 100 times.
MOST_EXPANSION = 300

_EXPANSION_ALLOWANCE = 1 << 22
_GZIP = b"\x1f\x8b"


class _Counted:
    """A stream that knows how much of it has been read."""

    def __init__(self, stream: "io.BufferedReader[Any]") -> None:
        self._stream = stream
        self.taken = 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.taken += len(data)
        return data


@contextmanager
def opened(name: str) -> Iterator[Iterator[list[bytes]]]:
    """Lists of whole lines. An error is about the line after the last one given."""
    try:
        source = sys.stdin.fileno() if name == STANDARD_INPUT else name
        stream = io.BufferedReader(io.FileIO(source, closefd=name != STANDARD_INPUT))
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from error
    with stream:
        yield _lines(_blocks(stream))


def _blocks(stream: "io.BufferedReader[Any]") -> Iterator[bytes]:
    """No block is longer than a line may be."""
    try:
        if stream.peek(2)[:2] != _GZIP:
            yield from iter(lambda: stream.read1(LONGEST_LINE), b"")
            return
        packed: Any = _Counted(stream)
        unpacked, size = gzip.GzipFile(fileobj=packed, mode="rb"), 0
        while block := unpacked.read1(LONGEST_LINE):
            size += len(block)
            if size > MOST_EXPANSION * packed.taken + _EXPANSION_ALLOWANCE:
                raise BadInput(f"the file unpacks to more than {MOST_EXPANSION} times its size")
            yield block
    except EOFError as error:
        raise NoVerdict("the compressed trace is cut short") from error
    except (OSError, zlib.error) as error:
        raise BadInput(f"cannot be read: {error}") from error


def _lines(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    begun, count = b"", 0
    for block in blocks:
        lines = io.BytesIO(block).readlines()
        lines[0] = begun + lines[0]
        if len(lines[0]) > LONGEST_LINE:
            raise BadInput(f"the line is longer than {LONGEST_LINE} bytes")
        begun = b"" if block.endswith(b"\n") else lines.pop()
        if (count := count + len(lines)) > MOST_LINES:
            raise NoVerdict(f"the trace has more than {MOST_LINES} lines")
        if lines:
            yield lines
    if begun:
        yield [begun]
