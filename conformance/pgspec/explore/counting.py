"""A trap springs at the nth call, which is another call in a build that makes more or fewer.

So a base may pass a history only because the fault strikes elsewhere in it. Or it may make fewer
tries, give up sooner, and be stopped by a failure that is left over.
"""

from collections.abc import Collection, Iterator
from itertools import islice

from pgspec.explore.history import History, Move, Value

_SHIFTS = (-1, 1, -2, 2)
_COUNTS = (1, 2, 4, 8, 16, 32)
_MOST = 20


def traps(history: History) -> list[int]:
    """The positions of the moves that count calls, from the last to the first."""
    counted = [at for at, move in enumerate(history.moves) if _counts_calls(move)]
    return counted[::-1]


def without(history: History, at: int) -> History:
    return History(history.moves[:at] + history.moves[at + 1 :])


def recounted(history: History, struck: Collection[str]) -> dict[History, Move]:
    """Each with one new trap: at a neighbouring call, or on a kind of file that was `struck`.

    A trap that fails several calls in a row is also tried with one fewer.
    """
    return dict(islice(_recounted(history, struck), _MOST))


def _recounted(history: History, struck: Collection[str]) -> Iterator[tuple[History, Move]]:
    for at in traps(history):
        move = history.moves[at]
        given, possible = move.arguments, move.kind.arguments
        changes: list[dict[str, Value]] = [{"nth": int(given["nth"]) + by} for by in _SHIFTS]
        kinds = sorted(struck) if given["files"] == "any" else [given["files"]]
        for files in kinds if given["call"] != "allocate" else ():
            changes += [{"files": files, "process": "any", "nth": nth} for nth in _COUNTS]
        if (times := int(given.get("times", 1))) > 1:
            changes += [each | {"times": times - 1} for each in [{"nth": given["nth"]}, *changes]]
        others = (move.kind(**given | each) for each in changes if each["nth"] in possible["nth"])
        for other in dict.fromkeys(each for each in others if each != move):
            yield History((*history.moves[:at], other, *history.moves[at + 1 :])), other


def _counts_calls(move: Move) -> bool:
    """One that only holds or kills at a line counts the passes of that line."""
    given = move.arguments
    if "nth" not in given:
        return False
    names_call = (given["call"], given["files"], given["after"]) != ("any", "any", 0)
    return names_call or "error" in given or not given["file"]
