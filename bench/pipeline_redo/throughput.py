"""How long the same WAL takes to replay on each variant."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench import common
from bench.common import Summary, Target
from bench.pipeline_redo.recoveries import CRASH, prepared
from bench.pipeline_redo.variants import DECOMPRESSION, LEVERS, MAIN, OFF, ON, STOCK, WRITING
from bench.pipeline_redo.workloads import WORKLOADS, large_pool
from bench.replay import DECODED, Crash, Redo, Replayer
from pgspec import progress
from pgspec.server import Misbehaved

FITS, SPILLS, COLD = MEMORIES = ("fits", "spills", "cold")
SMALL_POOL = "16MB"

LEAST_PIPELINED = 0.9
LEAST_SPEED = 0.95

_HEADLINE = f"pgbench, {FITS}"
_GAINS = (
    (_HEADLINE, "gain", 2.2),
    (_HEADLINE, "aim", 2.5),
    (f"pgbench, {SPILLS}", "gain", 1.6),
    (f"scattered, {FITS}", "gain", 1.9),
)
_LEVERS = {_HEADLINE: LEVERS, f"pglz-images, {FITS}": DECOMPRESSION, f"pgbench, {SPILLS}": WRITING}

_SPAN = re.compile(r"redo (?:starts|done) at (\w+)/(\w+)")


@dataclass(frozen=True)
class Times:
    """One variant's replays, in seconds. `cpu` is that of both processes."""

    elapsed: Summary
    cpu: Summary
    producer_cpu: Summary


class Share(NamedTuple):
    """The records that our producer decoded, and all records."""

    decoded: int
    records: int


@dataclass(frozen=True)
class Result:
    """One WAL in one kind of memory. `share` is from the replay in which it was least."""

    wal_bytes: int
    share: Share | None
    times: dict[str, Times]

    def speed(self, variant: str, baseline: str = STOCK) -> Summary:
        """A variant's speed over the baseline's, round by round."""
        return self.times[baseline].elapsed.over(self.times[variant].elapsed)


@dataclass(frozen=True)
class Plan:
    """How each case is run. Another's patch has neither our levers nor our log messages."""

    runs: int
    size: float
    is_ours: bool


def measure(
    name: str, recovery: str, memories: Sequence[str], replayers: dict[str, Replayer], plan: Plan
) -> dict[str, Result]:
    """One workload's results, by a title that names the workload, the recovery and the memory."""
    results = {}
    with (
        progress.task(f"{name}, {recovery}") as task,
        prepared(recovery, WORKLOADS[name], replayers["stock"].lab, plan.size) as crash,
    ):
        for memory in memories:
            task.update(memory)
            title = ", ".join(part for part in (name, recovery, memory) if part != CRASH)
            results[title] = _compare(title, crash, replayers, memory, plan)
    return results


def _compare(
    title: str, crash: Crash, replayers: dict[str, Replayer], memory: str, plan: Plan
) -> Result:
    pool = {"shared_buffers": large_pool(plan.size) if memory == FITS else SMALL_POOL}
    variants = MAIN | (_LEVERS.get(title, {}) if plan.is_ours else {})
    with progress.task(title) as task:

        def replay(name: str) -> Redo:
            task.update(name)
            variant = variants[name]
            settings = {**pool, **variant.settings}
            return replayers[variant.flavour].replay(crash, settings, memory == COLD)

        samples = common.interleave(list(variants), plan.runs, replay)

    spans = {_span(redo) for redos in samples.values() for redo in redos}
    if len(spans) != 1:
        raise Misbehaved(f"{title}: the replays covered different WAL: {sorted(spans)}")
    start, end = spans.pop()
    counts = [
        _decoded(title, redo)
        for name, redos in samples.items()
        if plan.is_ours and variants[name].settings.get("wal_pipeline")
        for redo in redos
    ]
    times = {
        name: Times(
            Summary.of(redo.elapsed for redo in redos),
            Summary.of(redo.startup_cpu + redo.producer_cpu for redo in redos),
            Summary.of(redo.producer_cpu for redo in redos),
        )
        for name, redos in samples.items()
    }
    return Result(end - start, min(counts, default=None), times)


def _span(redo: Redo) -> tuple[int, int]:
    start, end = (int(high, 16) << 32 | int(low, 16) for high, low in _SPAN.findall(redo.log))
    return start, end


def _decoded(title: str, redo: Redo) -> Share:
    """A serial replay is an error."""
    if (logged := DECODED.search(redo.log)) is None:
        raise Misbehaved(f"{title}: the server did not log what the WAL producer decoded")
    decoded, records = map(int, logged.groups())
    if decoded == 0:
        raise Misbehaved(f"{title}: {logged[0]}")
    return Share(decoded, records)


def targets(results: dict[str, Result]) -> Iterator[Target]:
    """The targets whose workloads were measured."""
    for title, kind, wanted in _GAINS:
        if title in results:
            yield Target.at_least(f"{title}: {kind}", results[title].speed(ON).median, wanted)
    if shares := [result.share for result in results.values() if result.share]:
        share = min(decoded / records for decoded, records in shares)
        yield Target.at_least("every replay: producer's records / all", share, LEAST_PIPELINED)
    for variant in (ON, OFF):
        for title, result in results.items():
            speed = result.speed(variant).median
            yield Target.at_least(f"{title}: {variant} / stock speed", speed, LEAST_SPEED)


def render(results: dict[str, Result]) -> Iterator[str]:
    """The results, as tables."""
    yield common.table(
        ["Elapsed, ms", *MAIN, "Speed, off", "Speed, on"],
        (
            [
                title,
                *(result.times[name].elapsed.show(1000) for name in MAIN),
                *(result.speed(name).show(digits=2) for name in (OFF, ON)),
            ]
            for title, result in results.items()
        ),
    )
    shares = {title: result.share for title, result in results.items() if result.share}
    if not shares:
        return
    yield common.table(
        ["CPU, ms", *MAIN, "Of which producer"],
        (
            [
                title,
                *(result.times[name].cpu.show(1000) for name in MAIN),
                result.times[ON].producer_cpu.show(1000),
            ]
            for title, result in results.items()
        ),
    )
    yield common.table(
        ["WAL", "MB", "Records", "Through the producer, at least"],
        (
            [title, f"{results[title].wal_bytes / 2**20:.0f}", f"{of:,}", f"{decoded / of:.1%}"]
            for title, (decoded, of) in shares.items()
        ),
    )
    for title, result in results.items():
        if levers := _LEVERS.get(title):
            yield common.table(
                [f"Levers: {title}", "Elapsed, ms", "CPU, ms", "Speed", "Time over pipeline on"],
                (
                    [
                        name,
                        result.times[name].elapsed.show(1000),
                        result.times[name].cpu.show(1000),
                        f"{result.speed(name).median:.2f}",
                        result.speed(ON, name).show(digits=2),
                    ]
                    for name in (ON, *levers)
                ),
            )
