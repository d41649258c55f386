"""The two servers of a review: the base, and the base with the patches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from pgspec.errors import BadInput
from pgspec.review.coverage import Meter, Reached
from pgspec.review.prepare import Prepared
from pgspec.server import open_lab
from pgspec.toolchain import build, flavours, incremental, process
from pgspec.toolchain.build import Install
from pgspec.toolchain.overlay import Tree

_FLAVOURS = ("base", "traced")
# initdb copies it, so every cluster of the build has the settings, a TAP test's too.
_SAMPLE = "src/backend/utils/misc/postgresql.conf.sample"


@dataclass(frozen=True)
class Builds:
    """Both installs. `headers` are the changed ones."""

    base: Install
    patched: Install
    tree: Tree
    meter: Meter | None
    headers: list[str]

    def reached(self) -> Reached | None:
        """What the patched servers have run so far."""
        program = self.patched.bindir / "postgres"
        return self.meter.read(program, self.tree, self.headers) if self.meter else None


def setting_lines(settings: Sequence[str]) -> str:
    """NAME=VALUE arguments as lines of postgresql.conf."""
    lines = []
    for setting in settings:
        if not (parts := re.fullmatch(r"([A-Za-z_][\w.]*)=([ -~]*)", setting, re.ASCII)):
            raise BadInput(f"--set needs NAME=VALUE, not {setting!r}")
        value = parts[2].replace("\\", "\\\\").replace("'", "''")
        lines.append(f"{parts[1]} = '{value}'\n")
    return "".join(lines)


@contextmanager
def built(prepared: Prepared, measured: Sequence[str], settings: str) -> Iterator[Builds]:
    """The base comes first: it fills ccache, and its errors are not the patches'."""
    names = prepared.described.series
    site = incremental.Site(prepared.origin, tuple(names), flavours.named(_FLAVOURS[0]).options)
    flavour = next((name for name in _FLAVOURS if flavours.named(name).series() == names), None)
    with ExitStack() as stack:
        if flavour and not prepared.described.source:
            base = build.install(flavour)
        else:
            # The user's own tree may have a stranger's patches in it already.
            unpatched = replace(site, name="base", trusted=not prepared.described.source)
            base = stack.enter_context(incremental.built(unpatched, prepared.base, "the base"))
        meter = Meter.create(measured, site)
        tree = meter.instrumented(prepared.merged) if meter else prepared.merged
        if settings:
            tree = tree.changed({_SAMPLE: f"{tree.read(_SAMPLE)}\n{settings}"})
        patched = stack.enter_context(incremental.built(site, tree, "with the patches"))
        if settings:
            _require_known(patched, settings)
        headers = [name for name in measured if name.endswith(".h")]
        yield Builds(base, patched, prepared.merged, meter, headers)


def _require_known(install: Install, settings: str) -> None:
    with open_lab(install.bindir, patience=60) as lab:
        config = lab.mkdir("settings") / "postgresql.conf"
        config.write_text(settings)
        config.chmod(0o644)
        try:
            lab.programs.run("postgres", "-C", "port", "-D", config.parent)
        except process.Failed as error:
            raise BadInput(f"the patched server refuses --set:\n{error.output}") from error
