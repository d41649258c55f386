"""Commands that get traces from real servers: record, merge, conformance and mutants."""

from collections import Counter
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NoReturn

import click

from pgspec import jobs, layout, manifest
from pgspec.cli import options
from pgspec.cli.report import Report, json_option, print_json, report_options
from pgspec.cli.target import Target, announce
from pgspec.errors import BadInput, NoVerdict
from pgspec.explain import text
from pgspec.scenario import catalog, guards, mutants, removals
from pgspec.toolchain.postgres import Postgres
from pgspec.trace import merge
from pgspec.trace.validate import Validator, never_seen
from pgspec.verdicts import Recording

_tracing_flavour = click.Choice(["base", "traced", "traced-opt"])
_folder = click.Path(file_okay=False, path_type=Path)


@click.command("record")
@click.argument(
    "names",
    metavar="SCENARIO...",
    nargs=-1,
    required=True,
    shell_complete=options.complete_scenario,
)
@click.option("--out", type=_folder, required=True, help="Where to write SCENARIO.ndjson.")
@options.postgres_options
@click.option(
    "--flavour",
    type=_tracing_flavour,
    help="One of our builds.  [default: traced; with another PostgreSQL, base]",
)
@click.option("--bindir", type=_folder, help="The bin folder of a build of your own.")
@report_options
def record_command(
    names: tuple[str, ...],
    out: Path,
    postgres: Postgres,
    flavour: str | None,
    bindir: Path | None,
    as_json: bool,
) -> None:
    """Run scenarios on real servers and write their traces.

    Exits with 1 if a server dies, hangs or answers wrongly; its trace is written all the same.

    \b
    Example:
      pgspec record crash-recovery --out out && pgspec validate out/crash-recovery.ndjson
    """
    if flavour and bindir:
        raise BadInput("give either --flavour or --bindir")
    scenarios = [catalog.named(name) for name in names]
    target = Target(bindir) if bindir else Target.of(postgres, flavour)
    report = Report(as_json, "recordings")
    announce(report, postgres, bindir)
    for scenario in scenarios:
        report.add("recordings", target.record(scenario, out), text.recording_line)
    report.finish()


@click.command("merge")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.option(
    "--bindir", type=_folder, help="The server's bin folder, for pg_waldump.  [default: PATH]"
)
@json_option
def merge_command(folder: Path, out: Path, bindir: Path | None, as_json: bool) -> None:
    """Make a trace from what a server of your own wrote, once it has stopped.

    \b
    Example:
      pgspec merge "$PGDATA/pg_protocol_trace/RelSizeCache" --out mine.ndjson
    """
    if not out.parent.is_dir():
        raise BadInput(f"there is no folder {out.parent}")
    events = merge.merge(folder, out, bindir=bindir)
    if as_json:
        print_json({"verdict": "ok", "exit_code": 0, "trace": str(out), "events": events})
    else:
        click.echo(f"Wrote {out}, {events:,} events")


@click.command("conformance")
@options.specs_argument
@options.postgres_options
@click.option(
    "--flavour",
    "flavours",
    type=_tracing_flavour,
    multiple=True,
    help="The builds to run on. Can be repeated.  "
    "[default: base, traced; with another PostgreSQL, base]",
)
@click.option("--bindir", type=_folder, help="Run on a build of your own instead.")
@click.option(
    "--out",
    type=_folder,
    default=layout.OUT / "traces",
    help="Where to keep the traces.  [default: out/traces]",
)
@options.jobs_option
@options.shard_option
@report_options
def conformance_command(
    names: tuple[str, ...],
    postgres: Postgres,
    flavours: tuple[str, ...],
    bindir: Path | None,
    out: Path,
    width: int,
    shard: jobs.Shard,
    as_json: bool,
) -> None:
    """Run every scenario, without our patches and with them, and validate the traces.

    A scenario that needs something which the server lacks is skipped, and named.

    \b
    Examples:
      pgspec conformance RelSizeCache
      pgspec conformance --source ~/postgres
      pgspec conformance --bindir /usr/local/pgsql/bin --shard 1/2
    """
    specs = [spec for spec in manifest.select(names) if spec.trace]
    scenarios = [scenario for spec in specs for scenario in catalog.of_spec(spec.name)]
    if not scenarios:
        raise NoVerdict("there is no scenario to run")
    scenarios = shard.of(scenarios)
    options.require_work(scenarios, shard)
    report = Report(as_json, "recordings", "traces")
    announce(report, postgres, bindir)
    with Validator() as validator:
        for flavour in dict.fromkeys([None] if bindir else flavours or postgres.flavours):
            target = Target(bindir) if bindir else Target.of(postgres, flavour)
            run = partial(_record, target, out / ("own" if bindir else target.label))
            for recording in jobs.side_by_side(run, scenarios, width):
                report.add("recordings", recording, text.recording_problem)
                for trace in filter(None, [recording.trace, *recording.other_traces]):
                    report.add("traces", validator.validate(trace), text.trace_report)
    for spec in specs if shard.count == 1 else []:
        report.never_seen(spec.name, never_seen(spec, report.data["traces"]))
    report.finish(tally=True)


def _record(target: Target, out: Path, scenario: catalog.Scenario) -> Recording:
    return target.record(scenario, out / scenario.spec)


@click.command("mutants")
@options.specs_argument
@click.option(
    "--mutant", shell_complete=options.completing(lambda spec: spec.mutants), help="Only this one."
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
    mutant: str | None,
    every_guard: bool,
    patterns: tuple[str, ...],
    shard: jobs.Shard,
    as_json: bool,
) -> None:
    """Build faulty servers, and see that their traces are rejected for the right reason.

    \b
    Examples:
      pgspec mutants --mutant zero-on-create
      pgspec mutants --guard FlushBuffer/wal
      pgspec mutants WriteCombine --guards --shard 1/4
    """
    specs = manifest.select(names)
    if every_guard or patterns:
        if mutant is not None:
            raise BadInput("give either --mutant, or --guards or --guard")
        _remove_guards(specs, patterns or ("*",), shard, as_json)
    if mutant is not None:
        owners = {name: spec for spec in specs for name in spec.mutants}
        specs = [manifest.pick(owners, mutant, "mutant")]
    chosen = [(spec, name) for spec in specs for name in spec.mutants if mutant in (None, name)]
    if not chosen:
        raise NoVerdict("there is no mutant to build")
    if not (chosen := [(spec, name) for spec, name in chosen if spec.mutants[name].scenarios]):
        raise NoVerdict("no scenario is known to catch that mutant; docs/faults.md says why")
    chosen = shard.of(chosen)
    options.require_work(chosen, shard)
    report = Report(as_json, "mutants")
    with Validator() as validator:
        for spec, group in groupby(chosen, key=lambda pair: pair[0]):
            for verdict in mutants.hunt(spec, [name for _, name in group], validator):
                report.add("mutants", verdict, text.mutant_line)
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


COMMANDS: list[click.Command] = [
    record_command,
    merge_command,
    conformance_command,
    mutants_command,
]
