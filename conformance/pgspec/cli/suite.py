"""The command that runs PostgreSQL's own tests."""

import os
from collections import Counter

import click

from pgspec.cli.toolchain import flavour_option
from pgspec.toolchain import suites


@click.command("suite")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@flavour_option
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    default=os.cpu_count() or 1,
    show_default="one per core",
    help="Tests to run side by side.",
)
@click.option(
    "--pool-mb",
    type=click.IntRange(min=1),
    help="shared_buffers for the TAP nodes that would get 1MB, too little to combine writes.",
)
@click.pass_context
def suite_command(
    context: click.Context, names: tuple[str, ...], flavour: str, jobs: int, pool_mb: int | None
) -> None:
    """Run PostgreSQL's own tests. Exits with 1 if any fails.

    NAME is regress, isolation, recovery, series (the TAP tests that the patches add or change),
    or the path of a TAP test in the source.

    \b
    Examples:
      pgspec suite regress series
      pgspec suite src/test/recovery/t/008_fsm_truncation.pl --flavour stock
    """
    outcomes = suites.run(suites.select(names, flavour), flavour, jobs, _print_outcome, pool_mb)
    counts = Counter(result.status for outcome in outcomes for result in outcome.results)
    click.echo(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    context.exit(1 if counts["failed"] else 0)


def _print_outcome(outcome: suites.Outcome) -> None:
    results = outcome.results
    if len(results) > 1:
        results = [result for result in results if result.status != "passed"]
        passed = len(outcome.results) - len(results)
        click.echo(f"{'passed':7}  {outcome.name} ({passed} of {len(outcome.results)} tests)")
    for result in results:
        detail = f" ({result.detail})" if result.detail else ""
        click.echo(f"{result.status:7}  {result.name}{detail}")
    if outcome.logs:
        click.echo(f"{'':7}  logs: {outcome.logs}")


COMMANDS: list[click.Command] = [suite_command]
