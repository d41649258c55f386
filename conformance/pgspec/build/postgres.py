"""Which PostgreSQL a command works on: a release, or a tree of the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pgspec import probes
from pgspec.build import flavours, full, incremental
from pgspec.build.full import Install
from pgspec.errors import BadInput, NoVerdict
from pgspec.probes.compiling import compiled
from pgspec.source import commits, releases, series
from pgspec.source.overlay import Tree
from pgspec.toolchain import cache, process, unprivileged


@dataclass
class Postgres:
    """The release of this `major` version, unless there is a `folder`, which is only read."""

    major: int = releases.MAJOR
    folder: Path | None = None

    @property
    def is_default(self) -> bool:
        """Whether this is the release that our series are written for."""
        return not self.folder and self.major == releases.MAJOR

    @property
    def flavours(self) -> list[str]:
        """Those that conformance runs on."""
        return ["base", "traced"] if self.is_default else ["base"]

    @property
    def default_flavour(self) -> str:
        return self.flavours[-1]

    @cached_property
    def stock(self) -> Tree:
        """The source as it is."""
        if self.folder:
            releases.version(self.folder, self.folder)
            return Tree.of(self.folder.resolve())
        return Tree.of(releases.unpacked(releases.obtain(self.major)))

    @property
    def version(self) -> str:
        return releases.version(self.stock.folder, self.stock.folder)

    @property
    def title(self) -> str:
        """What really runs, in words."""
        if not self.folder:
            return f"PostgreSQL {self.version}"
        commit = f", commit {self.commit}" if self.commit else ""
        return f"{self.folder} (PostgreSQL {self.version}{commit})"

    @cached_property
    def commit(self) -> str | None:
        if not (self.folder and (self.folder / ".git").exists()):
            return None
        try:
            return commits.name(self.folder, "HEAD", self.stock)
        except process.Failed:  # there is no commit yet
            return None

    @cached_property
    def instrumented(self) -> probes.Instrumented:
        return probes.instrument(self.stock)

    def site(self, flavour: str, names: tuple[str, ...] = ()) -> incremental.Site:
        """The folder in which changes to a flavour, or to these series, are built."""
        chosen = flavours.named(flavour)
        origin = str(self.folder.resolve()) if self.folder else releases.obtain(self.major).identity
        return incremental.Site(
            origin,
            names or tuple(chosen.series()),
            chosen.options,
            own=bool(self.folder),
            base=lambda: self.tree(flavour),
        )

    def tree(self, flavour: str) -> Tree:
        """A flavour's source."""
        names = flavours.named(flavour).series()
        if not names:
            return self.stock
        if self.is_default:
            return full.with_series(self.stock, names)
        if not self.instrumented.survey.can_trace:
            reasons = "\n  ".join(self.instrumented.survey.blinds(""))
            raise NoVerdict(f"{self.title} cannot be traced:\n  {reasons}")
        if names == [series.TRACE]:
            return self.instrumented.tree
        try:
            return full.with_series(self.stock, names)
        except NoVerdict as error:
            raise BadInput(
                f"the flavour {flavour} has our series, which are for PostgreSQL "
                f"{releases.MAJOR} and do not fit {self.title}; use --flavour base or stock"
            ) from error

    def install(self, flavour: str) -> Install:
        """A flavour's programs, built unless they are cached."""
        if self.is_default:
            return full.install(flavour)
        tree, title = self.tree(flavour), f"{flavour}, on {self.version}"
        if flavours.named(flavour).series() != [series.TRACE]:
            return incremental.finished(self.site(flavour), tree, title, trusted=not self.folder)
        self.instrumented, install = self.built(self.instrumented, lambda p: p.tree, title, flavour)
        return install

    def built(
        self,
        placed: probes.Instrumented,
        tree_of: Callable[[probes.Instrumented], Tree],
        title: str,
        flavour: str = "base",
    ) -> tuple[probes.Instrumented, Install]:
        """A lasting install of a tree from this source, with those probes that compile."""
        site, trusted = self.site(flavour), not self.folder
        return compiled(placed, lambda p: incremental.finished(site, tree_of(p), title, trusted))

    def source_tree(self, flavour: str) -> Path:
        """A folder with a flavour's source, without building it. Not to be edited."""
        if self.is_default:
            return full.source_tree(flavour)
        tree = self.tree(flavour)

        def copy(entry: Path) -> None:
            if self.folder:
                unprivileged.keep_private(entry)
            incremental.synchronise(tree, entry / "source")

        return cache.entry("source", "tree", [incremental.identity(tree)], copy) / "source"

    def blinds(self, spec: str | None) -> list[str]:
        """Why the probes leave a spec, or any, unable to judge this source, if they do."""
        if self.is_default and self.version == releases.VERSION:
            return []
        return self.instrumented.survey.blinds(spec)
