"""When a search has done too little for a pass."""

from types import SimpleNamespace

import pytest

from pgspec.explore.tally import Tally
from pgspec.explore.trial import Played

SOUND = Played(None, traces=[SimpleNamespace(spec="Durability", events=5)])
BROKEN_OFF = Played(None, inconclusive="No.")
UNJUDGED = Played(None, traces=SOUND.traces, unjudged={"Durability": "it is empty"})


def shortfall(*plays, on_base=0):
    tally = Tally()
    for played in plays:
        tally.add(played)
    for _ in range(on_base):
        tally.add(SOUND, on_base="starts")
    return tally.shortfall


@pytest.mark.parametrize(("broken", "on_base"), [(2, 0), (0, 2), (1, 1)])
def test_more_than_half_of_the_histories_must_say_something(broken, on_base):
    lost = [BROKEN_OFF] * broken
    assert shortfall(SOUND, SOUND, *lost, on_base=on_base).startswith("2 of 4 histories")
    assert shortfall(SOUND, SOUND, SOUND, *lost, on_base=on_base) == ""


def test_a_spec_that_never_gives_a_verdict_leaves_the_search_without_one():
    assert "Durability" in shortfall(*[UNJUDGED] * 10)
    assert shortfall(*[UNJUDGED] * 10, SOUND) == shortfall(UNJUDGED) == ""
