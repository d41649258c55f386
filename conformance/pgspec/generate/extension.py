"""Longer cases, in which a fault that so far only a trace shows may do visible damage."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from pgspec.generate import selection
from pgspec.generate.driver import Case, Move, Source

_EDITS = 2


def extensions(
    core: Case, pool: Sequence[Case], playable: Callable[[Case], bool], size: int
) -> Iterator[list[Case]]:
    """Batches of all that is two edits from the core, and then of the whole pool.

    An edit adds a move that the spec's walks have, or changes one's arguments. The damage may show
    only under other conditions, so the core takes turns with its like in the other models.
    Passive moves come late, and so do shared ones, each of which costs a run.
    """
    seen = {core}
    starts = [start for start in _starts(core, pool) if playable(start)]
    for every_move in (False, True):
        turns = []
        for start in starts:
            alike = (case for case in pool if _model(case.source) == _model(start.source))
            moves = dict.fromkeys(move for case in alike for move in case.moves)
            alphabet = [move for move in moves if every_move or not (move.passive or move.shared)]
            near = [case for case in _neighbours(start, alphabet, playable) if case not in seen]
            turns.append(selection.exhausting(near, size))
            seen.update(near)
        yield from filter(None, chain.from_iterable(zip_longest(*turns)))
    yield from selection.exhausting([case for case in pool if case not in seen], size)


def _model(source: Source) -> tuple[str | None, str]:
    return source.spec, source.model


def _starts(core: Case, pool: Sequence[Case]) -> list[Case]:
    """The core; and for each other model, its own moves followed by the fewest shared ones."""
    own = tuple(move for move in core.moves if not move.shared)
    starts = {_model(core.source): core}
    for source, shared in sorted((case.frame for case in pool), key=lambda frame: len(frame[1])):
        starts.setdefault(_model(source), Case(source, own + shared))
    return list(starts.values())


def _neighbours(
    start: Case, alphabet: Sequence[Move], playable: Callable[[Case], bool]
) -> list[Case]:
    found = {start: True}
    latest = [start]
    for _ in range(_EDITS):
        fresh = dict.fromkeys(
            c for case in latest for c in _edited(case, alphabet) if c not in found
        )
        found |= {case: playable(case) for case in fresh}
        latest = [case for case in fresh if found[case]]
    return [case for case, plays in found.items() if plays]


def _edited(case: Case, alphabet: Iterable[Move]) -> Iterator[Case]:
    for move in alphabet:
        for position in range(len(case.moves) + 1):
            before, after = case.moves[:position], case.moves[position:]
            yield replace(case, moves=(*before, move, *after))
            if after and type(after[0]) is type(move):
                yield replace(case, moves=(*before, move, *after[1:]))
