"""The folder that a review writes into, which may hold an earlier one."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pgspec.errors import BadInput
from pgspec.toolchain import cache

VERDICT = "review.json"
PREVIOUS = "previous-review"

_UNFINISHED = ".unfinished"
_EVIDENCE = ("traces/reviewed", "traces/switched-on", "traces/base", "traces/again", "reproducer")
_REPORTS = (
    "nocfbot-*.pl",
    "nocfbot-*.ndjson.gz",
    "mail.txt",
    "report.html",
    "junit.xml",
    "finished.json",
)


@contextmanager
def reserved(out: Path, inputs: Iterable[str]) -> Iterator[None]:
    """Other reviews into this folder wait until the block ends."""
    taken = {path.resolve() for path in _outputs(out)}
    for name in inputs:
        if Path(name).resolve() in taken:
            raise BadInput(f"a review into {out} would overwrite {name}; name another with --out")
    with cache.lock(f"review-{cache.key([str(out.resolve())])}", f"a review into {out}"):
        yield


def create(out: Path) -> None:
    """Fail now, and not after the build."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot create the folder {out}: {error.strerror}") from error


def clear(out: Path) -> None:
    """Set the last finished review aside, and remove what an unfinished one has left."""
    unfinished, previous = out / _UNFINISHED, out / PREVIOUS
    if (out / VERDICT).exists():
        if (previous / VERDICT).exists():
            shutil.rmtree(previous)
        for path in _outputs(out):
            target = previous / path.relative_to(out)
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove(target)
            path.rename(target)
    elif unfinished.exists():
        for name in _EVIDENCE:
            _remove(out / name)
    unfinished.touch()


def finish(out: Path) -> None:
    """The verdict is written."""
    (out / _UNFINISHED).unlink(missing_ok=True)


def _outputs(out: Path) -> list[Path]:
    """The verdict is last: until it has moved, the next review takes up what a killed one began."""
    patterns = [*_EVIDENCE, *_REPORTS, VERDICT]
    return [path for pattern in patterns for path in sorted(out.glob(pattern))]


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
