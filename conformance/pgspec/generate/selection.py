"""Chooses batches of cases so that few runs cover all pairs of moves."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from pgspec.generate.driver import Case


class Pair(NamedTuple):
    """In one case of this source, a move and any later one; or, if `adjacent`, the next."""

    source: str
    first: str
    then: str
    adjacent: bool

    def __str__(self) -> str:
        return f"{self.source}: {self.first}, {'then' if self.adjacent else 'later'} {self.then}"


def pairs(case: Case, missed: Container[int] = ()) -> set[Pair]:
    """Those that a case covers, but for the moves at the `missed` positions.

    A case with a single move covers that move and the end.
    """
    labels = [move.label for move in case.moves]
    if len(labels) == 1:
        labels.append("the end")
    return {
        Pair(case.source.name, labels[first], labels[then], adjacent)
        for first, then in combinations(range(len(labels)), 2)
        if first not in missed and then not in missed
        for adjacent in ((False, True) if then == first + 1 else (False,))
    }


def grouped(cases: Iterable[Case]) -> list[list[Case]]:
    """The cases that can share a run, in their order."""
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.frame, []).append(case)
    return list(groups.values())


def covering(cases: Sequence[Case], size: int) -> Iterator[list[Case]]:
    """Batches that together cover every pair of the cases. Each adds as many as greed can."""
    groups, missing = _with_bits(cases)
    # What a group can add only falls, so its last figure bounds its next.
    bounds = [missing.bit_count()] * len(groups)
    while missing:
        best: tuple[list[Case], int] = ([], 0)
        for number in sorted(range(len(groups)), key=lambda n: -bounds[n]):
            if bounds[number] <= best[1].bit_count():
                break
            batch, gained = _filled(groups[number], missing, size)
            bounds[number] = gained.bit_count()
            if bounds[number] > best[1].bit_count():
                best = batch, gained
        missing &= ~best[1]
        yield best[0]


def exhausting(cases: Sequence[Case], size: int) -> Iterator[list[Case]]:
    """Batches with all of the cases. Groups take turns, and those that fill a batch come first."""
    groups, everything = _with_bits(cases)
    turns = sorted(
        (-min(size, len(group) - start), start, -len(group), number)
        for number, group in enumerate(groups)
        for start in range(0, len(group), size)
    )
    wanted = [everything] * len(groups)
    for *_, number in turns:
        batch: list[Case] = []
        while groups[number] and len(batch) < size:
            more, gained = _filled(groups[number], wanted[number], size - len(batch))
            wanted[number] = wanted[number] & ~gained if more else everything
            groups[number] = [entry for entry in groups[number] if entry[0] not in more]
            batch += more
        yield batch


def _with_bits(cases: Sequence[Case]) -> tuple[list[list[tuple[Case, int]]], int]:
    """The groups, each case with its pairs as the bits of a number; and all of those bits."""
    bits: dict[Pair, int] = {}
    groups = [
        [(case, sum(bits.setdefault(p, 1 << len(bits)) for p in pairs(case))) for case in group]
        for group in grouped(cases)
    ]
    return groups, (1 << len(bits)) - 1


def _filled(group: list[tuple[Case, int]], missing: int, size: int) -> tuple[list[Case], int]:
    batch: list[Case] = []
    wanted = missing
    while len(batch) < size and (group := [entry for entry in group if entry[1] & wanted]):
        gains = [(covers & wanted).bit_count() for _, covers in group]
        case, covers = group[gains.index(max(gains))]
        batch.append(case)
        wanted &= ~covers
    return batch, missing & ~wanted
