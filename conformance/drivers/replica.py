"""Archive recovery that can be held at chosen points of the WAL, on stock PostgreSQL.

At each point the primary locks a table of its own, a gate. Sessions on the replica hold the gates,
and end one at a time. Whatever reads WAL ahead of replay goes on meanwhile.

Each gate needs its own session. One that let go of a gate and stayed in its transaction could be
caught with a snapshot, and replay would then wait for that transaction to end.
"""

from collections.abc import Iterable, Iterator, Sequence

from pgspec.generate import steps as s

PRIMARY, REPLICA = "primary", "replica"

SETTINGS: s.Settings = {
    "wal_keep_size": "1GB",
    "max_standby_archive_delay": -1,
    "max_standby_streaming_delay": -1,
    "bgwriter_lru_maxpages": 0,
    "shared_buffers": "8MB",
}

ENDED = "NOT pg_is_in_recovery()"


def gate_tables(count: int) -> list[str]:
    """To be run before the replica is made."""
    return [f"CREATE TABLE gate{n} ()" for n in range(count)]


def first_commit() -> Iterator[s.Step]:
    """To come before any gate, at a point where the replica is consistent."""
    yield s.Note("The replica will wait at this commit until sessions hold the gates.")
    yield s.Sql(PRIMARY, ["SELECT pg_current_xact_id()"])


def gate(number: int) -> str:
    return f"BEGIN; LOCK gate{number}; COMMIT"


def archive(writers: Iterable[str]) -> Iterator[s.Step]:
    """Stop the nodes that wrote the WAL, and make their pg_wal the replica's archive."""
    command: list[str | s.Var] = []
    for node in writers:
        folder = s.Var(f"{node}_dir")
        yield s.Remember(folder, node, "SHOW data_directory")
        yield s.Stop(node)
        command += [" || ", 'cp "', folder, '/pg_wal/%f" "%p"']
    yield s.Configure(REPLICA, {"restore_command": tuple(command[1:])})
    yield s.WriteFile(REPLICA, "recovery.signal")


def start(gates: Sequence[int]) -> Iterator[s.Step]:
    """Start the replica. Each of the gates must be released in the end."""
    if not gates:
        yield s.Start(REPLICA)
        return
    yield s.Configure(REPLICA, {"recovery_min_apply_delay": "1d"})
    yield s.Start(REPLICA)
    yield s.Note("Replay stops at each gate until the session that holds it ends.")
    for n in gates:
        yield s.Sql(REPLICA, [f"BEGIN; LOCK gate{n} IN ACCESS SHARE MODE"], f"gate{n}")
    yield s.Configure(REPLICA, {"recovery_min_apply_delay": 0})
    yield s.Reload(REPLICA)


def reach(number: int) -> s.Step:
    """Wait until replay stands at a gate, or has wrongly ended."""
    waits = f"FROM pg_locks WHERE relation = 'gate{number}'::regclass AND NOT granted"
    return s.WaitUntil(REPLICA, f"SELECT {ENDED} OR EXISTS (SELECT {waits})")


def release(number: int) -> s.Step:
    return s.Close(f"gate{number}")
