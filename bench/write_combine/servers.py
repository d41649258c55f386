"""The servers under comparison, and what is read from them."""

import statistics
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pgspec.server import Lab, Node, Settings, open_lab

STOCK, PATCHED, EARLY_UNLOCK = "stock", "patched", "early unlock"
BLOCK_BYTES = 8192

# A small server in which a process may pin about as many buffers as in a default one: 85 for 86.
# That share bounds batches and read-ahead alike.
SMALL_SERVER: Settings = {
    "shared_buffers": "32MB",
    "max_connections": 7,
    "autovacuum_worker_slots": 1,
    "max_worker_processes": 0,
    "max_wal_senders": 0,
    "fsync": False,
}

_NO_OTHER_CLIENTS = """
    select count(*) = 1 from pg_stat_activity where backend_type = 'client backend'
"""


@dataclass(frozen=True)
class Variant:
    """A build, with the settings that set it apart from the others."""

    lab: Lab
    settings: Settings = field(default_factory=dict)


Variants = Mapping[str, Variant]


@contextmanager
def open_variants(stock_bindir: Path, patched_bindir: Path, early: bool) -> Iterator[Variants]:
    """Stock and patched, in new labs. Only our series has the variant that unlocks `early`."""
    with open_lab(stock_bindir) as stock, open_lab(patched_bindir) as patched:
        variants = {STOCK: Variant(stock), PATCHED: Variant(patched)}
        if early:
            variants[EARLY_UNLOCK] = Variant(patched, {"debug_write_early_unlock": True})
        yield variants


@contextmanager
def clones(variants: Variants, template: Node, settings: Settings) -> Iterator[dict[str, Node]]:
    """A copy of a stopped node for each variant, not started. The template is removed too."""
    with ExitStack() as cleanup:
        cleanup.callback(variants[STOCK].lab.remove, template)
        nodes = {}
        for number, (name, variant) in enumerate(variants.items()):
            own = {**settings, **variant.settings}
            nodes[name] = variant.lab.copy(f"clone{number}", template, own)
            cleanup.callback(variant.lab.remove, nodes[name])
        yield nodes


class Turns:
    """Keeps servers suspended between their turns.

    A background writer would otherwise clean buffers free of charge while its server waits.
    """

    def __init__(self) -> None:
        self._suspended: dict[Node, list[psutil.Process]] = {}

    def __enter__(self) -> "Turns":
        return self

    def __exit__(self, *_error: object) -> None:
        for node in list(self._suspended):
            self._resume(node)

    @contextmanager
    def of(self, node: Node) -> Iterator[None]:
        """Let this server run until the block ends."""
        self._resume(node)
        yield
        postmaster = psutil.Process(node.pid)
        self._suspended[node] = [postmaster, *postmaster.children()]
        for member in self._suspended[node]:
            with suppress(psutil.NoSuchProcess):
                member.suspend()

    def _resume(self, node: Node) -> None:
        for member in self._suspended.pop(node, []):
            with suppress(psutil.NoSuchProcess):
                member.resume()


@dataclass(frozen=True)
class IO:
    """Requests counted by pg_stat_io. `writes` and `blocks` are of relations."""

    reads: int
    writes: int
    blocks: int
    extends: int
    wal: int

    @classmethod
    def since_reset(cls, node: Node, where: str = "true") -> "IO":
        """The totals of the matching rows, once all clients have left and so reported theirs."""
        node.wait_until(_NO_OTHER_CLIENTS)
        (row,) = node.sql(f"""
            select sum(reads), sum(writes) filter (where object = 'relation'),
                   sum(write_bytes) filter (where object = 'relation') / {BLOCK_BYTES},
                   sum(extends), sum(writes) filter (where object = 'wal')
            from pg_stat_io where {where}
        """)
        return cls(*(int(total or 0) for total in row))

    @staticmethod
    def reset(node: Node) -> None:
        """Count from zero."""
        node.wait_until(_NO_OTHER_CLIENTS)
        node.sql("select pg_stat_reset_shared('io')")

    @property
    def requests(self) -> int:
        """Of every kind."""
        return self.reads + self.writes + self.extends + self.wal


@dataclass(frozen=True)
class Run:
    """One run of pgbench."""

    transactions: int
    tps: float
    p99_ms: float
    io: IO


def pgbench(node: Node, *options: str) -> Run:
    """Run pgbench with prepared statements, and read its log of every transaction."""
    IO.reset(node)
    output = node.run("pgbench", "--no-vacuum", "--protocol=prepared", "--log", *options)
    io = IO.since_reset(node)
    microseconds = []
    for log in node.programs.folder.glob("pgbench_log.*"):
        microseconds += [int(line.split()[2]) for line in log.read_text().splitlines()]
        log.unlink()
    p99 = statistics.quantiles(microseconds, n=100, method="inclusive")[-1]
    tps = float(output.partition("tps = ")[2].split()[0])
    return Run(len(microseconds), tps, p99 / 1000, io)


def create_accounts(node: Node, scale: int) -> None:
    """Create pgbench's tables, with room on each page so that updates stay on it from the start."""
    node.run("pgbench", "--initialize", "--init-steps=dtGvp", f"--scale={scale}", "--fillfactor=95")
