"""Doctors the recorded traces by rote, knowing nothing of any protocol.

An edit has a name, such as "no Fsync", "no checkpointer", "Grant.tli" or "SyncRequest EndIO", and
many attempts, each at one place in one trace. They come in an order that SEED decides.
"""

import gzip
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise, zip_longest

from pgspec import layout, manifest
from pgspec.trace import lsn

SEED = 14
# Traces with more lines than this are left out.
LONGEST = 3000
SPECS = {spec.name: spec for spec in manifest.select([]) if spec.trace}


@dataclass
class Trace:
    """A recorded trace, or what it has about one object."""

    name: str
    header: dict
    events: list[dict]
    is_whole: bool = False

    @cached_property
    def _lines(self):
        return {id(event): _line(event) for event in self.events}

    def text(self, events):
        """These events in place of its own, with their numbers mended."""
        lines = (self._lines.get(id(event)) or _line(event) for event in events)
        body = "".join(f'{{"seq":{seq},{line}\n' for seq, line in enumerate(lines, start=1))
        end = json.dumps({"event": "End", "events": len(events)})
        return f"{json.dumps(self.header)}\n{body}{end}\n"


@dataclass
class Attempt:
    trace: Trace
    place: str
    events: Callable[[], list[dict]]


def _line(event):
    return json.dumps({name: value for name, value in event.items() if name != "seq"})[1:]


@cache
def _recorded():
    traces = defaultdict(list)
    for path in sorted(layout.TRACES.glob("*/*.ndjson*")):
        data = path.read_bytes()
        lines = (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines()
        if len(lines) <= LONGEST:
            header, *events, _end = map(json.loads, lines)
            traces[header["spec"]].append(Trace(path.name, header, events, is_whole=True))
    return {spec: sorted(own, key=lambda trace: len(trace.events)) for spec, own in traces.items()}


@cache
def _objects(spec):
    """A spec judges each object apart, so an edit of one needs no others."""
    key = SPECS[spec].trace.slice_by
    if key is None:
        return _recorded()[spec]
    return [
        Trace(trace.name, trace.header, [e for e in trace.events if e.get(key, name) == name])
        for trace in _recorded()[spec]
        for name in dict.fromkeys(event[key] for event in trace.events if key in event)
    ]


def removals(spec):
    """All the events of one kind, or of one process. The shortest traces come first."""
    edits = defaultdict(list)
    for trace in _recorded()[spec]:
        for field, called in (("event", "event"), ("pid", "proc")):
            for value, name in {event[field]: event[called] for event in trace.events}.items():

                def rest(trace=trace, field=field, value=value):
                    return [event for event in trace.events if event[field] != value]

                edits[f"no {name}"].append(Attempt(trace, f"{field} {value}", rest))
    return edits


def fields(spec):
    """One field of one event gets another value. Process numbers and types count as one field."""
    mapping = SPECS[spec].trace
    places = defaultdict(lambda: defaultdict(list))
    for trace in _objects(spec):
        for index, event in enumerate(trace.events):
            own = mapping.events.get(event["event"], {})
            # The few events with a rare flag or name are as telling as all the others.
            case = tuple(
                _case(event[field], mapping.types.get(kind)) for field, kind in own.items()
            )
            for field, kind in own.items():
                places[f"{event['event']}.{field}"][case].append((trace, index, field, kind))
            for field, kind in (("pid", "nat"), ("proc", "text")):
                places[field][event["event"], event["proc"]].append((trace, index, field, kind))
    return {name: _changes(mapping, name, cases) for name, cases in places.items()}


def _case(value, own_type):
    return value if isinstance(own_type, list) else value in (0, "", "0/0", [])


def swaps(spec):
    """Two events of one process about one object, with no other process's between them."""
    places = defaultdict(lambda: defaultdict(list))
    for trace in _objects(spec):
        served = [index for index, event in enumerate(trace.events) if event["pid"]]
        for one, other in pairwise(served):
            first, second = trace.events[one], trace.events[other]
            is_in_life = {first["event"], second["event"]} <= SPECS[spec].trace.events.keys()
            if is_in_life and first["pid"] == second["pid"] and _line(first) != _line(second):
                case = first["func"], second["func"], *(first[k] == second.get(k) for k in first)
                places[f"{first['event']} {second['event']}"][case].append((trace, one, other))
    return {name: _swapped(name, cases) for name, cases in places.items()}


def _in_turn(name, cases):
    """One place of each case, then another of each, and so on."""
    chance = random.Random(f"{SEED} {name}")
    shuffled = [chance.sample(places, len(places)) for places in cases.values()]
    return (place for turn in zip_longest(*shuffled) for place in turn if place)


def _swapped(name, cases) -> Iterator[Attempt]:
    for trace, one, other in _in_turn(name, cases):
        events = trace.events.copy()
        events[one], events[other] = events[other], events[one]
        yield Attempt(trace, f"event {events[other]['seq']}", events.copy)


def _changes(mapping, name, cases) -> Iterator[Attempt]:
    for trace, index, field, kind in _in_turn(name, cases):
        event = trace.events[index]
        for value in _others(event[field], kind, mapping.types.get(kind)):
            if value != event[field]:
                events = trace.events.copy()
                events[index] = event | {field: value}
                yield Attempt(trace, f"event {event['seq']}, {value}", events.copy)


def _others(value, kind, own):
    """Values of the same type: a long way off on either side, or each of a few choices."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 77, 0] if kind != "wide" else [value + 2**24, 0]
    if isinstance(value, list):
        return [[each + 77 for each in value] or [0], [0] * len(value)]
    if isinstance(own, list):
        return own
    if kind == "lsn":
        return [lsn.show(lsn.parse(value) + 2**24), lsn.show(8)]
    return [f"{value}7"]
