"""How the failures of one search are grouped."""

from types import SimpleNamespace

import msgspec
import pytest
from msgspec import structs

from pgspec.explore import saved
from pgspec.explore.leads import Leads
from pgspec.explore.subject import Tried
from pgspec.explore.trial import Failure, Played
from pgspec.verdicts.explored import Lead

SURE = Lead(name="ledger", signature="ledger", message="", exit_code=1, repeats=3)
ONCE = structs.replace(SURE, repeats=0)
RARE = structs.replace(ONCE, exit_code=3)
OF_BASE = structs.replace(ONCE, exit_code=0, on_base="fails", of_base=["ledger"])


def history(number):
    return saved.parsed(f"crash seed={number}")


def after(*weights, provoked=()):
    """The groups, once histories have failed alike and weighing would say this of each.

    In the `provoked` ones, a call was made to fail.
    """
    leads = Leads()
    for number, weight in enumerate(weights):
        failures = [Failure("ledger", "primary", "", "ledger")]
        played = Played(None, failures, call_failed=number in provoked)
        followup = SimpleNamespace(weighed=lambda *_, weight=weight: weight or pytest.fail("again"))
        lead = leads.weigh(followup, Tried(history(number), played, frozenset()))
        leads.add(lead, history(number), number)
    return [(lead.exit_code, lead.histories, shown) for lead, shown in leads.found()]


def test_a_fault_of_the_base_does_not_hide_one_that_looks_like_it():
    assert after(OF_BASE, SURE, None) == [(0, 1, history(0)), (1, 2, history(1))]


def test_a_rare_failure_counts_with_its_kind_only_if_the_base_has_shown_that():
    assert after(RARE, OF_BASE, RARE) == [(0, 3, history(1))]
    assert after(RARE, RARE) == [(3, 2, history(0))]


def test_a_history_that_repeats_stands_for_its_kind():
    assert after(ONCE, SURE, None) == [(1, 3, history(1))]


def test_only_what_the_base_itself_has_shown_excuses_a_rare_failure():
    otherwise = structs.replace(OF_BASE, of_base=["scans"])
    assert after(otherwise, RARE) == [(0, 1, history(0)), (3, 1, history(1))]
    elsewhere = structs.replace(OF_BASE, signature="scans")
    assert after(elsewhere, RARE) == [(0, 1, history(0)), (0, 1, history(1))]


def test_a_rare_failure_is_excused_only_if_all_that_it_showed_is():
    worse = structs.replace(RARE, also=["scans"])
    assert after(OF_BASE, RARE, worse) == [(0, 1, history(0)), (3, 2, history(1))]
    assert after(structs.replace(OF_BASE, of_base=["ledger", "scans"]), worse) == [
        (0, 2, history(0))
    ]


@pytest.mark.parametrize(
    ("provoked", "codes"), [({0}, [0, 3]), ({0, 1}, [0, 3]), ({0, 1, 2}, [0]), ({1, 2}, [0])]
)
def test_what_a_failed_call_costs_the_base_excuses_no_race(provoked, codes):
    assert [code for code, *_ in after(OF_BASE, RARE, RARE, provoked=provoked)] == codes


def test_a_failure_that_was_not_weighed_is_not_excused():
    late = structs.replace(RARE, called_off=True)
    assert after(OF_BASE, RARE, late) == [(0, 2, history(0)), (3, 1, history(2))]


def test_a_second_hang_is_not_put_down_to_the_machine():
    leads, hang = Leads(), structs.replace(RARE, signature="stops: hung")
    for number in range(2):
        leads.add(hang, history(number), 0)
        assert [lead.is_lone_hang for lead, _ in leads.found()] == [number == 0]


def test_a_failure_outlasts_an_interruption_of_its_weighing():
    def interrupted(*_):
        raise KeyboardInterrupt

    leads, failure = Leads(), Failure("ledger", "primary", "Lost.", "ledger")
    tried = Tried(history(1), Played(None, [failure]), frozenset())
    with pytest.raises(KeyboardInterrupt):
        leads.weigh(SimpleNamespace(weighed=interrupted), tried)
    resumed = msgspec.json.decode(msgspec.json.encode(leads), type=Leads)
    resumed.weigh_the_waiting(
        SimpleNamespace(weighed=lambda _, f, _also: f.message == "Lost." and SURE), 0
    )
    assert (resumed.found(), resumed.waiting) == ([(SURE, history(1))], {})
