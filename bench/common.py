"""What the benchmarks share: interleaved runs, their summaries, targets and output."""

import os
import platform
import signal
import statistics
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NoReturn, TypeVar

import click
import msgspec
import psutil

from pgspec.errors import NoVerdict, PgspecError
from pgspec.server import Misbehaved

Case = TypeVar("Case", bound=Hashable)
Result = TypeVar("Result")
Main = TypeVar("Main", bound=Callable[..., None])


def interleave(
    cases: Sequence[Case], runs: int, measure: Callable[[Case], Result]
) -> dict[Case, list[Result]]:
    """Measure each case once a round. Rounds start at successive cases, so drift favours none."""
    results: dict[Case, list[Result]] = {case: [] for case in cases}
    for run in range(runs):
        for step in range(len(cases)):
            case = cases[(run + step) % len(cases)]
            results[case].append(measure(case))
    return results


@dataclass(frozen=True)
class Summary:
    """Repeated measurements of one quantity."""

    median: float
    low: float
    high: float
    samples: tuple[float, ...]

    @classmethod
    def of(cls, samples: Iterable[float]) -> "Summary":
        """The summary of at least one sample."""
        values = tuple(samples)
        return cls(statistics.median(values), min(values), max(values), values)

    def over(self, other: "Summary") -> "Summary":
        """The ratios to another case's samples, round by round."""
        return Summary.of(a / b for a, b in zip(self.samples, other.samples, strict=True))

    def show(self, scale: float = 1.0, digits: int = 0) -> str:
        """The median and the range, such as "12 (11-15)", multiplied by `scale`."""
        median, low, high = (f"{x * scale:.{digits}f}" for x in (self.median, self.low, self.high))
        return f"{median} ({low}-{high})"


@dataclass(frozen=True)
class Target:
    """A measured ratio beside the bound that it should keep."""

    name: str
    measured: float
    sense: Literal["at least", "at most"]
    bound: float
    met: bool

    @classmethod
    def at_least(cls, name: str, measured: float, bound: float) -> "Target":
        """Met if the ratio reaches the bound."""
        return cls(name, measured, "at least", bound, measured >= bound)

    @classmethod
    def at_most(cls, name: str, measured: float, bound: float) -> "Target":
        """Met if the ratio does not exceed the bound."""
        return cls(name, measured, "at most", bound, measured <= bound)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """An aligned Markdown table, with labels in the first column and figures in the others."""
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]

    def line(cells: Sequence[str]) -> str:
        label, *figures = cells
        padded = [label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        return f"| {' | '.join(padded)} |"

    rule = ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])]
    return "\n".join(map(line, [header, rule, *body]))


def target_table(targets: Iterable[Target]) -> str:
    """Each target, and whether it is met."""
    return table(
        ["Target", "Wanted", "Measured", "Verdict"],
        (
            [t.name, f"{t.sense} {t.bound:g}x", f"{t.measured:.2f}x", "met" if t.met else "missed"]
            for t in targets
        ),
    )


def hardware() -> str:
    """One line on the machine that the figures come from."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
                break
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} {platform.release()}"
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GB, {system}"


def print_json(report: object) -> None:
    """Print dataclasses and plain values as one JSON document."""
    click.echo(msgspec.json.format(msgspec.json.encode(report)))


def show(report: object, paragraphs: Iterable[str], as_json: bool) -> None:
    """Print a report as JSON, or else its paragraphs."""
    if as_json:
        print_json(report)
    else:
        click.echo("\n\n".join(paragraphs))


def command_line(main: Callable[..., None]) -> click.Command:
    """A benchmark's command line."""
    settings = {"help_option_names": ["-h", "--help"], "show_default": True}
    return click.command(context_settings=settings)(main)


def parts_option(parts: Sequence[str], words: str) -> Callable[[Main], Main]:
    """--part, which gives `parts` the names that were chosen, or all."""
    choice = click.Choice(parts)
    text = f"{words}; may be repeated."
    return click.option("--part", "parts", type=choice, multiple=True, default=parts, help=text)


def builds_option(main: Main) -> Main:
    """--builds, which gives `builds` two bin folders to compare, or None."""
    return click.option(
        "--builds",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        nargs=2,
        metavar="BASE PATCHED",
        help="The bin folders of someone's base and patch, in place of stock and our series.",
    )(main)


def run(command: click.Command) -> NoReturn:
    """Run a benchmark's command line. A failure is one message and pgspec's exit code."""
    # Unwinding, unlike the default action, stops the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command.main(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        _fail("interrupted", NoVerdict.exit_code)
    except PgspecError as error:
        _fail(str(error), error.exit_code)
    except Misbehaved as error:
        _fail(str(error), 1)
    sys.exit(0)


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"bench: {message}", err=True)
    sys.exit(code)
