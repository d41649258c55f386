"""The command that sets up shell completion."""

import click
from click.shell_completion import shell_complete

# The scripts call pgspec with this variable set.
VARIABLE = "_PGSPEC_COMPLETE"


def answer(root: click.Command, instruction: str) -> None:
    """Print a shell's script, or the completions that the script asks for."""
    if shell_complete(root, {}, "pgspec", VARIABLE, instruction):
        raise click.UsageError(f"{VARIABLE} is {instruction!r}; see: pgspec completion --help")


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands, specs, variants and scenarios.

    \b
    Examples:
      eval "$(pgspec completion bash)"    # in ~/.bashrc
      pgspec completion fish > ~/.config/fish/completions/pgspec.fish
    """
    answer(context.find_root().command, f"{shell}_source")


COMMANDS: list[click.Command] = [completion_command]
