"""Like failures have one signature, and unlike ones do not."""

from pgspec.explore.signatures import signature

SIGNALLED = "2027-01-02 [7] LOG:  {} (PID {}) was terminated by signal 11: Segmentation fault"


def test_like_failures_have_one_signature():
    said = (
        'FATAL:  could not read block {} in file "base/5/{}"\nCONTEXT:  WAL redo at 0/{} for {}: x'
    )
    first, second, other = (
        signature("stays-up", said.format(*particulars))
        for particulars in (
            (1, 16384, "A0", "Heap/INSERT"),
            (22, 24576, "1F8", "Heap/INSERT"),
            (1, 16384, "A0", "Gist/DELETE"),
        )
    )
    assert first == second != other


def test_a_fatal_signal_is_told_apart_by_its_process():
    first, second, other = (
        signature("crash", SIGNALLED.format(*particulars))
        for particulars in (("client backend", 8), ("client backend", 99), ("startup process", 8))
    )
    assert first == second == "crash: terminated by signal 11 in client backend" != other


def test_a_fatal_signal_for_want_of_memory_excuses_no_other():
    said = [SIGNALLED.format(process, 8) for process in ("client backend", "startup process")]
    starved = {signature("crash", each, lacked_memory=True) for each in said}
    assert len(starved) == 1
    assert starved.isdisjoint(signature("crash", each) for each in said)
