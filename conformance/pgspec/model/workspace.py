"""A temporary folder in which TLC finds every module, and a generated root with its config."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pgspec import layout
from pgspec.errors import BadInput
from pgspec.manifest import Constants
from pgspec.toolchain import scratch, tla

ROOT_MODULE = "PgspecRun"


def modules() -> list[Path]:
    """Every TLA+ module of the project. They share one name space."""
    found: dict[str, Path] = {}
    for path in sorted(layout.SPECS.rglob("*.tla")):
        if found.setdefault(path.name, path) != path:
            raise BadInput(f"two modules have one name: {found[path.name]} and {path}")
    return list(found.values())


@contextmanager
def opened(extends: str, definitions: Iterable[str], config: Iterable[str]) -> Iterator[Path]:
    """The folder, for as long as the block runs."""
    with scratch.folder("tlc") as folder:
        for path in modules():
            shutil.copyfile(path, folder / path.name)
        root = [f"---- MODULE {ROOT_MODULE} ----", f"EXTENDS {extends}", *definitions, "===="]
        (folder / f"{ROOT_MODULE}.tla").write_text("\n".join(root) + "\n")
        (folder / f"{ROOT_MODULE}.cfg").write_text("\n".join(config) + "\n")
        yield folder


def constant_lines(constants: Constants) -> list[str]:
    """Config lines that give constants their values."""
    return [
        f"CONSTANT {name} = {str(value).upper() if isinstance(value, bool) else value}"
        for name, value in constants.items()
    ]


def java_command(folder: Path, options: Sequence[str], *classes: Path) -> list[str]:
    """The start of a command that runs Java with TLC's classes, in the workspace."""
    # TLC unpacks its standard modules into the temporary folder, where two runs would collide.
    temporary = folder / "tmp"
    temporary.mkdir(exist_ok=True)
    # Shared classes are used only if the path begins as it did when they were made.
    classpath = ":".join(map(str, [tla.jar(), *classes]))
    common = ["-Xss16m", "-XX:-UsePerfData", f"-Djava.io.tmpdir={temporary}"]
    return [*tla.launched(tla.java()), *common, *options, "-cp", classpath]
