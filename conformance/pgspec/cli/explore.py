"""The command that searches for faults with random histories."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import click

from pgspec import jobs, layout, manifest
from pgspec.build import measured
from pgspec.build.full import Install
from pgspec.build.postgres import Postgres
from pgspec.cli import options
from pgspec.cli.report import Report, report_options
from pgspec.cli.sandbox import sandbox_option
from pgspec.cli.target import announce
from pgspec.errors import BadInput
from pgspec.explore import campaign, saved, trial, vocabulary
from pgspec.explore.followup import Base, FollowUp
from pgspec.explore.search import HISTORIES_FOR_EACH_CORE
from pgspec.explore.subject import Subject, has_places
from pgspec.report import explorations
from pgspec.review import rules, settings
from pgspec.trace.validate import Validator

_seconds = click.IntRange(0, 30 * 24 * 3600)
_SHRINK = 60


@click.command("explore")
@click.option("--budget", type=_seconds, default=300, show_default=True, help="Seconds to search.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="Chooses the histories.")
@options.jobs_option
@options.shard_option
@options.postgres_options
@sandbox_option
@click.option(
    "--flavour",
    type=click.Choice(["base", "traced"]),
    help="One of our builds.  [default: traced; with another PostgreSQL, base]",
)
@click.option("--bindir", type=options.FOLDER, help="The bin folder of a build of your own.")
@click.option(
    "--set", "assignments", metavar="NAME=VALUE", multiple=True, help="A setting for every server."
)
@click.option(
    "--replay", type=click.Path(dir_okay=False, path_type=Path), help="Play only this history."
)
@click.option(
    "--shrink",
    type=_seconds,
    metavar="SECONDS",
    help=f"For each kind of failure; 0 makes no test.  [default: {_SHRINK}; with --replay, 0]",
)
@click.option(
    "--patience",
    type=click.IntRange(min=1, max=86_400),
    default=int(trial.PATIENCE_SECONDS),
    show_default=True,
    metavar="SECONDS",
    help="After how long a server counts as hung.",
)
@click.option("--records", is_flag=True, help="List the types of WAL record that were replayed.")
@click.option("--list", "lists", is_flag=True, help="Only list the moves of a history.")
@click.option(
    "--out",
    type=options.FOLDER,
    default=layout.OUT / "explore",
    help="Where to keep the failures.  [default: out/explore]",
)
@report_options
def explore_command(
    budget: int,
    seed: int,
    width: int,
    shard: jobs.Shard,
    postgres: Postgres,
    flavour: str | None,
    bindir: Path | None,
    assignments: tuple[str, ...],
    replay: Path | None,
    shrink: int | None,
    patience: int,
    records: bool,
    lists: bool,
    out: Path,
    as_json: bool,
) -> None:
    """Play random histories on a small cluster, with crashes, power cuts and forced schedules.

    Each is judged by general oracles and by the specs. Each kind of failure is shrunk to a short
    history and a TAP test, and makes the exit code 1. On the flavour traced, one that base has too
    is only noted. A search that was cut short resumes.

    \b
    Examples:
      pgspec explore --flavour base --budget 3600
      pgspec explore --source ~/postgres --shard 1/4
      pgspec explore --replay out/explore/1/ledger.history
    """
    if lists:
        click.echo(explorations.moves(vocabulary.KINDS.values()))
        return
    if flavour and bindir:
        raise BadInput("give either --flavour or --bindir")
    history, imposed = saved.read(replay) if replay else None, settings.parse(assignments)
    report = Report(as_json, "explorations")
    announce(report, postgres, bindir)
    build = _chosen(postgres, flavour, bindir, patience)
    flavour = flavour or postgres.default_flavour
    if bindir:
        install = replace(Install.at(bindir.resolve().parents[1]), bindir=bindir.resolve())
    elif history and not has_places(history):
        install = postgres.install(flavour)
    else:
        install = measured.install(postgres, flavour, rules.modelled_files())
    settings.require_accepted(install.bindir, imposed, patience, "the server")
    with trial.abilities(install.bindir) as has:
        can_trace = has.setting("protocol_trace")
    traced = [spec.name for spec in manifest.select([]) if spec.trace]
    blind = [name for name in traced if not can_trace or (not bindir and postgres.blinds(name))]
    if blind:
        report.say(f"note  This build cannot be traced for {', '.join(blind)}")
    with Validator() as validator:
        subject = Subject(install, validator, imposed, blind, patience, lists_records=records)
        has_base = flavour == "traced" and not (bindir or history)
        followup = FollowUp(
            subject,
            out,
            width * HISTORIES_FOR_EACH_CORE,
            None if bindir else postgres.stock,
            _base(postgres, subject) if has_base else None,
            build,
        )
        if history is None:
            seconds = _SHRINK if shrink is None else shrink
            result = campaign.explored(followup, seed, shard, budget, seconds)
        elif has_places(history) and not subject.blocks.executable:
            raise BadInput(f"{replay} stops at a line of the source, which --bindir cannot")
        else:
            result = campaign.replayed(followup, history, shrink or 0)
    report.add("explorations", result, explorations.text)
    report.finish()


def _chosen(
    postgres: Postgres, flavour: str | None, bindir: Path | None, patience: int
) -> dict[str, str]:
    """The options that chose the build and allow for its speed, which a replay needs too."""
    major = None if postgres.major == Postgres().major else postgres.major
    given = {"pg": major, "source": postgres.folder, "flavour": flavour, "bindir": bindir}
    given["patience"] = None if patience == trial.PATIENCE_SECONDS else patience
    return {name: str(value) for name, value in given.items() if value}


def _base(postgres: Postgres, subject: Subject) -> Base:
    """The same PostgreSQL without our series, and with those imposed settings that it knows."""
    install = postgres.install("base")
    with trial.abilities(install.bindir) as has:
        known = {name: value for name, value in subject.imposed.items() if has.setting(name)}
    return Base(
        replace(subject, install=install, imposed=known),
        cache(lambda: measured.install(postgres, "base", rules.modelled_files())),
        postgres.tree("traced").differences(postgres.tree("base")),
    )


COMMANDS: list[click.Command] = [explore_command]
