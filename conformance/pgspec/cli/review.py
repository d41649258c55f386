"""The command that reviews a patch."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import msgspec

from pgspec import jobs, layout, owned
from pgspec.build.postgres import Postgres
from pgspec.cli.options import postgres_options
from pgspec.cli.report import Report, report_options
from pgspec.cli.sandbox import sandbox_option
from pgspec.errors import BadInput
from pgspec.report import review_text
from pgspec.review import each, folder, review, settings, submission
from pgspec.review.checkout import Checkout
from pgspec.review.options import Options
from pgspec.review.submission import Submission
from pgspec.verdicts.review import Review

_BUDGET, _BUDGET_ALONE = 20, 120
# This leaves three of ten minutes to build the patches, and to confirm and shrink a late finding.
_EXPLORING, _EXPLORING_UNTIL = 120, 420


@click.command("review")
@click.argument("inputs", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--with",
    "series",
    metavar="SERIES",
    multiple=True,
    help="Add one of our series to the base, or `all`. Can be repeated.",
)
@postgres_options
@sandbox_option
@click.option(
    "--base",
    metavar="COMMIT",
    help="The commit of --source to apply the patches to.  [default: the newest that they fit]",
)
@click.option(
    "--pick",
    metavar="CHOICE",
    help="Which patches to review, where the input leaves a choice; `list` shows them.",
)
@click.option("--dry-run", is_flag=True, help="Build nothing; say what a review would do.")
@click.option("--each", "apart", is_flag=True, help="Review each FILE by itself, and resume.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the reports and traces.  [default: out/review/NAME]",
)
@click.option(
    "--set",
    "assignments",
    metavar="NAME=VALUE",
    multiple=True,
    help="A setting for every server that knows it, whatever a scenario asks for.",
)
@click.option(
    "--spec", "specs", metavar="SPEC", multiple=True, help="Check this spec, whatever is touched."
)
@click.option("--generated-only", is_flag=True, help="Run no written scenario.")
@click.option(
    "--budget",
    type=click.IntRange(min=0, max=1_000_000),
    metavar="SECONDS",
    help="For generated scenarios, and again for random histories; 0 runs neither.  "
    f"[default: {_BUDGET} (alone {_BUDGET_ALONE}), and the rest of {_EXPLORING_UNTIL}]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Chooses both.")
@click.option(
    "--patience",
    type=click.IntRange(min=1, max=86_400),
    default=60,
    metavar="SECONDS",
    help="After how long a server counts as hung. A random history waits a third of that, but at "
    "least 20.  [default: 60]",
)
@click.option(
    "--allow-unchecked", is_flag=True, help="Exit with 0, not 3, if the patches went unchecked."
)
@click.option("--keep-going", is_flag=True, help="Do not stop at the first finding.")
@click.option(
    "--shrink",
    type=click.IntRange(min=0, max=1_000_000),
    default=240,
    metavar="SECONDS",
    help="For turning a finding into a TAP test; 0 makes none.  [default: 240]",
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
    postgres: Postgres,
    base: str | None,
    pick: str | None,
    dry_run: bool,
    apart: bool,
    out: Path | None,
    assignments: tuple[str, ...],
    specs: tuple[str, ...],
    generated_only: bool,
    budget: int | None,
    seed: int,
    patience: int,
    allow_unchecked: bool,
    keep_going: bool,
    shrink: int,
    width: int | None,
    as_json: bool,
) -> None:
    """Apply someone's patches, build them, run scenarios and random histories, and draft a mail.

    FILE is a patch or diff, a folder, an archive, a saved mail or an mbox; - is standard input.
    With a git checkout as --source, it may also be a branch or a range of commits.
    The patches' code is built and run in a sandbox, with no network and none of your files.

    Exits with 1 if, with the patches alone, a trace is rejected or a server dies, hangs or answers
    wrongly; with 2 if they do not apply or build; and with 3 if the runs did not check them.

    \b
    Examples:
      pgspec review thread.mbox --source ~/postgres
      pgspec review master..my-branch --source ~/postgres --dry-run
      pgspec review --each threads/*.mbox --pg 17
    """
    report = Report(as_json, "reviews")
    if out and not (apart or dry_run):
        _take(out, inputs, report)
    until_taken = click.get_current_context().with_resource(ExitStack())
    if not (out or apart or dry_run):  # the folder will be named after a patch, if one can be read
        until_taken.callback(folder.withdraw_earlier, layout.OUT / "review", inputs)
    if generated_only and budget == 0:
        raise BadInput("--generated-only with --budget 0 would run nothing")
    if pick and apart and inputs[1:]:
        raise BadInput("--pick chooses within one thread, so review that one by itself")
    options = Options(
        out=out or layout.OUT / "review",
        postgres=postgres,
        base=base,
        series=series,
        specs=specs,
        settings=settings.parse(assignments),
        written=not generated_only,
        budget=(_BUDGET_ALONE if generated_only else _BUDGET) if budget is None else budget,
        exploring=_EXPLORING if budget is None else budget,
        exploring_until=_EXPLORING_UNTIL if budget is None else 0,
        seed=seed,
        patience=patience,
        allow_unchecked=allow_unchecked,
        keep_going=keep_going,
        shrink=shrink,
        jobs=width or min(jobs.cores(), 4),
    )
    if apart:
        one = partial(_review_apart, dry_run)
        read = partial(_read, postgres, pick)
        for verdict in each.reviews(inputs, options, read, one, resumes=not dry_run):
            report.add("reviews", verdict, lambda done: review_text.report(done) + "\n")
        report.say(review_text.table(inputs, report.data["reviews"]))
        report.finish()
    submitted = _read(postgres, pick, *inputs)
    if dry_run:
        report.add("reviews", review.dry_run(submitted, options), review_text.report)
        report.finish()
    if not out:
        name = inputs[0] if submitted.base else Path(submitted.patches[0].name).stem
        options = replace(options, out=options.out / each.folder_name(name))
        until_taken.pop_all()
        _take(options.out, inputs, report)
    report.add("reviews", _review(submitted, options), review_text.report)
    report.finish()


def _take(out: Path, inputs: Sequence[str], report: Report) -> None:
    """Keep the folder until the command ends. From here on, an error is reported in it."""
    click.get_current_context().with_resource(folder.reserved(out, inputs))
    report.write_by_default(out)


def _read(postgres: Postgres, pick: str | None, *inputs: str) -> Submission:
    """A name that is no file's may be that of a branch or a range."""
    checkout = Checkout.at(postgres.folder)
    if not checkout or all(name == "-" or os.path.lexists(name) for name in inputs):
        return submission.read(inputs, pick=pick)
    if inputs[1:]:
        missing = next(name for name in inputs if name != "-" and not os.path.lexists(name))
        raise BadInput(f"there is no file {missing}; a branch or a range must be the only input")
    if pick:
        raise BadInput("a branch or a range leaves nothing to --pick")
    return checkout.submission(inputs[0])


def _review(submitted: Submission, options: Options) -> Review:
    verdict = review.review(submitted, options)
    document = msgspec.json.format(msgspec.json.encode(verdict))
    owned.write(options.out / folder.VERDICT, document, "verdict")
    return verdict


def _review_apart(dry_run: bool, thread: str, submitted: Submission, options: Options) -> Review:
    if dry_run:
        return review.dry_run(submitted, options)
    with folder.reserved(options.out, [thread]):
        own = Report(True, "reviews", is_part=True)
        own.write_by_default(options.out)
        verdict = _review(submitted, options)
        own.add("reviews", verdict, review_text.report)
        own.write_files()
        return verdict


COMMANDS: list[click.Command] = [review_command]
