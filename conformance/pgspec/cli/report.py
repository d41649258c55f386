"""What the commands that reach verdicts share: printing as they go, or JSON at the end."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, Protocol, TypeVar

import click
import msgspec

from pgspec.verdicts import worst

json_option = click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")

report_options = json_option

_VERDICTS = {0: "ok", 1: "violation", 2: "bad-input", 3: "no-verdict"}


class _Result(Protocol):
    @property
    def exit_code(self) -> int: ...


Result = TypeVar("Result", bound=_Result)


def print_json(data: object) -> None:
    """One JSON document on standard output."""
    click.echo(msgspec.json.format(msgspec.json.encode(data)))


class Report:
    """Collects results in lists, whose names are the keys of the JSON."""

    def __init__(self, as_json: bool, *lists: str) -> None:
        self._as_json = as_json
        self._codes: list[int] = []
        self.data: dict[str, Any] = {name: [] for name in lists}

    def add(self, where: str, result: Result, render: Callable[[Result], str]) -> None:
        """Count a result, and print it now unless JSON is wanted."""
        self._codes.append(result.exit_code)
        self.data[where].append(result)
        self.say(render(result))

    def write_by_default(self, folder: Path) -> None:
        """Name the folder for each rendering for which the user has named no file."""
        self.folder = folder

    def say(self, text: str) -> None:
        """Print text that JSON has no need of."""
        if text and not self._as_json:
            click.echo(text)

    def never_seen(self, spec: str, events: list[str]) -> None:
        """Report the events of a spec that no trace has exercised."""
        self.data.setdefault("never_seen", {})[spec] = events
        if events:
            self.say(f"note  {spec}: no trace has the events {', '.join(events)}")

    def finish(self, tally: bool = False) -> NoReturn:
        """End the command with the worst exit code."""
        code = worst(self._codes)
        if self._as_json:
            print_json({"verdict": _VERDICTS[code], "exit_code": code, **self.data})
        elif tally:
            passed = self._codes.count(0)
            click.echo(f"{passed} passed, {len(self._codes) - passed} failed")
        raise click.exceptions.Exit(code)
