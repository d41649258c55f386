"""pgbench on a primary with a standby, while both trace a protocol."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pgspec.errors import NoVerdict
from pgspec.server import Node, Settings, open_lab

CLIENTS = 4

_SCALE = 10
_SETTINGS: Settings = {"fsync": False, "shared_buffers": "256MB"}


@dataclass(frozen=True)
class Sample:
    """CPU time is that of a server's processes, in microseconds for each transaction."""

    tps: float
    primary_cpu: float
    standby_cpu: float


def measure(bindir: Path, protocol: str | None, seconds: int) -> Sample:
    """One run on new servers. They trace only while pgbench runs and its WAL is replayed."""
    with open_lab(bindir) as lab:
        primary = lab.initdb("primary", _SETTINGS).start()
        primary.run("pgbench", "--initialize", "--quiet", f"--scale={_SCALE}")
        standby = lab.basebackup("standby", primary)
        primary.stop()
        nodes = (primary, standby)
        for node in nodes:
            node.configure({"protocol_trace": protocol} if protocol else {})
            node.start()
        standby.catch_up(primary)
        before = list(map(_cpu_seconds, nodes))
        options = [f"--client={CLIENTS}", f"--time={seconds}", "--protocol=prepared", "--no-vacuum"]
        said = primary.run("pgbench", *options)
        standby.catch_up(primary)
        used = [_cpu_seconds(node) - earlier for node, earlier in zip(nodes, before, strict=True)]
        if protocol and not (standby.datadir / "pg_protocol_trace" / protocol).is_dir():
            raise NoVerdict(f"the standby has not traced {protocol}")
    transactions = _figure(r"actually processed: (\d+)", said)
    return Sample(_figure(r"tps = ([\d.]+)", said), *(1e6 * each / transactions for each in used))


def _figure(pattern: str, said: str) -> float:
    if not (found := re.search(pattern, said)):
        raise NoVerdict(f"pgbench has not reported its figures:\n{said}")
    return float(found[1])


def _cpu_seconds(node: Node) -> float:
    """Once the clients' backends have gone, the postmaster has their time."""
    clients = "select count(*) = 1 from pg_stat_activity where backend_type = 'client backend'"
    node.wait_until(clients)
    postmaster, total = psutil.Process(node.pid), 0.0
    for child in postmaster.children():
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:2])
    return total + sum(postmaster.cpu_times()[:4])
