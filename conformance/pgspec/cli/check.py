"""The command that checks models and recorded traces."""

from collections.abc import Iterable
from pathlib import Path

import click

from pgspec import jobs, layout, manifest
from pgspec.cli.report import Report, json_option
from pgspec.errors import BadInput, NoVerdict
from pgspec.explain import text
from pgspec.model import check, pluscal
from pgspec.scenario import catalog
from pgspec.trace.validate import Validator, never_seen
from pgspec.verdicts import ModelVerdict


@click.command("check")
@click.argument("names", metavar="[SPEC]...", nargs=-1)
@click.option("--variant", help="Check this one design, and print its counterexamples.")
@click.option("--deep", is_flag=True, help="Use the large models, skipping those already done.")
@click.option(
    "--jobs",
    "-j",
    "width",
    type=click.IntRange(min=1),
    default=jobs.cores,
    show_default="all",
    help="Cores to use.",
)
@json_option
def check_command(
    names: tuple[str, ...], variant: str | None, deep: bool, width: int, as_json: bool
) -> None:
    """Check that models hold, wrong designs are refuted, and recorded traces are accepted.

    With --variant, exits with 1 if that design is unsafe.

    \b
    Examples:
      pgspec check
      pgspec check RelSizeCache --variant zero-on-create
    """
    specs = manifest.select(names)
    pluscal.require_fresh()
    report = Report(as_json, "models", "traces")
    if variant is not None:
        if len(names) != 1:
            raise BadInput("--variant needs exactly one SPEC")
        runs = check.runs(specs[0], deep, variant)
        if not runs:
            raise BadInput(
                f"{variant} has no {'deep model' if deep else 'quick model; try --deep'}"
            )
        report.say(text.design_heading(variant, specs[0].variants[variant].summary))
        for verdict in check.on_its_merits(runs, width):
            report.add("models", verdict, lambda result: f"\n{text.model_report(result)}")
        report.finish()

    runs = [run for spec in specs for run in check.runs(spec, deep)]
    if not runs:
        raise NoVerdict("there is no model to check")
    for verdict in check.against_manifest(runs, width):
        report.add("models", verdict, _line_or_story)
    if not deep:
        _check_recorded_traces([spec for spec in specs if spec.trace], report)
    report.finish(tally=True)


def _line_or_story(result: ModelVerdict) -> str:
    unexpected = result.counterexample and result.exit_code
    return text.model_line(result) + (f"\n\n{text.model_report(result)}\n" if unexpected else "")


def _check_recorded_traces(specs: Iterable[manifest.Spec], report: Report) -> None:
    with Validator() as validator:
        for spec in specs:
            folder = layout.TRACES / spec.name
            # A scenario whose trace is missing is an error, not one check fewer.
            paths = {*folder.glob("*.ndjson"), *folder.glob("*.ndjson.gz")}
            for scenario in catalog.of_spec(spec.name):
                if folder / f"{scenario.name}.ndjson.gz" not in paths:
                    paths.add(folder / f"{scenario.name}.ndjson")
            for path in sorted(paths):
                shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
                report.add("traces", validator.validate(str(shown)), text.trace_report)
            report.never_seen(spec.name, never_seen(spec, report.data["traces"]))


COMMANDS: list[click.Command] = [check_command]
