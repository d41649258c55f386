"""Chooses the events of a trace that a report shows."""

import json
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from pgspec import manifest, progress
from pgspec.errors import NoVerdict, PgspecError
from pgspec.trace import reader
from pgspec.trace.schema import Schema
from pgspec.verdicts import Event, TraceVerdict


@dataclass(frozen=True)
class Window:
    """Events in order, each with its object. `problem` says why the trace was not read.

    `settings` are those that the server last started with.
    """

    events: list[tuple[Event, str | None]]
    problem: str = ""
    lsn_origin: int = 0
    settings: dict[str, str] = field(default_factory=dict)


def of(verdict: TraceVerdict, last: int, related: int) -> Window:
    """The `last` events up to the verdict, and the last `related` ones of a rejected object.

    An event without an object bears on every object, so it is related too.
    """
    try:
        return _read(verdict, last, related)
    except PgspecError as error:
        return remembered(verdict, str(error).replace(verdict.trace, Path(verdict.trace).name))


def remembered(verdict: TraceVerdict, problem: str) -> Window:
    """The few events that the verdict itself has."""
    if (rejection := verdict.rejection) is None:
        return Window([], problem)
    about, events = rejection.object, [*rejection.recent, rejection.event]
    return Window([(e, about if about in e.values() else None) for e in events], problem)


def _read(verdict: TraceVerdict, last: int, related: int) -> Window:
    if verdict.trace == reader.STANDARD_INPUT:
        raise NoVerdict("the trace came on standard input")
    if not Path(verdict.trace).is_file():
        raise NoVerdict(f"{verdict.trace} is no longer a file that can be read")
    rejection = verdict.rejection
    end = verdict.events + bool(rejection)
    about = rejection.object if rejection else None
    latest: deque[tuple[int, bytes, object]] = deque(maxlen=last)
    same: deque[tuple[int, bytes, object]] = deque(maxlen=related)
    title = f"Reading {verdict.trace} for the report"
    with progress.task(title, announce=False), reader.opened(verdict.trace) as trace:
        seq, start = 0, b"{}"
        for kind, event, line in trace.events(Schema(manifest.load(trace.header.spec))):
            seq, name = event.seq, kind.slice_of(event)
            start = line if kind.name == "Start" else start
            latest.append(entry := (seq, line, name))
            if name is None or about is None or str(name) == about:
                same.append(entry)
            if rejection and seq == end:
                break
    chosen = [(json.loads(line), name) for _, line, name in sorted({*latest, *same})]
    if seq != end or (rejection and chosen[-1][0] != rejection.event):
        raise NoVerdict(f"{verdict.trace} has changed since the verdict")
    events = [(event, None if name is None else str(name)) for event, name in chosen]
    logged = json.loads(start).get("settings")
    settings = {k: str(v) for k, v in logged.items()} if isinstance(logged, dict) else {}
    return Window(events, lsn_origin=trace.window.origin or 0, settings=settings)
