"""Decides where a probe's code goes, and spells it with the variables that are in scope there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from pgspec import csource
from pgspec.csource import Statement
from pgspec.probes import anchors
from pgspec.probes.anchors import Function, Visit
from pgspec.probes.catalog import Features, Point, Probe
from pgspec.probes.functions import ANYWHERE, Functions

# "first" and "last" are within a statement that is the body of another.
Side = Literal["before", "after", "first", "last"]

_NOT_VARIABLES = frozenset({"true", "false"})


class Misfit(Exception):
    """Why a probe has no place."""


@dataclass(frozen=True)
class Placement:
    """`code` goes on this `side` of a statement of `function`. Its anchor lies in `found_in`."""

    point: Point
    function: Function
    statement: Statement
    side: Side
    code: str
    found_in: Function


def place(probe: Probe, functions: Functions, features: Features) -> list[Placement]:
    """Every place for one way of a probe, or `Misfit`."""
    file = f"src/{probe.file}"
    if not (hosts := functions.named(file, probe.function)):
        raise Misfit(f"there is no function {probe.function}() in {file}")
    is_anywhere = "*" in probe.function
    former = functions.former(file, probe.function)
    placed: list[Placement] = []
    for host in hosts:
        if probe.function == ANYWHERE and not _may_hold(host, probe):
            continue
        if not host.definition.body.is_sound:
            raise Misfit(f"{host.name}() cannot be parsed")
        among = list(anchors.visits(host, {} if probe.function == ANYWHERE else functions.new))
        spots = [list(_spots(point, among)) for point in probe.points]
        if is_anywhere and not spots[0]:
            continue
        for point, found in zip(probe.points, spots, strict=True):
            if not found:
                raise Misfit(f"{host.name}() has no place {_described(point)}")
            if len(found) != len(spots[0]):
                raise Misfit(f"its parts do not pair up in {host.name}()")
            earlier = former or functions.former(file, host.name)
            placed += [_spelt(point, visit, side, earlier, features) for visit, side in found]
    if not placed:
        raise Misfit(f"{file} has no place {_described(probe)}")
    return placed


def _may_hold(function: Function, point: Point) -> bool:
    held = [point.holding] if isinstance(point.holding, str) else point.holding
    return all(anchors.may_match(selector, function) for selector in (point.anchor, *held))


def _described(point: Point) -> str:
    keys = ("at", "before", "after", "first_in", "last_in", "holding", "inside", "outside")
    values = ((key, getattr(point, key)) for key in (*keys, "following", "preceding"))
    return ", ".join(
        f"{key.replace('_', ' ')} `{value if isinstance(value, str) else ', '.join(value)}`"
        for key, value in values
        if value
    )


def _spots(point: Point, among: Sequence[Visit]) -> Iterator[tuple[Visit, Side]]:
    top = among[0]
    if point.at == "entry":
        yield top, "first"
    elif point.at:
        returns = [v for v in among if not v.caller and v.statement.head[:1] == ["return"]]
        last = top.statement.children[-1:]
        for visit in returns:
            if point.at == "exit" or [visit.statement] == last:
                yield visit, "before"
        if last not in ([visit.statement] for visit in returns):
            yield top, "last"
    else:
        for visit in anchors.find(point, among):
            statement = visit.statement
            if point.before:
                yield visit, "before"
            elif point.after:
                if statement.head[0] not in csource.JUMPS:
                    yield visit, "after"
            elif statement.children:
                body = replace(visit, statement=statement.children[0])
                yield body, "first" if point.first_in else "last"


def _spelt(
    point: Point, visit: Visit, side: Side, former: Function | None, features: Features
) -> Placement:
    found_in, code = visit.function, point.code or _injection(point, features)
    if "$" in code:
        borrowed = anchors.captures(point.anchor, visit.statement)
        if missing := set(re.findall(r"\$(\w+)", code)) - borrowed.keys():
            raise Misfit(f"its anchor in {found_in.name}() has no ${min(missing)}")
    else:
        borrowed = {}
        while visit.caller and _is_at_edge(visit, side):
            visit = visit.caller
    if not visit.function.definition.body.is_sound or not (
        visit.statement.parent or side[0] in "fl"
    ):
        raise Misfit(f"{visit.function.name}() cannot be parsed")
    names = _renamed(code, visit, side, former, features)
    code = re.sub(
        r'"[^"]*"|(?:\.|->)\w+|\$(\w+)|\w+',
        lambda word: borrowed[word[1]] if word[1] else names.get(word[0], word[0]),
        code,
    )
    return Placement(point, visit.function, visit.statement, side, code.strip(), found_in)


def _injection(point: Point, features: Features) -> str:
    if point.cached and not features.has["cached_injection_points"]:
        raise Misfit(f"this tree lacks {features.known['cached_injection_points'].what}")
    argument = ", NULL" if features.has["injection_point_arguments"] else ""
    return f'INJECTION_POINT{"_CACHED" * point.cached}("{point.injection}"{argument});'


def _is_at_edge(visit: Visit, side: Side) -> bool:
    """Whether this side of a statement is the same moment as that side of its helper's call."""
    body = visit.function.definition.body
    steps = [s for s in body.children if s.kind != "declaration" and s.head[0] != "Assert"]
    if not visit.caller or visit.caller.statement.kind != "simple" or not steps:
        return False
    if side == "before":
        return visit.statement is steps[0]
    returns = [statement for statement in body.walk() if statement.head[0] == "return"]
    if returns not in ([], steps[-1:]) or visit.caller.statement.head[0] == "return":
        return False
    return side == "after" and [visit.statement] == steps[: len(steps) - len(returns)][-1:]


def _renamed(
    code: str, visit: Visit, side: Side, former: Function | None, features: Features
) -> dict[str, str]:
    """What each variable of the code is called here."""
    statement = visit.statement
    scope = statement.scope()
    if side in ("first", "last"):
        for child in statement.children:
            scope |= child.declares if child.kind == "declaration" else {}
    known = (
        {name: kind for s in former.definition.body.walk() for name, kind in s.declares.items()}
        if former
        else {}
    )
    text = features.tree.read(visit.function.file) or ""
    shared = {name for d in csource.definitions(text) if not d.is_function for name in d.names}
    names = {}
    for name in _variables(code):
        found = _passed_as(name, visit) or (name if name in scope or name in shared else None)
        if not found:
            fresh = [n for n, kind in scope.items() if kind == known.get(name) and n not in known]
            if len(fresh) != 1:
                raise Misfit(f"the variable {name} is not in scope in {visit.function.name}()")
            found = fresh[0]
        names[name] = found
    return names


def _variables(code: str) -> Iterator[str]:
    words = ["", *csource.words(code), ""]
    for (before, word), after in zip(pairwise(words), words[2:], strict=False):
        is_plain = csource.is_name(word) and word[0].islower() and word not in _NOT_VARIABLES
        is_cast = before == "(" and after == ")" and re.fullmatch(r"u?int\d*", word)
        if is_plain and not is_cast and before not in (".", "->", "$") and after != "(":
            yield word


def _passed_as(name: str, visit: Visit) -> str | None:
    """The helper's parameter that is given this variable, or its address."""
    if not visit.caller:
        return None
    outer = _passed_as(name, visit.caller) or name
    head = visit.caller.statement.head
    given = anchors.arguments(head, head.index(visit.function.name))
    parameters: Mapping[str, str] = visit.function.definition.body.declares
    for parameter, argument in zip(parameters, given, strict=False):
        if argument in ([outer], ["&", outer]):
            return parameter if argument == [outer] else f"(*{parameter})"
    return None
