"""The command that builds faulty servers, which conformance must catch."""

from collections import Counter
from typing import NoReturn

import click

from pgspec import jobs, manifest
from pgspec.build.postgres import Postgres
from pgspec.cli import options
from pgspec.cli.report import Report, report_options
from pgspec.cli.sandbox import sandbox_option
from pgspec.cli.target import announce
from pgspec.errors import BadInput, NoVerdict
from pgspec.faults import guards, mutants, removals
from pgspec.report import text
from pgspec.trace.validate import Validator


@click.command("mutants")
@options.specs_argument
@options.postgres_options
@sandbox_option
@click.option(
    "--mutant",
    "only",
    multiple=True,
    shell_complete=options.completing(lambda spec: spec.mutants),
    help="Only this one. Can be repeated.",
)
@click.option("--guards", "every_guard", is_flag=True, help="Remove each listed guard instead.")
@click.option(
    "--guard",
    "patterns",
    metavar="FUNCTION[/NAME]",
    multiple=True,
    shell_complete=options.completing(lambda spec: [g.name for g in guards.of_spec(spec)]),
    help="Remove only these guards; * and ? match. Can be repeated.",
)
@options.shard_option
@report_options
def mutants_command(
    names: tuple[str, ...],
    postgres: Postgres,
    only: tuple[str, ...],
    every_guard: bool,
    patterns: tuple[str, ...],
    shard: jobs.Shard,
    as_json: bool,
) -> None:
    """Build faulty servers, and see that their traces are rejected for the right reason.

    On another PostgreSQL, a mutant that does not apply is skipped, and named.

    \b
    Examples:
      pgspec mutants --mutant zero-on-create
      pgspec mutants --guard FlushBuffer/wal
      pgspec mutants WriteCombine --guards --shard 1/4
    """
    specs = manifest.select(names)
    if every_guard or patterns:
        if only:
            raise BadInput("give either --mutant, or --guards or --guard")
        if not postgres.is_default:
            raise BadInput(
                "the guards are listed for our series, so take neither --pg nor --source"
            )
        _remove_guards(specs, patterns or ("*",), shard, as_json)
    owners = {name: spec for spec in specs for name in spec.mutants}
    named = [(manifest.pick(owners, name, "mutant"), name) for name in dict.fromkeys(only)]
    chosen = named or [(spec, name) for spec in specs for name in spec.mutants]
    if not chosen:
        raise NoVerdict("there is no mutant to build")
    if not (chosen := [(spec, name) for spec, name in chosen if spec.mutants[name].scenarios]):
        raise NoVerdict(
            "no scenario is known to catch that mutant; conformance/mutants/results.md says why"
        )
    chosen = shard.of(chosen)
    options.require_work(chosen, shard)
    report = Report(as_json, "mutants", "skipped")
    announce(report, postgres, None)
    with Validator() as validator:
        hunt = mutants.Hunt(postgres, validator)
        for spec, name in chosen:
            fault = mutants.Mutant.of(spec, name)
            if why := hunt.obstacle(fault):
                report.data["skipped"].append({"spec": spec.name, "mutant": name, "why": why})
                report.say(f"skip  {spec.name} {name}: {why}")
            for verdict in () if why else hunt.verdicts(fault):
                report.add("mutants", verdict, text.mutant_line)
    if not report.data["mutants"]:
        raise NoVerdict(f"none of those mutants applies to {postgres.title}")
    report.finish(tally=True)


def _remove_guards(
    specs: list[manifest.Spec], patterns: tuple[str, ...], shard: jobs.Shard, as_json: bool
) -> NoReturn:
    if not (listed := [guard for spec in specs for guard in guards.of_spec(spec)]):
        raise NoVerdict("there is no guard to remove")
    chosen = shard.of(guards.matching(listed, patterns))
    options.require_work(chosen, shard)
    report = Report(as_json, "guards")
    with Validator() as validator:
        # Each shard builds in a folder of its own, so that several can run on one machine.
        for verdict in removals.hunt(chosen, validator, f"guards{shard.number}"):
            report.add("guards", verdict, text.guard_line)
    counts = Counter(verdict.verdict for verdict in report.data["guards"])
    report.say(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    report.finish(tally=True)


COMMANDS: list[click.Command] = [mutants_command]
