"""Finds the statements that a point names, in a function and the helpers that a patch gave it."""

import fnmatch
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pgspec import csource
from pgspec.csource import Definition, Statement
from pgspec.probes.catalog import Point
from pgspec.probes.flow import Flow

_ALTERING = ("|=", "&=", "+=", "-=", "^=", "++", "--")
_ASSIGNING = ("=", *_ALTERING)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


@dataclass(frozen=True)
class Function:
    """A function, and the file that it is in."""

    file: str
    definition: Definition

    @property
    def name(self) -> str:
        return self.definition.names[0]


@dataclass(frozen=True)
class Visit:
    """A statement of `function`. If that is a helper, `caller` is the statement that calls it."""

    statement: Statement
    function: Function
    caller: "Visit | None" = None

    def around(self) -> Iterator["Visit"]:
        """The statements that hold it, innermost first, and on through its callers."""
        for statement in list(self.statement.ancestors())[1:]:
            yield Visit(statement, self.function, self.caller)
        if self.caller:
            yield self.caller
            yield from self.caller.around()


class Body:
    """A function's statements in order, as if each of the `helpers` stood where it is called."""

    def __init__(self, function: Function, helpers: Mapping[str, Function]) -> None:
        self.function, self._helpers = function, helpers
        self.visits = list(self._walk(function, None))

    def find(self, point: Point) -> list[Visit]:
        """Each statement that a point's anchor and its qualifiers admit."""
        found = self.matching(point.anchor)
        if point.holding:
            found = _innermost(found, point.held, self.visits)
        if point.inside:
            found = [visit for visit in found if _lies_in(visit, point.inside)]
        if point.outside:
            found = [visit for visit in found if not _lies_in(visit, point.outside)]
        if point.following:
            starts = self.matching(point.following)
            first = self.flow(starts, found).stopped if starts else set()
            found = [visit for visit in found if visit.statement in first]
        if point.preceding:
            found = _nearest(found, point.preceding, self.visits[::-1])
        return list({visit.statement: visit for visit in found}.values())

    def matching(self, selector: str) -> list[Visit]:
        return [visit for visit in self.visits if matches(selector, visit.statement)]

    def flow(
        self, starts: Sequence[Visit], stops: Sequence[Visit], targets: Sequence[Visit] = ()
    ) -> Flow:
        helpers = {name: function.definition for name, function in self._helpers.items()}
        marked = ({visit.statement for visit in some} for some in (starts, stops, targets))
        own_starts, own_stops, own_targets = marked
        return Flow(helpers, own_starts, own_stops, own_targets).through(self.function.definition)

    def _walk(self, function: Function, caller: Visit | None) -> Iterator[Visit]:
        active = {visit.function.name for visit in (caller, *caller.around())} if caller else set()
        for statement in function.definition.body.walk():
            visit = Visit(statement, function, caller)
            yield visit
            for word, following in zip(statement.head, statement.head[1:], strict=False):
                if following == "(" and word in self._helpers.keys() - {function.name, *active}:
                    yield from self._walk(self._helpers[word], visit)


def matches(selector: str, statement: Statement) -> bool:
    """Whether a statement is what "KIND NAME WORD..." describes. Only its own head counts."""
    kind, *names = selector.split()
    head = statement.head
    if kind == "call":
        candidates = [words for _, words in _calls(head, names.pop(0))]
    elif kind in ("set", "alter"):
        operators = _ASSIGNING if kind == "set" else _ALTERING
        sides = _assignment(statement, operators)
        target = names.pop(0)
        candidates = [head] if sides and _has(_last_name(sides[0]), target) else []
    elif kind in ("if", "loop", "label"):
        candidates = [head] if statement.kind == kind else []
    else:
        candidates = [head] if head[:1] == [kind] else []
    return any(all(_has(words, name) for name in names) for words in candidates)


def may_match(selector: str, function: Function) -> bool:
    """Whether a function has the selector's names at all. This spares the parsing of most."""
    names = selector.replace(".", "").split()[1:]
    return all(_has(function.definition.words, name) for name in names)


def captures(selector: str, statement: Statement) -> dict[str, str]:
    """What a point's code may borrow from its anchor: $1, $2... of a call, $value of a `set`."""
    kind, *names = selector.split()
    if kind == "call":
        return {
            str(number): _spelt(argument)
            for at, _ in list(_calls(statement.head, names[0]))[:1]
            for number, argument in enumerate(arguments(statement.head, at), start=1)
        }
    sides = _assignment(statement, ("=",)) if kind == "set" else None
    return {"value": _spelt(sides[1])} if sides else {}


def arguments(head: Sequence[str], at: int) -> list[list[str]]:
    """Those of the call whose name is at this index."""
    found: list[list[str]] = [[]]
    depth = 0
    for word in head[at + 2 :]:
        depth += _DEPTH.get(word, 0)
        if depth < 0:
            break
        if depth == 0 and word == ",":
            found.append([])
        else:
            found[-1].append(word)
    return found


def _spelt(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"({' '.join(words)})"


def _has(words: Collection[str], name: str) -> bool:
    return any(
        fnmatch.filter(words, pattern) if "*" in pattern else pattern in words
        for pattern in name.split("|")
    )


def _calls(head: Sequence[str], name: str) -> Iterator[tuple[int, list[str]]]:
    if head[:1] == ["Assert"]:
        return
    for at, word in enumerate(head[:-1]):
        if head[at + 1] == "(" and _has([word], name):
            yield at, [word for argument in arguments(head, at) for word in argument]


def _assignment(
    statement: Statement, operators: Sequence[str]
) -> tuple[list[str], list[str]] | None:
    if statement.kind != "simple":
        return None
    depth = 0
    for at, word in enumerate(statement.head):
        depth += _DEPTH.get(word, 0)
        if depth == 0 and word in operators:
            return statement.head[:at], statement.head[at + 1 : -1]
    return None


def _last_name(target: Sequence[str]) -> list[str]:
    """What is assigned: c, of a->b[i].c[j]. A member also goes by .c, which a variable does not."""
    depth, names = 0, []
    for word in target:
        depth += (word == "[") - (word == "]")
        names += [word] if depth == 0 and csource.is_name(word) else []
    return [names[-1], f".{names[-1]}"] if names[1:] else names


def _lies_in(visit: Visit, selector: str) -> bool:
    return any(matches(selector, outer.statement) for outer in visit.around())


def _innermost(found: Sequence[Visit], held: Sequence[str], among: Sequence[Visit]) -> list[Visit]:
    """For each statement that `held` names first, the nearest around it that holds the rest."""
    first, *rest = held
    holders = {visit.statement: visit for visit in found}
    for selector in rest:
        inner = (visit for visit in among if matches(selector, visit.statement))
        outer = {around.statement for visit in inner for around in visit.around()}
        holders = {statement: visit for statement, visit in holders.items() if statement in outer}
    nearest = (
        next((around for around in visit.around() if around.statement in holders), None)
        for visit in among
        if matches(first, visit.statement)
    )
    return [visit for visit in nearest if visit]


def _nearest(found: Sequence[Visit], landmark: str, order: Sequence[Visit]) -> list[Visit]:
    """After each landmark in this order, the first of those found."""
    statements = {visit.statement for visit in found}
    kept, is_armed = [], False
    for visit in order:
        if is_armed and visit.statement in statements:
            kept.append(visit)
            is_armed = False
        is_armed |= matches(landmark, visit.statement)
    return kept
