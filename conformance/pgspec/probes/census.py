"""Looks for code that changes what a spec follows, where no probe would report it."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from pgspec.csource import Statement
from pgspec.probes import anchors
from pgspec.probes.anchors import Function
from pgspec.probes.catalog import Census
from pgspec.probes.functions import Functions
from pgspec.probes.survey import Gap, Site

# How often each probe is placed in each function, by their names.
Counts = Mapping[tuple[str, str], int]


def gaps(
    census: Census, spec: str | None, functions: Functions, placed: Counts, formerly: Counts
) -> Iterator[Gap]:
    """A function's changes need a probe in it, or an exemption. More changes need more probes.

    Outside the census's files, only the changes that patches add count.
    """
    patterns = [f"src/{pattern}" for pattern in census.files]
    files = [name for name in functions.tree.names() if name.startswith("src/backend/")]
    own = [name for name in files if name.endswith(".c") and _fits(name, patterns)]
    every = [function for file in own for function in functions.of(file)]
    every += [f for file in functions.changed_files if file not in own for f in functions.of(file)]
    for function in every:
        if not (changes := _changes(census, function)):
            continue
        reports = _reports(census, function, placed)
        former = functions.former(function.file, function.name)
        earlier = _changes(census, former) if former else []
        is_old = function.file not in own and len(changes) <= len(earlier)
        is_covered = is_old or reports > 0 or _fits(function.name, list(census.exempt))
        if former and len(changes) > len(earlier) and reports <= _reports(census, former, formerly):
            is_covered = False
        if not is_covered:
            known = [statement.head for statement in earlier]
            first = min(changes, key=lambda statement: statement.head in known)
            site = Site(file=function.file, function=function.name, line=first.lines.start + 1)
            yield Gap(spec=spec, what=census.what, site=site)


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _changes(census: Census, function: Function) -> list[Statement]:
    selectors = [s for s in census.changes if anchors.may_match(s, function)]
    statements = function.definition.body.walk() if selectors else ()
    return [s for s in statements if any(anchors.matches(selector, s) for selector in selectors)]


def _reports(census: Census, function: Function, placed: Counts) -> int:
    calls = sum(token.text in census.through for token in function.definition.tokens)
    return calls + sum(
        count
        for (probe, name), count in placed.items()
        if name == function.name and _fits(probe, census.probes)
    )
