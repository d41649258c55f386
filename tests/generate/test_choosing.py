"""Selection, batching and shrinking, on moves that need no server."""

import math
import random
from dataclasses import dataclass

import pytest

from pgspec.generate import selection
from pgspec.generate.driver import Case, Move, Source, interleaved
from pgspec.generate.extension import extensions
from pgspec.generate.shrink import shrink
from pgspec.generate.trial import Failure, Hunt

SOURCE = Source(name="toy", model="none")


@dataclass(frozen=True)
class Letter(Move):
    """Digits count down when they are made simpler."""

    text: str

    @property
    def label(self):
        return self.text

    def simpler(self):
        return [Letter(str(int(self.text) - 1))] if self.text in "123456789" else []


@dataclass(frozen=True)
class Bang(Letter):
    shared = True


def case(text):
    return Case(SOURCE, tuple(Bang(c) if c == "!" else Letter(c) for c in text))


def spelt(found):
    return "".join(move.label for move in found.moves)


def contains(text, wanted):
    rest = iter(text)
    return all(letter in rest for letter in wanted)


@pytest.fixture
def pool():
    chance = random.Random(1)
    words = ("".join(chance.choices("abcdefg!", k=chance.randint(1, 6))) for _ in range(300))
    return [case(word) for word in dict.fromkeys(words)]


def covered(cases):
    return {pair for each in cases for pair in selection.pairs(each)}


def test_pairs_are_ordered_and_tell_next_from_later():
    assert sorted(map(str, selection.pairs(case("abc")))) == [
        "toy: a, later b",
        "toy: a, later c",
        "toy: a, then b",
        "toy: b, later c",
        "toy: b, then c",
    ]


def test_a_move_that_was_not_forced_is_in_no_pair():
    assert list(map(str, selection.pairs(case("abc"), missed={1}))) == ["toy: a, later c"]


def test_extensions_add_two_moves_then_try_the_rest_and_repeat_nothing():
    pool = [case("abc!"), case("cccccb!")]
    batches = list(extensions(case("a!"), pool, lambda each: spelt(each).endswith("!"), 100))
    tried = [spelt(each) for batch in batches for each in batch]
    assert {"cab!", "abc!", "b!"} <= set(map(spelt, batches[0]))
    assert tried.index("abc!") < tried.index("a!b!") < tried.index("cccccb!")
    assert len(set(tried)) == len(tried)
    assert "a!" not in tried


def test_a_cover_has_every_pair_in_few_cases_and_no_idle_one(pool):
    batches = list(selection.covering(pool, 5))
    chosen = [each for batch in batches for each in batch]
    assert covered(chosen) == covered(pool)
    assert len(chosen) < len(pool) / 4
    assert all(len(batch) <= 5 and len({each.frame for each in batch}) == 1 for batch in batches)
    assert all(covered(chosen[:n]) < covered(chosen[: n + 1]) for n in range(len(chosen)))


def test_exhausting_has_each_case_once_and_full_batches_first(pool):
    batches = list(selection.exhausting(pool, 7))
    assert sorted(spelt(each) for batch in batches for each in batch) == sorted(map(spelt, pool))
    assert [len(batch) for batch in batches] == sorted(map(len, batches), reverse=True)


def test_a_batch_meets_at_its_shared_moves():
    merged = [(n, move.label) for n, move in interleaved([case("ab!c!"), case("!de!f")])]
    assert merged == [
        *[(0, "a"), (0, "b"), (None, "!")],
        *[(0, "c"), (1, "d"), (1, "e"), (None, "!")],
        (1, "f"),
    ]


def shrunk(text, fails, playable=lambda _text: True):
    def search(cases):
        assert all(playable(spelt(each)) for each in cases)
        return next((each for each in cases if fails(spelt(each))), None)

    return spelt(shrink(case(text), lambda each: playable(spelt(each)), search))


def test_shrinking_leaves_only_what_fails():
    assert shrunk("xaxx!xbxxcxa", lambda text: contains(text, "a!c")) == "a!c"


def test_shrinking_makes_moves_simpler():
    assert shrunk("a9b", lambda text: any(digit in text for digit in "456789")) == "4"


def test_shrinking_drops_moves_that_go_only_together():
    def balanced(text):
        return text.count("(") == text.count(")")

    assert shrunk("(a)", lambda text: "a" in text, balanced) == "a"


@pytest.mark.parametrize("names_the_case", [True, False])
def test_a_hunt_finds_the_culprit_of_a_batch_in_few_runs(names_the_case):
    runs = []

    def judge(cases):
        runs.append(cases)
        guilty = [n for n, each in enumerate(cases) if spelt(each) == "a23"]
        return [Failure("fault", "", n if names_the_case else None) for n in guilty]

    cases = [case(f"a{number}") for number in range(40)]
    assert spelt(Hunt(judge, 40, math.inf).first(cases, "fault")) == "a23"
    assert len(runs) == 2 if names_the_case else len(runs) < 20
    assert Hunt(judge, 40, math.inf).first(cases, "another fault") is None


def test_a_hunt_returns_no_case_that_fails_only_in_company():
    def judge(cases):
        return [Failure("fault", "", 0)] if len(cases) > 1 else []

    assert Hunt(judge, 40, math.inf).first([case("a"), case("b")], "fault") is None


def test_a_hunt_that_is_out_of_time_says_so():
    hunt = Hunt(lambda _cases: pytest.fail("it ran"), 40, deadline=0)
    assert (hunt.first([case("a")], "fault"), hunt.cut_short) == (None, True)
