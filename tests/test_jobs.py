"""Jobs that run side by side."""

from threading import Barrier, Event

import pytest
from waiting import eventually

from pgspec import jobs
from pgspec.errors import NoVerdict
from pgspec.toolchain import process


def is_stopping():
    try:
        process.require_not_stopping()
    except NoVerdict:
        return True
    return False


def test_an_inner_pool_does_not_lift_the_stop_of_an_outer_one():
    both, still_stopping = Barrier(2), Event()

    def fail(_):
        raise KeyError

    def work(job):
        both.wait()
        if job == "fails":
            fail(job)
        eventually(is_stopping)
        with pytest.raises(KeyError):
            list(jobs.side_by_side(fail, [1, 2], 2))
        if is_stopping():
            still_stopping.set()

    with pytest.raises(KeyError):
        list(jobs.as_they_end(work, iter(["fails", "nests"]), 2))
    assert (still_stopping.is_set(), is_stopping()) == (True, False)
