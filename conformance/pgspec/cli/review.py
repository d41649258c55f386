"""The command that reviews a patch."""

import re
from pathlib import Path

import click
import msgspec

from pgspec import files, jobs, layout
from pgspec.cli.report import Report, report_options
from pgspec.errors import BadInput
from pgspec.review import folder, review, submission, text

_BUDGET, _BUDGET_ALONE = 20, 120


@click.command("review")
@click.argument("inputs", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--with",
    "series",
    metavar="SERIES",
    multiple=True,
    help="Add one of our series to the base, or `all`. Can be repeated.",
)
@click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Apply the patches to a copy of this tree, and not to 18.6.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the reports and traces.  [default: out/review/NAME]",
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    help="A setting for the patched servers, such as one that turns the patch on.",
)
@click.option(
    "--spec", "specs", metavar="SPEC", multiple=True, help="Check this spec, whatever is touched."
)
@click.option("--generated-only", is_flag=True, help="Run no written scenario.")
@click.option(
    "--budget",
    type=click.IntRange(min=0, max=1_000_000),
    metavar="SECONDS",
    help=f"For generated scenarios; 0 runs none.  [default: {_BUDGET}, alone {_BUDGET_ALONE}]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Chooses those scenarios.")
@click.option(
    "--patience",
    type=click.IntRange(min=1, max=86_400),
    default=60,
    metavar="SECONDS",
    help="After how long a server counts as hung.  [default: 60]",
)
@click.option("--keep-going", is_flag=True, help="Do not stop at the first finding.")
@click.option(
    "--shrink",
    type=click.IntRange(min=0, max=1_000_000),
    default=360,
    metavar="SECONDS",
    help="For turning a finding into a TAP test; 0 makes none.  [default: 360]",
)
@click.option(
    "--jobs",
    "width",
    type=click.IntRange(min=1),
    metavar="N",
    help="Scenarios to run at once.  [default: the cores, at most 4]",
)
@report_options
def review_command(
    inputs: tuple[str, ...],
    series: tuple[str, ...],
    source: Path | None,
    out: Path | None,
    settings: tuple[str, ...],
    specs: tuple[str, ...],
    generated_only: bool,
    budget: int | None,
    seed: int,
    patience: int,
    keep_going: bool,
    shrink: int,
    width: int | None,
    as_json: bool,
) -> None:
    """Apply someone's patches, build them, run scenarios, and draft a mail.

    FILE is a patch or diff, a folder, an archive, a saved mail or an mbox; - is standard input.
    This builds and runs the patches' code: as you, or under root as `nobody`.

    Exits with 1 if, with the patches alone, a trace is rejected or a server dies, hangs or answers
    wrongly; and with 2 if they do not apply or build.

    \b
    Example:
      pgspec review v2-0001-Speed-up-drops.patch
      pgspec review thread.mbox --set wal_pipeline=on
    """
    if generated_only and budget == 0:
        raise BadInput("--generated-only with --budget 0 would run nothing")
    submitted = submission.read(inputs)
    name = re.sub(r"[^\w-]+", "-", Path(submitted.patches[0].name).stem, flags=re.ASCII)
    options = review.Options(
        out=out or layout.OUT / "review" / (name.strip("-")[:60] or "patch"),
        series=series,
        source=source,
        specs=specs,
        settings=settings,
        written=not generated_only,
        budget=(_BUDGET_ALONE if generated_only else _BUDGET) if budget is None else budget,
        seed=seed,
        patience=patience,
        keep_going=keep_going,
        shrink=shrink,
        jobs=width or min(jobs.cores(), 4),
    )
    report = Report(as_json, "reviews")
    with folder.reserved(options.out, inputs):
        verdict = review.review(submitted, options)
        files.write(options.out / folder.VERDICT, msgspec.json.format(msgspec.json.encode(verdict)))
        folder.finish(options.out)
        report.write_by_default(options.out)
        report.add("reviews", verdict, text.report)
        report.finish()


COMMANDS: list[click.Command] = [review_command]
