"""Finds the tree that patches were written against, and merges them with our series."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgspec import manifest
from pgspec.errors import BadInput
from pgspec.review import merge
from pgspec.review.submission import Patch
from pgspec.review.unpack import printable
from pgspec.review.verdict import Base, PatchInfo
from pgspec.toolchain import git, overlay, process, series, source
from pgspec.toolchain.overlay import Applied, Tree

ALL_SERIES = "all"


@dataclass(frozen=True)
class Prepared:
    """The patches turn `before` into `after`. With our series, those are `base` and `merged`.

    `origin` identifies the source that all four lie on.
    """

    before: Tree
    after: Tree
    base: Tree
    merged: Tree
    origin: str
    described: Base
    patches: list[PatchInfo]
    binary: list[str]
    notes: list[str]


def prepare(
    patches: Sequence[Patch], wanted: Sequence[str], own: Path | None, precede: Collection[str]
) -> Prepared:
    """Apply patches to PostgreSQL, or to the user's `own` tree, with the `wanted` series."""
    features = _features(wanted)
    bases = _Bases(own, precede)
    notes: list[str] = []
    written_for, steps = _fit(patches, bases, features)
    if written_for[1:] and written_for[1:] != features:
        features = written_for[1:]
        notes.append(f"The patches fit only on our series, so were put on: {', '.join(features)}.")
    before, after = bases.tree(written_for), steps[-1].tree
    notes += [
        f"{p.name}: {remark}." for p, s in zip(patches, steps, strict=True) for remark in s.loose
    ]

    merged, base = after, bases.tree((series.TRACE, *features))
    if not bases.has_tracing(after):
        traced = bases.tree((series.TRACE,))
        outcome = merge.with_trace_points(before, traced, after, precede)
        _require_places(outcome, "the patches", _MOVE_BY_HAND)
        merged = outcome.tree
        notes += _remarks(outcome, "changed code")
    if not written_for[1:]:
        merged = bases.add_features(merged, features)
    return Prepared(
        before=before,
        after=after,
        base=base,
        merged=merged,
        origin=bases.origin,
        described=bases.described(features),
        patches=[
            PatchInfo(name=p.name, origin=p.origin, subject=p.subject, files=step.files)
            for p, step in zip(patches, steps, strict=True)
        ],
        binary=[name for step in steps for name in step.binary],
        notes=[printable(note) for note in bases.notes + notes],
    )


_MOVE_BY_HAND = (
    "Make a tree with `pgspec tree DIR`, check out series/trace, apply the patches with "
    "`git am -3`, move those trace points, and review `git diff series/trace`"
)
_MOVE_IN_OWN = "Apply patches/trace to that tree with `git am -3`, move those, and review again"


class _Bases:
    """The source with none, some or all of our series."""

    def __init__(self, own: Path | None, precede: Collection[str]) -> None:
        self._own, self._precede = own, precede
        if own:
            source.version(own, own)
        pristine = source.obtain()
        self._stock = Tree.of(source.unpacked(pristine))
        self._traced = overlay.with_patches(self._stock, series.patches([series.TRACE]))
        self._trees: dict[tuple[str, ...], Tree] = {}
        self._trees[()] = Tree.of(own.resolve()) if own else self._stock
        self.origin = str(own.resolve()) if own else pristine.identity
        self.notes: list[str] = []

    def tree(self, names: tuple[str, ...]) -> Tree:
        if names not in self._trees:
            self._trees[names] = self._make(names)
        return self._trees[names]

    def _make(self, names: tuple[str, ...]) -> Tree:
        if names[1:]:
            return self.add_features(self.tree(names[:1]), names[1:])
        plain = self.tree(())
        if self.has_tracing(plain):
            return plain
        outcome = merge.with_trace_points(self._stock, self._traced, plain, self._precede)
        _require_places(outcome, str(self._own), _MOVE_IN_OWN)
        self.notes += _remarks(outcome, f"code in which {self._own} differs from {source.VERSION}")
        return outcome.tree

    def has_tracing(self, tree: Tree) -> bool:
        return any(name in tree for name in self._traced.changes if name not in self._stock)

    def add_features(self, tree: Tree, features: Sequence[str]) -> Tree:
        ours = overlay.with_patches(self._traced, series.patches(features))
        return merge.with_series(self._traced, ours, tree, ", ".join(features))

    def described(self, features: Sequence[str]) -> Base:
        folder, commit = self.tree(()).folder, None
        if (folder / ".git").exists():
            try:
                commit = git.run(folder, "rev-parse", "--short", "HEAD").strip()
            except process.Failed:  # there is no commit yet
                commit = None
        return Base(
            version=source.version(folder, folder),
            series=[series.TRACE, *features],
            source=printable(str(self._own)) if self._own else None,
            commit=commit,
        )


def _features(wanted: Sequence[str]) -> tuple[str, ...]:
    known = series.names()
    names = [name.strip() for item in wanted for name in item.split(",")]
    for name in names:
        manifest.pick(dict.fromkeys([*known, ALL_SERIES]), name, "series")
    return tuple(name for name in known[1:] if name in names or ALL_SERIES in names)


def _fit(
    patches: Sequence[Patch], bases: _Bases, features: tuple[str, ...]
) -> tuple[tuple[str, ...], list[Applied]]:
    """The series under the patches that make them fit best, and the tree after each patch."""
    every = tuple(series.names())
    named = [(), every[:1], (series.TRACE, *features)]
    guessed = [every, *((series.TRACE, name) for name in every[1:] if not features)]
    fits: dict[tuple[str, ...], list[Applied]] = {}
    failures = []
    for names in dict.fromkeys(named + guessed):
        is_guess = names not in named
        if is_guess and any(_cost(steps)[0] == 0 for steps in fits.values()):
            break
        if not is_guess:
            bases.tree(names)
        steps: list[Applied] = []
        try:
            for patch in patches:
                tree = steps[-1].tree if steps else bases.tree(names)
                steps.append(overlay.apply(tree, patch.files, patch.name, exact=is_guess))
        except BadInput as error:
            failures += [] if is_guess else [(len(steps), bool(names[1:]), error)]
        else:
            fits[names] = steps
    if not fits:
        raise BadInput(printable(str(max(failures, key=lambda failure: failure[:2])[2])))
    return min(fits.items(), key=lambda fit: _cost(fit[1]))


def _cost(steps: Sequence[Applied]) -> tuple[int, bool]:
    return sum(len(step.loose) for step in steps), any(step.has_moved for step in steps)


def _require_places(outcome: merge.Merged, culprit: str, advice: str) -> None:
    if outcome.homeless:
        listed = "".join(f"  {printable(point)}\n" for point in dict.fromkeys(outcome.homeless))
        raise BadInput(
            f"these trace points have no place in {culprit}, and need moving:\n{listed}{advice}."
        )


def _remarks(outcome: merge.Merged, where: str) -> list[str]:
    fates = {f"placed beside {where}": outcome.moved, "removed with their branch": outcome.dropped}
    return [f"Trace points {fate}: {'; '.join(names)}." for fate, names in fates.items() if names]
