"""Faulty C builds, conformance/mutants/<Spec>/<name>.patch, which validation must reject."""

from collections.abc import Iterator
from functools import partial

from msgspec import structs

from pgspec import jobs, layout
from pgspec.errors import NoVerdict
from pgspec.manifest import Spec
from pgspec.scenario import catalog, record
from pgspec.toolchain import build, cache, incremental, scratch, tla
from pgspec.trace.validate import Validator
from pgspec.verdicts import MutantVerdict


def hunt(spec: Spec, names: list[str], validator: Validator) -> Iterator[MutantVerdict]:
    """Each scenario that each of these mutants lists. A catch is not repeated needlessly."""
    shared = inputs()
    for name in names:
        for scenario in spec.mutants[name].rejected:
            yield jobs.resumed(
                f"{spec.name} {name} [{scenario}]",
                [spec.name, name, scenario, *shared],
                MutantVerdict,
                partial(_try, spec, name, scenario, validator),
                keep=lambda result: result.verdict == "caught",
            )


def inputs() -> list[str]:
    """All that a verdict on a mutant depends on. The lists of faults are not among it."""
    folders = (layout.SPECS, layout.PATCHES, layout.SCENARIOS.parent, layout.PACKAGE)
    suffixes = (".tla", ".toml", ".patch", ".py", ".java", ".c")
    files = sorted({p for folder in folders for p in folder.rglob("*") if p.suffix in suffixes})
    lists = set(layout.MUTANTS.rglob("*.toml"))
    return [cache.sha256(path) for path in [tla.jar(), *files] if path not in lists]


def _try(spec: Spec, name: str, scenario: str, validator: Validator) -> MutantVerdict:
    mutant = spec.mutants[name]
    patch = layout.MUTANTS / spec.name / f"{name}.patch"
    result = MutantVerdict(
        spec=spec.name,
        mutant=name,
        scenario=scenario,
        must_fail=mutant.rejected[scenario],
        verdict="no-verdict",
        exit_code=NoVerdict.exit_code,
    )
    with incremental.patched(mutant.flavour, [patch]) as install, scratch.folder("mutant") as out:
        intact = build.install(mutant.flavour).bindir
        chosen = catalog.named(f"{spec.name}/{scenario}").on_clusters_of(intact)
        recording = record.record(chosen, install.bindir, name, out)
        if recording.trace is None:
            return structs.replace(result, problem=recording.problem)
        validation = validator.validate(recording.trace)
    result = structs.replace(result, validation=validation, problem=validation.problem)
    rejection = validation.rejection
    if rejection and result.must_fail in (rejection.name, *rejection.operators):
        return structs.replace(result, verdict="caught", exit_code=0)
    if rejection or validation.verdict == "accepted":
        fate = f"rejected by {rejection.name}" if rejection else "accepted"
        problem = f"the trace must fail {result.must_fail}, and was {fate}"
        return structs.replace(result, verdict="survived", exit_code=1, problem=problem)
    return result
