"""Reads a trace as a stream, and refuses one that is malformed or not whole."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, compress
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from pgspec.errors import BadInput, NoVerdict, PgspecError
from pgspec.trace import lsn, source
from pgspec.trace.schema import FORMAT, VERSION, End, EventType, Header, Schema
from pgspec.trace.source import LONGEST_LINE, STANDARD_INPUT

__all__ = ["DEEPEST_NESTING", "LONGEST_LINE", "STANDARD_INPUT", "Batch", "Reader", "opened"]

DEEPEST_NESTING = 100

_LIFE_CYCLE = frozenset(["Start", "Crash", "Stop", "Unfinished"])
_TOO_DEEP = f"the JSON is nested more than {DEEPEST_NESTING} deep"
_NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_SEQ = attrgetter("seq")


class Batch(NamedTuple):
    """Consecutive events. `shapes` are their classes, and so keys of `Schema.types`."""

    events: list[Any]
    shapes: list[type]
    lines: list[bytes]
    line_numbers: Sequence[int]


class Reader:
    """Raises `BadInput` for what is malformed and `NoVerdict` for what is missing."""

    def __init__(self, name: str, chunks: Iterator[list[bytes]]) -> None:
        self.name = name
        self.line = 0
        self.window = lsn.Window()
        self._chunks = self._located(chunks)
        self._count = 0
        self._steps = 0
        self._run = _Run(self)
        self._ended = False
        self.header = self._read_header()

    def batches(self, schema: Schema) -> Iterator[Batch]:
        """The events, each once the trace is known whole up to it."""
        rare = {End, *(shape for shape, kind in schema.types.items() if kind.name in _LIFE_CYCLE)}
        for lines in self._chunks:
            if batch := self._at_once(lines, schema, rare):
                yield batch
            else:
                yield from self._one_by_one(lines, schema)
        if not self._ended:
            cause = f"the trace is cut short: no End record after event {self._count}"
            raise self.error(NoVerdict, cause)

    def events(self, schema: Schema) -> Iterator[tuple[EventType, Any, bytes]]:
        """The same, each with its type and its line."""
        for batch in self.batches(schema):
            kinds = map(schema.types.__getitem__, batch.shapes)
            yield from zip(kinds, batch.events, batch.lines, strict=True)

    def error(self, kind: type[PgspecError], cause: str) -> PgspecError:
        """An error that names the file and the current line."""
        return kind(f"{self.name}:{max(self.line, 1)}: {cause}")

    def _located(self, chunks: Iterator[list[bytes]]) -> Iterator[list[bytes]]:
        try:
            yield from chunks
        except PgspecError as error:
            self.line += 1
            raise self.error(type(error), str(error)) from error

    def _at_once(self, lines: list[bytes], schema: Schema, rare: set[type]) -> Batch | None:
        """The usual case, with no loop in Python: nothing but sound steps of a running server."""
        if self._ended or not self._run.open or self._run.unfinished:
            return None
        with suppress(*_NOT_JSON, OverflowError, ValueError):
            events = list(map(schema.decode, lines))
            shapes = list(map(type, events))
            due = range(self._count + 1, self._count + 1 + len(events))
            present = set(shapes)
            if present.isdisjoint(rare) and list(map(_SEQ, events)) == list(due):
                if any(schema.types[shape].lsns for shape in present):
                    self.window.renumber(events, {s: schema.types[s].lsns for s in present})
                if wide := {shape for shape in present if schema.types[shape].wides}:
                    for event in compress(events, map(wide.__contains__, shapes)):
                        schema.types[type(event)].split_wides(event)
                first = self.line + 1
                self.line += len(events)
                self._count += len(events)
                self._steps += len(events)
                return Batch(events, shapes, lines, range(first, self.line + 1))
        return None

    def _one_by_one(self, lines: list[bytes], schema: Schema) -> Iterator[Batch]:
        """What comes before a fault is handed over before the fault is raised."""
        events, kept, numbers, fault = [], [], [], None
        try:
            for line in lines:
                self.line += 1
                if not line.isspace() and (event := self._checked(line, schema)):
                    events.append(event)
                    kept.append(line)
                    numbers.append(self.line)
        except PgspecError as error:
            fault = error
        if events:
            yield Batch(events, list(map(type, events)), kept, numbers)
        if fault:
            raise fault

    def _checked(self, line: bytes, schema: Schema) -> Any:
        """The event, or None for the End record."""
        if self._ended:
            raise self.error(BadInput, "there is more after the End record")
        event = self._decoded(schema.decode, line)
        if type(event) is End:
            self._check_end(event)
            return None
        self._count += 1
        if event.seq != self._count:
            raise self.error(NoVerdict, _out_of_sequence(self._count, event.seq))
        kind = schema.types[type(event)]
        if kind.name in _LIFE_CYCLE:
            self._run.life_cycle(kind.name, event)
        else:
            self._steps += 1
            self._run.check_possible(event)
        kind.split_wides(event)
        try:
            self.window.renumber([event], {type(event): kind.lsns})
        except OverflowError as error:
            raise self.error(BadInput, f"a number is too large for TLC: {error}") from error
        except ValueError as error:
            raise self.error(BadInput, str(error)) from error
        return event

    def _first_line(self) -> bytes:
        for lines in self._chunks:
            for position, raw in enumerate(lines, start=1):
                self.line += 1
                line = raw.removeprefix(codecs.BOM_UTF8) if self.line == 1 else raw
                if line.strip():
                    self._chunks = chain([lines[position:]], self._chunks)
                    return line
        raise self.error(NoVerdict, "the trace is empty")

    def _read_header(self) -> Header:
        line = self._first_line()
        if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise self.error(BadInput, "the file is in UTF-16; convert it to UTF-8")
        not_a_trace = f'not a pgspec trace, whose first line is JSON with "format": "{FORMAT}"'
        if FORMAT.encode() not in line:
            raise self.error(BadInput, not_a_trace)
        if b"}\r{" in line:
            raise self.error(
                BadInput, "the lines end in a carriage return alone; convert them to LF"
            )
        fields = self._decoded(msgspec.json.decode, line)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise self.error(BadInput, not_a_trace)
        # An event's types keep it shallow. Only the header may have fields that we do not know.
        if _deeper(fields, DEEPEST_NESTING):
            raise self.error(BadInput, _TOO_DEEP)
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
        except RecursionError as error:
            raise self.error(BadInput, _TOO_DEEP) from error
        except _NOT_JSON as error:
            if "truncated" in str(error) and not line.endswith(b"\n"):
                raise self.error(NoVerdict, "the trace is cut short within a line") from error
            raise self.error(BadInput, f"not JSON: {error}") from error

    def _check_end(self, end: End) -> None:
        if end.events != self._count:
            cause = f"the End record counts {end.events} events, not {self._count}"
            raise self.error(NoVerdict, cause)
        if self._run.open:
            raise self.error(NoVerdict, "the trace is cut short: the server never stops")
        if self._steps == 0:
            raise self.error(NoVerdict, "the trace is empty: it has no step of the protocol")
        self._ended = True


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


def _deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper(part, depth - 1) for part in parts)


@contextmanager
def opened(name: str) -> Iterator[Reader]:
    """A file, or standard input for "-", plain or gzipped, with its header read."""
    with source.opened(name) as chunks:
        yield Reader("standard input" if name == STANDARD_INPUT else name, chunks)
