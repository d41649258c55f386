"""The option with which a user accepts that patches and their own tree run unconfined."""

import click

from pgspec.toolchain import sandbox


def _waive(context: click.Context, _parameter: click.Parameter, is_given: bool) -> None:
    if is_given:
        context.with_resource(sandbox.waived())


# It holds until the command ends, and passes the command nothing.
sandbox_option = click.option(
    sandbox.FLAG,
    is_flag=True,
    expose_value=False,
    callback=_waive,
    help="Build and run patches and --source unconfined, with access to your files and network.",
)
