"""What a review does with a finding, so that it can be mailed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from pgspec import generate
from pgspec.errors import PgspecError
from pgspec.review.builds import Builds
from pgspec.review.prepare import Prepared
from pgspec.review.submission import Patch
from pgspec.review.verdict import Finding, Reproducer
from pgspec.scenario.catalog import Scenario
from pgspec.trace.validate import Validator


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """`scenarios` are those that ran, by spec and name. `shrink` is in seconds."""

    patches: Sequence[Patch]
    prepared: Prepared
    built: Builds
    scenarios: Mapping[tuple[str, str], Scenario]
    validator: Validator
    out: Path
    shrink: float
    seed: int

    def findings(self, found: Sequence[Finding]) -> list[Finding]:
        """Each spec's first finding against the patches gets a reproducer."""
        findings, done = [], set()
        for finding in found:
            if self.shrink and not finding.already_there and finding.spec not in done:
                done.add(finding.spec)
                finding = structs.replace(finding, reproducer=self._reproducer(finding))
            findings.append(finding)
        return findings

    def _reproducer(self, finding: Finding) -> Reproducer:
        scenario = self.scenarios[finding.run.spec, finding.run.scenario]
        if not finding.run.generated:  # it may have been traced for several specs
            scenario = replace(scenario, spec=finding.spec)
        validation = finding.run.validation
        try:
            found = generate.reproduce(
                scenario,
                self.built.patched,
                self.built.base,
                self.validator,
                self.out / "reproducer",
                budget=self.shrink,
                seed=self.seed,
                rejection=validation.rejection if validation else None,
            )
        except PgspecError as error:
            return Reproducer(note=f"The search for a reproducer failed: {error}")
        settings = ", ".join(f"{name}={value}" for name, value in finding.run.settings.items())
        if found.test and settings:
            needs = f"With the patches, the test ran with {settings}, which it does not set itself"
            note = f"{found.note} {needs}: put that in a file, and name it in TEMP_CONFIG."
            return structs.replace(found, note=note.strip())
        return found
