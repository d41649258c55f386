"""The command line and the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from bench import common
from bench.common import Summary, Target
from bench.write_combine import plentiful, scarce, sizes, waste
from bench.write_combine.servers import PATCHED, STOCK, open_variants
from bench.write_combine.volume import Volume, in_memory
from pgspec.build import full, incremental
from pgspec.build.postgres import Postgres
from pgspec.source import overlay, series
from pgspec.toolchain import unprivileged

PARTS = ("sizes", "waste", "scarce", "buffered", "plentiful")


@dataclass
class Report:
    """A part that was not run is empty."""

    hardware: str
    blocks_per_write: sizes.Results = field(default_factory=dict)
    random_updates: waste.Results = field(default_factory=dict)
    emulated_caps: scarce.Results = field(default_factory=dict)
    buffered_caps: scarce.Results = field(default_factory=dict)
    uncapped_seconds: plentiful.Results = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)


def _by_variant(label: str, rows: dict[str, dict[str, Summary]], scale: int, digits: int) -> str:
    names = list(next(iter(rows.values())))
    return common.table(
        [label, *names],
        ([title, *(row[v].show(scale, digits) for v in names)] for title, row in rows.items()),
    )


def _waste(results: waste.Results) -> str:
    return common.table(
        ["Table / pool", "Stock's blocks", "Patched / stock blocks", "Patched / stock writes"],
        (
            [
                f"{ratio:g}",
                f"{a.blocks}",
                f"{b.blocks / a.blocks:.2f}",
                f"{b.writes / a.writes:.2f}",
            ]
            for ratio, row in results.items()
            for a, b in [(row[STOCK], row[PATCHED])]
        ),
    )


def _curve(set_up: str, results: scarce.Results) -> Iterator[str]:
    points = {f"{load}, {cap}": caps[cap] for load, caps in results.items() for cap in sorted(caps)}
    tps = {title: {v: row[v].tps for v in row} for title, row in points.items()}
    p99 = {title: {v: row[v].p99_ms for v in row} for title, row in points.items()}
    yield _by_variant(f"TPS, {set_up}, emulated IOPS", tps, 1, 0)
    yield _by_variant(f"p99 in ms, {set_up}, emulated IOPS", p99, 1, 1)
    yield common.table(
        ["Stock / patched", "Calls a second", "Calls per tx", "Writes per tx", "Blocks per tx"],
        (
            [
                title,
                f"{a.iops.median:.0f} / {b.iops.median:.0f}",
                f"{a.requests_per_transaction:.2f} / {b.requests_per_transaction:.2f}",
                f"{a.writes_per_transaction:.2f} / {b.writes_per_transaction:.2f}",
                f"{a.blocks_per_transaction:.2f} / {b.blocks_per_transaction:.2f}",
            ]
            for title, row in points.items()
            for a, b in [(row[STOCK], row[PATCHED])]
        ),
    )


def render(report: Report) -> Iterator[str]:
    """The report, as paragraphs."""
    yield f"Median (least-most)\n{report.hardware}"
    if report.blocks_per_write:
        yield _by_variant("Blocks per write", report.blocks_per_write, 1, 1)
    if report.random_updates:
        yield _waste(report.random_updates)
    if report.emulated_caps:
        yield from _curve(scarce.DIRECT.name, report.emulated_caps)
    if report.buffered_caps:
        yield from _curve(scarce.BUFFERED.name, report.buffered_caps)
    if report.uncapped_seconds:
        yield _by_variant("Uncapped, ms", report.uncapped_seconds, 1000, 0)
        _, *others = next(iter(report.uncapped_seconds.values()))
        yield common.table(
            ["Uncapped, speed over stock by round", *others],
            (
                [title, *(plentiful.speed_ratios(row, v).show(1, 2) for v in others)]
                for title, row in report.uncapped_seconds.items()
            ),
        )
    yield common.target_table(report.targets)


def _patched(patches: tuple[Path, ...]) -> full.Install:
    """The patches are trusted as our own are: a sandbox would change what is measured."""
    if not patches:
        return full.install("patched")
    postgres = Postgres()
    tree = overlay.with_patches(postgres.tree("patched"), map(series.Patch.read, patches))
    return incremental.finished(postgres.site("patched"), tree, "with the patches", trusted=True)


@common.command_line
@common.parts_option(PARTS, "Only this part")
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    default=5,
    help="Runs of each capped case; uncapped ones get three times as many.",
)
@click.option(
    "--seconds",
    type=click.IntRange(min=1),
    show_default="2, or 10 if buffered",
    help="Length of a capped run.",
)
@click.option(
    "--cap",
    "caps",
    type=click.IntRange(min=100),
    multiple=True,
    show_default="1000, 2500 and 7500, or 2500 if buffered",
    help="Emulated IOPS; may be repeated.",
)
@click.option(
    "--patch",
    "patches",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="A change to measure, applied on top of the series; may be repeated.",
)
@common.builds_option
@click.option("--json", "as_json", is_flag=True, help="Print every sample, as JSON.")
def main(
    parts: tuple[str, ...],
    runs: int,
    seconds: int | None,
    caps: tuple[int, ...],
    patches: tuple[Path, ...],
    builds: tuple[Path, Path] | None,
    as_json: bool,
) -> None:
    """Measure write combining beside the stock server."""
    report = Report(common.hardware())
    if builds and patches:
        raise click.UsageError("--patch goes on top of our series, which --builds replaces")
    ours = builds is None
    bindirs = builds or (full.install("stock").bindir, _patched(patches).bindir)

    def capped(set_up: scarce.SetUp, early: bool) -> scarce.Results:
        set_up = replace(set_up, caps=caps or set_up.caps, seconds=seconds or set_up.seconds)
        # The shim stays out of /dev/shm, which is often mounted without execution.
        with (
            unprivileged.scratch_dir() as folder,
            in_memory(),
            open_variants(*bindirs, early) as opened,
        ):
            results = scarce.measure(opened, Volume(folder), runs, set_up)
        report.targets += scarce.targets(set_up.name, results)
        return results

    if "sizes" in parts:
        with open_variants(*bindirs, ours) as variants:
            report.blocks_per_write = sizes.measure(variants, min(runs, sizes.MOST_RUNS))
        report.targets += sizes.targets(report.blocks_per_write)
    if "waste" in parts:
        with open_variants(*bindirs, ours) as variants:
            report.random_updates = waste.measure(variants)
        report.targets += waste.targets(report.random_updates)
    if "scarce" in parts:
        report.emulated_caps = capped(scarce.DIRECT, early=ours)
    if "buffered" in parts:
        report.buffered_caps = capped(scarce.BUFFERED, early=False)
    if "plentiful" in parts:
        with open_variants(*bindirs, ours) as variants:
            report.uncapped_seconds = plentiful.measure(variants, runs)
        report.targets += plentiful.targets(report.uncapped_seconds)
    common.show(report, render(report), as_json)


if __name__ == "__main__":
    common.run(main)
