"""How a run that goes wrong is told, whichever command plays it."""

import threading
from pathlib import Path

import psycopg
import pytest

from pgspec.errors import NoVerdict
from pgspec.scenario.supervise import supervised
from pgspec.server import Lab, Misbehaved, Node, Skipped, runaway
from pgspec.server.programs import Programs


def lab_with(log=""):
    lab = Lab(Programs(Path("bin"), Path("lab")), lambda _: {})
    node = lab.nodes["n"] = Node("n", lab.programs, 1)
    node.log, node.foreseen = lambda: log, {"[7] PANIC:  asked for"}
    node.stopped = threading.Event()
    node.interrupt = node.stopped.set
    return lab


def raising(error):
    def play():
        if error:
            raise error

    return play


@pytest.mark.parametrize("error", [None, NoVerdict("gone"), KeyError("x"), Skipped("too old")])
@pytest.mark.parametrize(
    "log",
    [
        "LOG:  checkpointer process (PID 7) was terminated by signal 6: Aborted",
        'TRAP: failed Assert("false")',
        "PANIC:  stuck spinlock detected",
        "[7] PANIC:  asked for\n[8] PANIC:  asked for",
    ],
)
def test_a_crash_that_only_the_log_shows(tmp_path, log, error):
    ending = supervised(lab_with(log), raising(error), tmp_path)
    assert (ending.how, ending.is_servers) == ("died", True)
    assert log.splitlines()[-1].removeprefix("[8] ") in ending.problem


@pytest.mark.parametrize(
    "log",
    ["LOG:  startup process (PID 7) was terminated by signal 9: Killed", "[7] PANIC:  asked for"],
)
def test_a_crash_that_the_scenario_asked_for(tmp_path, log):
    assert supervised(lab_with(log), raising(None), tmp_path) is None


@pytest.mark.parametrize(
    ("error", "how", "is_servers"),
    [
        (Misbehaved("2 is not 1"), "answered-wrongly", True),
        (psycopg.errors.QueryCanceled("timeout"), "hung", True),
        (psycopg.OperationalError("connection lost"), "died", True),
        (psycopg.errors.DataCorrupted("invalid page"), "raised-an-error", True),
        (psycopg.errors.UndefinedTable("no t"), "raised-an-error", False),
        (NoVerdict("n is not running"), "broke-off", False),
        (StopIteration(), "broke-off", False),
        (FileNotFoundError("base/1/2"), "broke-off", False),
    ],
)
def test_any_exception_is_the_outcome_of_its_run(tmp_path, error, how, is_servers):
    ending = supervised(lab_with(), raising(error), tmp_path)
    assert (ending.how, ending.is_servers) == (how, is_servers)
    assert (str(error) or type(error).__name__) in ending.problem


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (Misbehaved("FATAL:  could not write: No space left on device"), NoVerdict),
        (psycopg.errors.FeatureNotSupported('extension "amcheck" is not available'), Skipped),
    ],
)
def test_what_is_no_fault_of_the_server(tmp_path, error, raised):
    with pytest.raises(raised):
        supervised(lab_with(), raising(error), tmp_path)


def test_a_shortage_that_a_trap_has_made_up_is_not_the_machines(tmp_path):
    lab = lab_with()
    lab.feigns_shortage = True
    relayed = Misbehaved("could not receive data: No space left on device", "hung")
    assert supervised(lab, raising(relayed), tmp_path).how == "hung"


def test_a_wait_with_no_limit_of_its_own_ends_with_the_servers(tmp_path, monkeypatch):
    monkeypatch.setattr(runaway, "LONGEST_RUN", 0)
    lab = lab_with()
    assert supervised(lab, lab.nodes["n"].stopped.wait, tmp_path).how == "hung"


def test_a_watcher_that_breaks_ends_the_run(tmp_path):
    lab = lab_with()
    lab.largest_spool = None
    ending = supervised(lab, lab.nodes["n"].stopped.wait, tmp_path)
    assert (ending.how, ending.is_servers) == ("broke-off", False)
    assert "TypeError" in ending.problem
