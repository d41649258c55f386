"""Replays a crashed server under block_log.c, and counts what that logged."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.replay import Crash, evict
from pgspec.errors import NoVerdict
from pgspec.server import Lab, Settings
from pgspec.toolchain import process, system, unprivileged

_PIPELINED = re.compile(r"WAL producer decoded (\d+) of (\d+) records")


@dataclass(frozen=True)
class Counts:
    """One replay. A call is useless unless its block is read before it is prefetched again."""

    calls: int
    useless_calls: int
    reads: int
    table_bytes_from_disk: int

    @property
    def useful_calls(self) -> int:
        """The calls that a read followed."""
        return self.calls - self.useless_calls


def tally(lines: Iterable[str], table: str) -> Counts:
    """Count the lines of a block log. `table` is the path of the main fork to watch."""
    calls = useful = reads = fetched = 0
    unread: set[tuple[str, str]] = set()
    for line in lines:
        call, offset, from_disk, path = line.split(maxsplit=3)
        if path == table:
            fetched += int(from_disk)
        if call == "prefetch":
            calls += 1
            unread.add((path, offset))
        else:
            reads += 1
            useful += (path, offset) in unread
            unread.discard((path, offset))
    return Counts(calls, calls - useful, reads, fetched)


class Counter:
    """A lab whose replays are counted."""

    def __init__(self, lab: Lab) -> None:
        if sys.platform != "linux":
            raise NoVerdict("counting system calls and emptying the page cache need Linux")
        system.require(system.FOR_BUILDING)
        self.lab = lab
        self._shim, self._log = lab.folder / "block_log.so", lab.folder / "blocks"
        compiler = shlex.split(os.environ.get("CC") or "cc")
        source = Path(__file__).with_name("block_log.c")
        process.output([*compiler, "-O2", "-shared", "-fPIC", "-o", self._shim, source, "-ldl"])
        unprivileged.give(self._shim)

    def replay(self, crash: Crash, table: str, settings: Settings) -> Counts:
        """Recover a copy of a crashed server, with none of its files in the page cache."""
        node = self.lab.copy("replay", crash.node, settings)
        evict(node.datadir)
        self._log.write_bytes(b"")
        unprivileged.give(self._log)
        preload = {"LD_PRELOAD": str(self._shim), "BLOCK_LOG_FILE": str(self._log)}
        node.start(env=preload, wait=False)
        # A connection would read blocks of its own.
        node.wait_for(lambda: "ready to accept connections" in node.log(), "the end of recovery")
        counts = tally(self._log.read_text(encoding="utf-8").splitlines(), table)
        reported = node.value("select prefetch from pg_stat_recovery_prefetch")
        node.expect(crash.query, crash.answer)
        share = _PIPELINED.search(node.log())
        self.lab.remove(node)
        if reported != counts.calls:
            raise NoVerdict(f"{counts.calls} calls were seen, but the server reports {reported}")
        if settings.get("wal_pipeline") and not (share and 2 * int(share[1]) > int(share[2])):
            raise NoVerdict("wal_pipeline was on, but the producer did not decode most records")
        return counts
