"""The command line and the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from bench import common
from bench.common import Target
from bench.pipeline_redo import latency, throughput
from bench.pipeline_redo.recoveries import CRASH, RECOVERIES
from bench.pipeline_redo.workloads import WORKLOADS
from bench.replay import open_replayers
from pgspec import progress

LATENCY = "latency"
PARTS = (*WORKLOADS, LATENCY)


@dataclass
class Report:
    """A part that was not run is empty."""

    hardware: str
    runs: int
    redo: dict[str, throughput.Result] = field(default_factory=dict)
    apply_latency: latency.Result | None = None
    targets: list[Target] = field(default_factory=list)


def render(report: Report) -> Iterator[str]:
    """The report, as paragraphs."""
    yield f"Median (least-most) of {report.runs}; speeds are over stock's\n{report.hardware}"
    if report.redo:
        yield from throughput.render(report.redo)
    if report.apply_latency:
        yield from latency.render(report.apply_latency)
    yield common.target_table(report.targets)


def _default_memories(workload: str, recovery: str) -> tuple[str, ...]:
    """Cold replays are slow to prepare, so only pgbench's crash gets them unasked."""
    if (workload, recovery) == ("pgbench", CRASH):
        return throughput.MEMORIES
    return throughput.FITS, throughput.SPILLS


@common.command_line
@common.parts_option(PARTS, "Only this workload, or the standby's latency")
@click.option(
    "--memory",
    "memories",
    type=click.Choice(throughput.MEMORIES),
    multiple=True,
    help="Where the data is; may be repeated.  [default: fits, spills, and cold for pgbench]",
)
@click.option(
    "--recovery",
    "recoveries",
    type=click.Choice(RECOVERIES),
    multiple=True,
    help="Where the WAL comes from; may be repeated.  [default: crash, and all for pgbench]",
)
@common.builds_option
@click.option("--runs", type=click.IntRange(min=1), default=5, help="Replays of each case.")
@click.option(
    "--size",
    type=click.FloatRange(min=0.1, max=100),
    default=1.0,
    help="Multiplies the data and the WAL of each workload.",
)
@click.option("--json", "as_json", is_flag=True, help="Print every sample, as JSON.")
def main(
    parts: tuple[str, ...],
    memories: tuple[str, ...],
    recoveries: tuple[str, ...],
    builds: tuple[Path, Path] | None,
    runs: int,
    size: float,
    as_json: bool,
) -> None:
    """Replay the same WAL on the stock server, and with the pipeline off and on."""
    report = Report(common.hardware(), runs)
    plan = throughput.Plan(runs, size, is_ours=builds is None)
    with open_replayers(builds) as replayers:
        for name in filter(parts.__contains__, WORKLOADS):
            usual = RECOVERIES if name == "pgbench" else (CRASH,)
            for recovery in dict.fromkeys(recoveries or usual):
                chosen = list(dict.fromkeys(memories or _default_memories(name, recovery)))
                report.redo |= throughput.measure(name, recovery, chosen, replayers, plan)
        report.targets += throughput.targets(report.redo)
        if LATENCY in parts and builds:
            progress.note("Latency is skipped with --builds, since it reads our series' view")
        elif LATENCY in parts:
            report.apply_latency = latency.measure(replayers, runs)
            report.targets.append(latency.target(report.apply_latency))
    common.show(report, render(report), as_json)


if __name__ == "__main__":
    common.run(main)
