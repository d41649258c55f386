"""Times the recovery of copies of one data folder, on either flavour."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pgspec.build import full
from pgspec.errors import NoVerdict
from pgspec.server import Lab, Node, Settings, open_lab
from pgspec.toolchain import process, system, unprivileged

FLAVOURS = ("stock", "patched")

DECODED = re.compile(r"WAL producer decoded (\d+) of (\d+) records")
_REDO = re.compile(r"redo CPU: (\d+) ns, elapsed: (\d+) ns")
_PRODUCER = re.compile(r"producer CPU: (\d+) ns")


@dataclass(frozen=True)
class Crash:
    """A data folder that needs recovery, and the answer to a query that recovery must restore."""

    node: Node
    query: str
    answer: object


@dataclass(frozen=True)
class Redo:
    """The seconds that one replay took, and the server's log."""

    elapsed: float
    startup_cpu: float
    producer_cpu: float
    log: str


class Replayer:
    """A lab whose servers preload redo_cpu.c."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self._stopwatch = _build_stopwatch(lab)

    def replay(self, crash: Crash, settings: Settings, cold: bool = False) -> Redo:
        """Recover a copy of the folder. If `cold`, its files start out of the page cache."""
        preload = {"shared_preload_libraries": str(self._stopwatch)}
        node = self.lab.copy("replay", crash.node, {**settings, **preload})
        if cold:
            evict(node.datadir)
        node.start(wait=False)
        # Polling with connections would have the postmaster fork beside the replay.
        node.wait_for(lambda: "ready to accept connections" in node.log(), "the end of recovery")
        node.expect(crash.query, crash.answer)
        if DECODED.search(node.log()):
            node.wait_for(lambda: _PRODUCER.search(node.log()), "the WAL producer's exit")
        log = node.log()
        self.lab.remove(node)
        if (redo := _REDO.search(log)) is None:
            raise NoVerdict(f"the server logged no redo CPU time:\n{process.tail(log)}")
        producer = sum(map(int, _PRODUCER.findall(log)))
        return Redo(int(redo[2]) / 1e9, int(redo[1]) / 1e9, producer / 1e9, log)


@contextmanager
def open_replayers(bindirs: Sequence[Path] | None = None) -> Iterator[dict[str, Replayer]]:
    """A replayer for each flavour, which is built unless `bindirs` stand in for the flavours."""
    bindirs = bindirs or [full.install(flavour).bindir for flavour in FLAVOURS]
    with ExitStack() as cleanup:
        yield {
            flavour: Replayer(cleanup.enter_context(open_lab(bindir)))
            for flavour, bindir in zip(FLAVOURS, bindirs, strict=True)
        }


def _build_stopwatch(lab: Lab) -> Path:
    system.require(system.FOR_BUILDING)
    module = lab.folder / "redo_cpu.so"
    headers = lab.programs.run("pg_config", "--includedir-server").strip()
    compiler = shlex.split(os.environ.get("CC") or "cc")
    linking = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    source = Path(__file__).with_name("redo_cpu.c")
    process.output([*compiler, "-shared", "-fPIC", *linking, "-I", headers, "-o", module, source])
    unprivileged.give(module)
    return module


def evict(folder: Path) -> None:
    """Drop a folder's files from the page cache."""
    if sys.platform != "linux":
        raise NoVerdict("emptying the page cache needs Linux; leave `cold` out with --memory")
    os.sync()  # Only clean pages can be dropped.
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
