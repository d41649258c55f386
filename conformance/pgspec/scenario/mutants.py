"""Faulty C builds, conformance/mutants/<Spec>/<name>.patch, which conformance must catch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from msgspec import structs

from pgspec import jobs, layout, probes
from pgspec.errors import NoVerdict
from pgspec.manifest import Spec
from pgspec.scenario import catalog, record
from pgspec.toolchain import cache, diffs, incremental, overlay, sandbox, scratch, tla
from pgspec.toolchain.overlay import Tree
from pgspec.toolchain.postgres import Postgres
from pgspec.trace.validate import Validator
from pgspec.verdicts import MutantVerdict, Recording

_PATIENCE = 60.0


class Hunt:
    """The mutants are diffs against our flavours. Other sources take those that still fit."""

    def __init__(self, postgres: Postgres, validator: Validator) -> None:
        self._postgres, self._validator = postgres, validator
        self._inputs = [*inputs(), incremental.identity(postgres.stock)]

    def obstacle(self, spec: Spec, name: str) -> str:
        """Why a mutant cannot be built from this source, if it cannot."""
        if self._postgres.is_default:
            return ""
        if spec.mutants[name].flavour not in self._postgres.flavours:
            return "it is a fault in one of our series"
        return next(
            iter([*self._postgres.blinds(spec.name), *self._applied(spec, name).conflicts]), ""
        )

    def verdicts(self, spec: Spec, name: str) -> Iterator[MutantVerdict]:
        """One for each scenario that the mutant lists. A catch is not repeated needlessly."""
        for scenario in spec.mutants[name].scenarios:
            yield jobs.resumed(
                f"{spec.name} {name} [{scenario}]",
                [spec.name, name, scenario, *self._inputs],
                MutantVerdict,
                partial(self._verdict, spec, name, scenario),
                keep=lambda result: result.verdict == "caught",
            )

    @cached_property
    def _laid_out(self) -> Tree:
        return probes.instrument(self._postgres.stock, laid_out=True).tree

    def _applied(self, spec: Spec, name: str) -> overlay.Applied:
        text = _patch(spec, name).read_text(encoding="utf-8")
        return overlay.attempt(self._laid_out, diffs.parse(text, name), name)

    def _verdict(self, spec: Spec, name: str, scenario: str) -> MutantVerdict:
        sandbox.require()  # before the intact server is built
        flavour, postgres = spec.mutants[name].flavour, self._postgres
        intact = postgres.install(flavour).bindir
        if postgres.is_default:
            built = incremental.patched(flavour, [_patch(spec, name)])
        else:
            site = replace(postgres.site(flavour), name="mutants")
            built = incremental.built(site, self._applied(spec, name).tree, name)
        with built as install:
            return _try(spec, name, scenario, install.bindir, intact, self._validator)


def _patch(spec: Spec, name: str) -> Path:
    return layout.MUTANTS / spec.name / f"{name}.patch"


def inputs() -> list[str]:
    """All that a verdict on a mutant depends on. The lists of faults are not among it."""
    suffixes = (".tla", ".toml", ".patch", ".py", ".java", ".c")
    files = [path for path in layout.own_files() if path.suffix in suffixes]
    lists = set(layout.MUTANTS.rglob("*.toml"))
    return [cache.sha256(path) for path in [tla.jar(), *files] if path not in lists]


def _try(
    spec: Spec, name: str, scenario: str, faulty: Path, intact: Path, validator: Validator
) -> MutantVerdict:
    mutant = spec.mutants[name]
    result = MutantVerdict(
        spec=spec.name,
        mutant=name,
        scenario=scenario,
        must_fail=mutant.misbehaves.get(scenario) or mutant.rejected[scenario],
        misbehaves=scenario in mutant.misbehaves,
        verdict="no-verdict",
        exit_code=NoVerdict.exit_code,
    )
    with scratch.folder("mutant") as out:
        chosen = catalog.named(f"{spec.name}/{scenario}").on_clusters_of(intact)
        recording = record.record(chosen, faulty, name, out, _PATIENCE)
        if result.misbehaves:
            control = record.record(chosen, intact, mutant.flavour, out, _PATIENCE)
            return _of_server(result, recording, control)
        if recording.trace is None:
            return structs.replace(result, problem=recording.problem)
        validations = map(validator.validate, [recording.trace, *recording.other_traces])
        validation = min(validations, key=lambda verdict: verdict.exit_code or 4)
    result = structs.replace(result, validation=validation, problem=validation.problem)
    rejection = validation.rejection
    if rejection and result.must_fail in (rejection.name, *rejection.operators):
        return structs.replace(result, verdict="caught", exit_code=0)
    if rejection or validation.verdict == "accepted":
        fate = f"rejected by {rejection.name}" if rejection else "accepted"
        problem = f"the trace must fail {result.must_fail}, and was {fate}"
        return structs.replace(result, verdict="survived", exit_code=1, problem=problem)
    return result


def _of_server(result: MutantVerdict, recorded: Recording, control: Recording) -> MutantVerdict:
    if control.verdict != "recorded":
        problem = f"the scenario fails without the fault too: {control.problem}"
        return structs.replace(result, problem=problem)
    if recorded.how == result.must_fail:
        return structs.replace(result, verdict="caught", exit_code=0)
    if recorded.verdict == "no-verdict":
        return structs.replace(result, problem=recorded.problem)
    problem = f"the server's fault must be {result.must_fail}, and was {recorded.how or 'none'}"
    return structs.replace(result, verdict="survived", exit_code=1, problem=problem)
