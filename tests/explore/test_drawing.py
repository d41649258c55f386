"""Any list of moves is a history, and has a script that both back ends can take."""

from random import Random

import pytest

from pgspec.explore import drawing, vocabulary
from pgspec.explore.history import History, Move
from pgspec.generate import perl
from pgspec.generate import steps as s

K = vocabulary.KINDS


def is_valid(history):
    return all(
        value in move.kind.arguments[name]
        for move in history.moves
        for name, value in move.arguments.items()
    )


def without_notes(has, *moves):
    script = vocabulary.script(History(moves), has)
    return [step for step in script.steps if not isinstance(step, s.Note)]


def test_any_moves_in_any_order_print_as_a_test(has):
    rng = Random(0)
    for _ in range(150):
        kinds = [action.kind for action in vocabulary.ACTIONS.values()] * 3 + [*K.values()]
        chosen = [K["standby"], *rng.choices(kinds, k=25)]
        moves = [Move(kind, tuple(map(rng.choice, kind.arguments.values()))) for kind in chosen]
        script = vocabulary.script(History(tuple(moves)), has)
        steps = list(s.flattened(script.steps))
        assert script.traced in {step.node for step in steps if isinstance(step, s.Start)}
        assert "done_testing" in perl.tap_test(script.only("ledger"), [])


@pytest.mark.parametrize("name", ["failover", "restore", "catch-up", "start", "end-backup", "lag"])
def test_a_move_that_makes_no_sense_does_nothing(has, name):
    assert without_notes(has, K[name]()) == without_notes(has)


def test_a_seed_decides_the_history_and_every_kind_is_drawn(has):
    histories = [drawing.drawn(Random(seed), has) for seed in range(600)]
    assert histories[7] == drawing.drawn(Random(7), has)
    assert all(map(is_valid, histories))
    assert {move.kind.name for history in histories for move in history.moves} == set(K)


def test_a_variation_keeps_most_moves(has):
    changed = 0
    for seed in range(50):
        history = drawing.drawn(rng := Random(seed), has)
        varied = drawing.varied(history, rng, has)
        assert is_valid(varied)
        assert len(set(history.moves) - set(varied.moves)) <= 4
        changed += varied != history
    assert changed > 40


@pytest.mark.parametrize(
    "path", ["/etc/x.c", "src/../x.c", "src/a b.c", "src/x.c\n", "src/$x.c", 1]
)
def test_a_place_is_a_plain_source_file(path):
    assert path not in K["hold"].arguments["file"]
