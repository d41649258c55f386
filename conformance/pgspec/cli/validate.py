"""The command that validates traces."""

import click

from pgspec.cli.report import Report, report_options
from pgspec.explain import text
from pgspec.trace.validate import Validator


@click.command("validate")
@click.argument("traces", metavar="TRACE...", nargs=-1, required=True)
@report_options
def validate_command(traces: tuple[str, ...], as_json: bool) -> None:
    """Validate traces against the specs that their headers name.

    A TRACE may be gzipped, and "-" is standard input.

    \b
    Example:
      pgspec validate traces/RelSizeCache/*.ndjson
    """
    report = Report(as_json, "traces")
    with Validator() as validator:
        for name in traces:
            report.add("traces", validator.validate(name), text.trace_report)
    report.finish()


COMMANDS: list[click.Command] = [validate_command]
