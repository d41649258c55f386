"""Commands that prepare and inspect the toolchain."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from pgspec import layout
from pgspec.cli.report import json_option
from pgspec.errors import NoVerdict
from pgspec.toolchain import build, doctor, flavours, tree

flavour_option = click.option(
    "--flavour",
    type=click.Choice(list(flavours.FLAVOURS)),
    default="traced",
    show_default=True,
    help="Which build of PostgreSQL.",
)


@click.command("path")
@click.argument("what", type=click.Choice(["source", "bin"]))
@flavour_option
@json_option
def path_command(what: str, flavour: str, as_json: bool) -> None:
    """Print where a flavour's source or programs are, preparing them if need be.

    \b
    Example:
      "$(pgspec path bin --flavour stock)/postgres" --version
    """
    path = str(build.install(flavour).bindir if what == "bin" else build.source_tree(flavour))
    click.echo(json.dumps({"kind": what, "flavour": flavour, "path": path}) if as_json else path)


@click.command("doctor")
@json_option
@click.pass_context
def doctor_command(context: click.Context, as_json: bool) -> None:
    """Show what is installed, from where, and how to mend it.

    Installs nothing. Exits with 3 if something is wrong that pgspec cannot mend by itself.
    """
    findings = doctor.examine()
    broken = any(finding.state == "problem" for finding in findings)
    code = NoVerdict.exit_code if broken else 0
    if as_json:
        verdict = "problem" if broken else "ok"
        parts = [asdict(finding) for finding in findings]
        click.echo(json.dumps({"verdict": verdict, "exit_code": code, "findings": parts}))
    else:
        width = max(len(finding.name) for finding in findings)
        for finding in findings:
            click.echo(f"{finding.state:8}  {finding.name:{width}}  {finding.detail}")
    context.exit(code)


@click.command("tree")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def tree_command(folder: Path) -> None:
    """Turn the patch series into a git tree in DIR.

    The tag `stock` is pristine PostgreSQL, and each series ends at its branch `series/NAME`.
    """
    tree.create(folder)
    click.echo(f"Created {folder}. Commit there, then write the series back with `pgspec export`.")


@click.command("export")
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def export_command(folder: Path) -> None:
    """Write the commits of the git tree in DIR back as patch series."""
    for name, count in tree.export(folder).items():
        click.echo(f"{layout.PATCHES / name}: {count} {'patch' if count == 1 else 'patches'}")


COMMANDS: list[click.Command] = [path_command, doctor_command, tree_command, export_command]
