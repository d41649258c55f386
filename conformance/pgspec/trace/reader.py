"""Reads a trace as a stream, and refuses one that is malformed or not whole."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

import msgspec

from pgspec.errors import BadInput, NoVerdict, PgspecError
from pgspec.trace import lsn
from pgspec.trace.schema import FORMAT, VERSION, End, EventType, Header, Schema

STANDARD_INPUT = "-"
LONGEST_LINE = 64 * 1024

_GZIP = b"\x1f\x8b"
_LIFE_CYCLE = frozenset(["Start", "Crash", "Stop", "Unfinished"])


class Reader:
    """Raises `BadInput` for what is malformed and `NoVerdict` for what is missing."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        self.line = 0
        self.window = lsn.Window()
        self._stream = stream
        self._lines = self._read_lines()
        # Blank lines are the only reason why an event's line is not its number plus one.
        self._blanks: list[tuple[int, int]] = []
        self._filled = 0
        self.header = self._read_header()

    def events(self, schema: Schema) -> Iterator[tuple[EventType, Any, bytes]]:
        """Each event with its type and its line, once the trace is known whole up to it."""
        count, steps, run = 0, 0, _Run(self)
        for line in self._lines:
            event = self._decoded(schema.decode, line)
            if type(event) is End:
                self._check_end(event, count, steps, run)
                return
            count += 1
            if event.seq != count:
                raise self.error(NoVerdict, _out_of_sequence(count, event.seq))
            kind = schema.types[type(event)]
            if kind.name in _LIFE_CYCLE:
                run.life_cycle(kind.name, event)
            else:
                steps += 1
                if run.unfinished or not run.open:
                    run.check_possible(event)
            try:
                for field in kind.lsns:
                    setattr(event, field, self.window.number(getattr(event, field)))
            except OverflowError as error:
                raise self.error(BadInput, f"a number is too large for TLC: {error}") from error
            yield kind, event, line
        raise self.error(NoVerdict, f"the trace is cut short: no End record after event {count}")

    def line_of(self, seq: int) -> int:
        """The line on which an event that has been read stands."""
        return seq + 1 + max((blank for before, blank in self._blanks if before <= seq), default=0)

    def error(self, kind: type[PgspecError], cause: str) -> PgspecError:
        """An error that names the file and the current line."""
        return kind(f"{self.name}:{max(self.line, 1)}: {cause}")

    def _read_lines(self) -> Iterator[bytes]:
        try:
            for line in iter(partial(self._stream.readline, LONGEST_LINE + 1), b""):
                self.line += 1
                if len(line) > LONGEST_LINE:
                    raise self.error(BadInput, f"the line is longer than {LONGEST_LINE} bytes")
                if self.line == 1:
                    line = line.removeprefix(codecs.BOM_UTF8)
                if line.isspace() or not line:
                    if self._blanks and self._blanks[-1][0] == self._filled:
                        self._blanks.pop()
                    self._blanks.append((self._filled, self.line - self._filled))
                else:
                    self._filled += 1
                    yield line
        except EOFError as error:
            raise self.error(NoVerdict, "the compressed trace is cut short") from error
        except (OSError, zlib.error) as error:
            raise self.error(BadInput, f"cannot be read: {error}") from error

    def _read_header(self) -> Header:
        line = next(self._lines, None)
        if line is None:
            raise self.error(NoVerdict, "the trace is empty")
        if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise self.error(BadInput, "the file is in UTF-16; convert it to UTF-8")
        not_a_trace = f'not a pgspec trace, whose first line is JSON with "format": "{FORMAT}"'
        if FORMAT.encode() not in line:
            raise self.error(BadInput, not_a_trace)
        fields = self._decoded(msgspec.json.decode, line)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise self.error(BadInput, not_a_trace)
        if (version := fields.get("version")) != VERSION:
            cause = f"unknown trace format version {version!r:.40}; this pgspec reads {VERSION}"
            raise self.error(BadInput, cause)
        header: Header = self._decoded(partial(msgspec.json.decode, type=Header), line)
        return header

    def _decoded(self, decode: Any, line: bytes) -> Any:
        try:
            return decode(line)
        except msgspec.ValidationError as error:
            cause = str(error)[:300]
            if cause.endswith("`$.event`"):
                cause = f"unknown event: {cause}"
            elif "<= 2147483647" in cause:
                cause = f"a number is too large for TLC: {cause}"
            raise self.error(BadInput, cause) from error
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if "truncated" in str(error) and not line.endswith(b"\n"):
                raise self.error(NoVerdict, "the trace is cut short within a line") from error
            raise self.error(BadInput, f"not JSON: {error}") from error

    def _check_end(self, end: End, count: int, steps: int, run: "_Run") -> None:
        if end.events != count:
            raise self.error(NoVerdict, f"the End record counts {end.events} events, not {count}")
        if run.open:
            raise self.error(NoVerdict, "the trace is cut short: the server never stops")
        if steps == 0:
            raise self.error(NoVerdict, "the trace is empty: it has no step of the protocol")
        if next(self._lines, None) is not None:
            raise self.error(BadInput, "there is more after the End record")


class _Run:
    """The server's life between one Start and the next. Only a crash excuses a missing event."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.open = False
        self.crashed = False
        self.unfinished: set[int] = set()

    def life_cycle(self, name: str, event: Any) -> None:
        if name != "Start":
            self.check_possible(event)
        if name == "Crash":
            self.crashed = True
        elif name == "Unfinished":
            self.unfinished.add(event.pid)
        else:
            if self.unfinished and not self.crashed:
                raise self._gap("an event is unfinished, although there was no crash")
            if name == "Start" and self.open and not self.crashed:
                raise self._gap("the server starts again without having stopped or crashed")
            if name == "Stop" and event.lost:
                raise self._gap(f"the server could not write {event.lost} events")
            self.open, self.crashed, self.unfinished = name == "Start", False, set()

    def check_possible(self, event: Any) -> None:
        if not self.open:
            raise self._gap("the Start event before this one is missing")
        if event.pid in self.unfinished:
            raise self._gap(f"process {event.pid} goes on after an event that it left unfinished")

    def _gap(self, cause: str) -> PgspecError:
        return self._reader.error(NoVerdict, cause)


def _out_of_sequence(expected: int, found: int) -> str:
    if found > expected:
        return f"a gap: event {expected} is missing, and the next is {found}"
    return f"event {found} is repeated or out of order: {expected} is due"


@contextmanager
def opened(name: str) -> Iterator[Reader]:
    """A file, or standard input for "-", plain or gzipped, with its header read."""
    with ExitStack() as stack:
        try:
            source = sys.stdin.fileno() if name == STANDARD_INPUT else name
            file = io.FileIO(source, closefd=name != STANDARD_INPUT)
            stream: Any = stack.enter_context(io.BufferedReader(file, 1 << 18))
            if stream.peek(2)[:2] == _GZIP:
                stream = stack.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=stream)))
        except OSError as error:
            raise BadInput(f"{name}: {error.strerror}") from error
        yield Reader("standard input" if name == STANDARD_INPUT else name, stream)
