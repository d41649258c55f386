"""Which probes fit a tree, as plain data. Its JSON is that of `pgspec probes`."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct


class Site(Struct, frozen=True, kw_only=True):
    """A place in the tree as the user has it. `line` counts from 1."""

    file: str
    function: str
    line: int


class Fit(Struct, frozen=True, kw_only=True):
    """One probe. Without a `spec` it serves all. It has `sites`, or else `why` says why not.

    Without one that is `essential`, its spec can give no verdict. `cost` is what is lost.
    """

    probe: str
    spec: str | None
    state: Literal["fits", "does-not-fit", "not-needed"]
    essential: bool
    sites: list[Site] = []
    why: str = ""
    cost: str = ""


class Gap(Struct, frozen=True, kw_only=True):
    """A statement that changes `what` a spec follows, and that no probe reports."""

    spec: str | None
    what: str
    site: Site

    @property
    def why(self) -> str:
        site = self.site
        return f"{site.function}() changes {self.what} at {site.file}:{site.line} with no probe"


class Survey(Struct, frozen=True, kw_only=True):
    """`features` are those of probes/common.toml that the tree has."""

    probes: list[Fit]
    gaps: list[Gap]
    features: list[str]

    @property
    def misfits(self) -> list[Fit]:
        return [fit for fit in self.probes if fit.state == "does-not-fit"]

    @property
    def can_trace(self) -> bool:
        """Whether the facility itself fits."""
        return not any(fit.essential and fit.spec is None for fit in self.misfits)

    def blinds(self, spec: str | None = None) -> list[str]:
        """Why a spec, or any, can give no verdict on this tree. Empty if it can."""
        reasons = [
            (fit.spec, f"the probe {fit.probe} does not fit: {fit.why}")
            for fit in self.misfits
            if fit.essential
        ]
        reasons += [(gap.spec, gap.why) for gap in self.gaps]
        return [why for owner, why in reasons if spec is None or owner in (None, spec)]

    def changes_since(self, base: "Survey") -> Iterator[str]:
        """Each probe that fits both trees, but in other functions or more often."""
        earlier = {(fit.spec, fit.probe): fit for fit in base.probes}
        for fit in self.probes:
            old = earlier.get((fit.spec, fit.probe))
            if old and old.sites and fit.sites and _places(old) != _places(fit):
                yield f"{fit.probe} was in {_places(old)}, and is in {_places(fit)}"


def _places(fit: Fit) -> str:
    counts = Counter(site.function for site in fit.sites)
    return ", ".join(
        f"{name}()" + (f" {count} times" if count > 1 else "")
        for name, count in sorted(counts.items())
    )
