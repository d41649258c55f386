"""The historical bugs, conformance/mutants/history.toml, and PostgreSQL's own tests on them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

import msgspec

from pgspec import layout, manifest, progress
from pgspec.errors import BadInput
from pgspec.faults.ledger import Row
from pgspec.manifest import Table
from pgspec.scenario import guards
from pgspec.toolchain import build, incremental, overlay, series, suites


class Bug(Table, frozen=True, kw_only=True):
    """`variant` and `build` are "SPEC NAME", and a build is a mutant or a guard.

    `needs` is the trace point without which no trace can show the fault itself.
    """

    origin: str
    summary: str
    variant: str
    build: str | None = None
    needs: str = ""


class Blind(Table, frozen=True, kw_only=True):
    """A bug that was chosen without sight of our checks, and a mutant of `spec` by its name.

    `at_first` is what its first review found. `miss` says why it is still not caught.
    """

    origin: str
    spec: str
    at_first: Literal["rejected", "misbehaved", "missed"]
    miss: str = ""


class _File(Table, frozen=True, kw_only=True):
    bugs: dict[str, Bug]
    blind: dict[str, Blind] = msgspec.field(default_factory=dict)


def bugs() -> dict[str, Bug]:
    """The bugs by name. All that they refer to exists."""
    found = manifest.read_toml(layout.MUTANTS / "history.toml", _File).bugs
    for bug in found.values():
        spec, _, variant = bug.variant.partition(" ")
        manifest.load(spec).variant(variant)
        if bug.build:
            _fault(bug.build)
    return found


def blind() -> dict[str, Blind]:
    """The bugs of the blind trial. Each has a scenario that catches it, or else a `miss`."""
    path = layout.MUTANTS / "history.toml"
    found = manifest.read_toml(path, _File).blind
    for name, bug in found.items():
        mutant = manifest.pick(manifest.load(bug.spec).mutants, name, "mutant")
        if bool(bug.miss) == bool(mutant.scenarios):
            raise BadInput(f"{path}: {name} needs a miss if and only if no scenario catches it")
    return found


def own_tests(name: str, bug: Bug, wanted: Sequence[str]) -> Iterator[Row]:
    """Run PostgreSQL's tests on a build with the bug, until one fails that passes without it."""
    if bug.build is None:
        raise BadInput(f"the bug {name} has no faulty build")
    flavour, fault = _fault(bug.build)
    with closing(incremental.Workshop(flavour, "history")) as workshop:
        tree = workshop.tree
        if isinstance(fault, Path):
            faulty = overlay.with_patches(tree, [series.Patch.read(fault)])
            changes = {file: faulty.read(file) or "" for file in faulty.differences(tree)}
        else:
            changes = {fault.file: fault.removed(tree.read(fault.file) or "")}
        install = workshop.server_with(changes)
        for test in _selected(wanted, flavour):
            status = _status(test, flavour, install)
            if status == "failed" and not _is_to_blame(test, flavour, install):
                progress.note(f"The failure of {test} is not surely the bug's, and does not count")
            elif status != "skipped":
                yield Row(name, Path(test).stem, status)
                if status == "failed":
                    return


def _selected(wanted: Sequence[str], flavour: str) -> list[str]:
    """The tests that our series add to `recovery` are not PostgreSQL's own."""
    groups = (suites.select([name], "stock" if name == "recovery" else flavour) for name in wanted)
    return list(dict.fromkeys(test for group in groups for test in group))


def _fault(build_name: str) -> tuple[str, Path | guards.Guard]:
    """A build's flavour, and its patch or the guard that it lacks."""
    spec_name, _, name = build_name.partition(" ")
    spec = manifest.load(spec_name)
    if "/" in name:
        guard = guards.matching(guards.of_spec(spec), [name])[0]
        return guard.flavour, guard
    mutant = manifest.pick(spec.mutants, name, "mutant")
    return mutant.flavour, layout.MUTANTS / spec.name / f"{name}.patch"


def _is_to_blame(test: str, flavour: str, faulty: build.Install) -> bool:
    """A busy machine can make a test time out. So it must pass without the bug, and fail again."""
    return (
        _status(test, flavour, build.install(flavour)) == "passed"
        and _status(test, flavour, faulty) == "failed"
    )


def _status(test: str, flavour: str, install: build.Install) -> str:
    (outcome,) = suites.run([test], install, flavour, 1, lambda _: None)
    statuses = {result.status for result in outcome.results}
    return next(status for status in ("failed", "passed", "skipped") if status in statuses)
