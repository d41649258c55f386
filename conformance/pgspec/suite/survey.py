"""Counts what a merged trace holds, and cuts a long one down to whole objects."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from pgspec.trace.schema import End, Header, Schema

# A value of the mapping's `slice_by`. An event with None belongs to every object.
Object = str | None


class Survey:
    """One pass over a trace that `merge` has written. It judges nothing."""

    def __init__(self, trace: Path, schema: Schema) -> None:
        self._trace = trace
        self._schema = schema
        self._choices = _choices(schema)
        with trace.open("rb") as file:
            self.header = msgspec.json.decode(file.readline(), type=Header)
        shapes: dict[type, tuple[str, Callable[[Any], Object], Callable[[Any], Any]]] = {
            shape: (kind.name, kind.slice_of, _getter([*self._choices[kind.name]]))
            for shape, kind in schema.types.items()
        }
        self._counts: Counter[tuple[Object, str, tuple[Any, ...]]] = Counter(
            (slice_of(event), name, chosen(event))
            for event, _ in self._events()
            for name, slice_of, chosen in [shapes[type(event)]]
        )
        self.events: Counter[Object] = Counter()
        for (owner, _, _), count in self._counts.items():
            self.events[owner] += count

    def has_steps(self) -> bool:
        """Whether there is more than the server's starts and stops."""
        return any(name in self._schema.mapping.events for _, name, _ in self._counts)

    def within(self, budget: int, seed: int) -> set[Object]:
        """Objects in an order that the seed decides, each taken if its events still fit."""

        def rank(name: str) -> bytes:
            return hashlib.sha256(f"{seed} {name}".encode()).digest()

        chosen: set[Object] = {None}
        left = budget - self.events[None]
        for name in sorted((name for name in self.events if name is not None), key=rank):
            if self.events[name] <= left:
                chosen.add(name)
                left -= self.events[name]
        return chosen

    def cases(self, objects: Collection[Object]) -> set[str]:
        """Those of `all_cases` that the events of these objects have."""
        found = {(name, values) for owner, name, values in self._counts if owner in objects}
        return {
            _case(name, field, value)
            for name, values in found
            for field, value in zip(self._choices[name], values, strict=True)
        }

    def write(self, objects: Collection[Object], out: Path, note: dict[str, int]) -> None:
        """The events of these objects, renumbered. The header says so, under `sliced`."""
        types, count = self._schema.types, 0
        header = msgspec.to_builtins(self.header) | {"sliced": note}
        with out.open("wb") as file:
            file.write(msgspec.json.encode(header) + b"\n")
            for event, line in self._events():
                if types[type(event)].slice_of(event) in objects:
                    count += 1
                    file.write(b'{"seq":%d,%b' % (count, line.partition(b",")[2]))
            file.write(msgspec.json.encode(End(count)) + b"\n")

    def _events(self) -> Iterator[tuple[Any, bytes]]:
        decode = self._schema.decode
        with self._trace.open("rb") as file:
            file.readline()
            for line in file:
                if type(event := decode(line)) is not End:
                    yield event, line


def all_cases(schema: Schema) -> dict[str, list[str]]:
    """For each event, each value of each field that is a truth value or one of a list of names."""
    return {
        event: [_case(event, field, value) for field in fields for value in fields[field]]
        for event, fields in _choices(schema).items()
    }


def _choices(schema: Schema) -> dict[str, dict[str, tuple[object, ...]]]:
    choices: dict[str, dict[str, tuple[object, ...]]] = {}
    for shape, kind in schema.types.items():
        choices[kind.name] = {}
        for field in msgspec.structs.fields(shape):
            if values := (False, True) if field.type is bool else _literals(field.type):
                choices[kind.name][field.name] = values
    return choices


def _literals(annotation: object) -> tuple[object, ...]:
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _getter(fields: list[str]) -> Callable[[Any], tuple[Any, ...]]:
    if len(fields) > 1:
        return attrgetter(*fields)
    return (lambda event: (getattr(event, fields[0]),)) if fields else lambda _: ()


def _case(event: str, field: str, value: object) -> str:
    return f"{event} {field}={str(value).lower() if isinstance(value, bool) else value}"
