"""Makes the two trees that a review builds: the base, and the base with the patches."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgspec import manifest, probes
from pgspec.build import full
from pgspec.build.postgres import Postgres
from pgspec.review import fitting, merge
from pgspec.review.fitting import Fitted
from pgspec.source import commits, releases, series
from pgspec.source.overlay import Tree
from pgspec.verdicts.review import Base
from pgspec.words import printable_lines

ALL_SERIES = "all"


@dataclass(frozen=True)
class Prepared:
    """The patches turn `before` into `after`. With our code, those are `base` and `merged`."""

    postgres: Postgres
    fitted: Fitted
    features: tuple[str, ...]
    unpatched: probes.Instrumented
    patched: probes.Instrumented

    @property
    def before(self) -> Tree:
        return self.unpatched.source

    @property
    def after(self) -> Tree:
        return self.patched.source

    @property
    def base(self) -> Tree:
        return self.with_features(self.unpatched)

    @property
    def merged(self) -> Tree:
        return self.with_features(self.patched)

    @property
    def as_numbered(self) -> Tree:
        """A tree whose lines are numbered as in the patched build."""
        return self.after if self.patched.keeps_lines else self.merged

    def with_features(self, placed: probes.Instrumented) -> Tree:
        """An instrumented tree with those of our series that the base is to have."""
        if not self.features or self.fitted.written_for[1:]:
            return placed.tree
        traced = full.with_series(self.fitted.stock, [series.TRACE])
        ours = full.with_series(self.fitted.stock, [series.TRACE, *self.features])
        return merge.with_series(traced, ours, placed.tree, ", ".join(self.features))


def prepare(fitted: Fitted, postgres: Postgres, features: tuple[str, ...]) -> Prepared:
    """Place the probes after the patches are applied, so that they trace the patches' code."""
    features = fitted.written_for[1:] or features
    # Our series are diffs against probes that have lines of their own.
    unpatched = probes.instrument(fitted.before, laid_out=bool(features))
    return Prepared(postgres, fitted, features, unpatched, unpatched.patched(fitted.after))


def features_of(wanted: Sequence[str]) -> tuple[str, ...]:
    """The series that --with names, in their order."""
    known = series.names()
    names = [name.strip() for item in wanted for name in item.split(",")]
    for name in names:
        manifest.pick(dict.fromkeys([*known, ALL_SERIES]), name, "series")
    return tuple(name for name in known[1:] if name in names or ALL_SERIES in names)


def described(fitted: fitting.Fitted, postgres: Postgres, features: Sequence[str]) -> Base:
    """The base, with the version that really runs."""
    folder, commit = postgres.folder, fitted.commit
    return Base(
        version=releases.version_in(fitted.stock.read("meson.build") or "", fitted.stock.folder),
        series=[series.TRACE, *(fitted.written_for[1:] or features)],
        source=printable_lines(str(folder)) if folder else None,
        commit=commits.name(folder, commit, fitted.stock) if folder and commit else None,
    )
