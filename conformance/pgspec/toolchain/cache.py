"""The cache: folders keyed by their inputs, built under a lock, complete or absent."""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from pgspec import progress
from pgspec.errors import NoVerdict
from pgspec.toolchain import use

_COMPLETE = "complete"


def root() -> Path:
    """The cache's folder, which need not exist yet."""
    if chosen := os.environ.get("PGSPEC_CACHE"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:
        # Not under /root, which the unprivileged user who runs the servers cannot enter.
        return Path("/var/cache/pgspec")
    return platformdirs.user_cache_path("pgspec").resolve()


def folder(name: str) -> Path:
    """A world-readable folder at the top of the cache, created if need be, and now in use."""
    path = root() / name
    try:
        wanted = dict.fromkeys([path, root() / "locks", *path.parents])
        for missing in reversed([p for p in wanted if not p.is_dir()]):
            missing.mkdir(exist_ok=True)
            missing.chmod(0o755)
    except OSError as error:
        raise NoVerdict(
            f"cannot create {path}: {error.strerror}; set PGSPEC_CACHE to a writable folder"
        ) from error
    use.declare(root(), path)
    return path


def key(inputs: Iterable[str | bytes]) -> str:
    """A short hash of a sequence of inputs."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(hashlib.sha256(os.fsencode(item)).digest())
    return digest.hexdigest()[:16]


def sha256(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def location(kind: str, name: str, inputs: Iterable[str | bytes]) -> Path:
    """Where the entry for these inputs is, or would be. It is in use from now on."""
    path = root() / kind / f"{name}-{key(inputs)}"
    use.declare(root(), path)
    return path


def is_complete(path: Path) -> bool:
    """Whether the entry at `path` was built to its end."""
    return (path / _COMPLETE).is_file()


def mark_incomplete(path: Path) -> None:
    """The first step in removing an entry, lest the half that a kill leaves pass for whole."""
    (path / _COMPLETE).unlink(missing_ok=True)


def entry(
    kind: str,
    name: str,
    inputs: Iterable[str | bytes],
    build: Callable[[Path], object],
    intact: Callable[[Path], bool] = lambda _path: True,
) -> Path:
    """The entry for these inputs; `build` fills an empty folder unless a whole one is there.

    Entries are built in place, because an install records its own path. A marker written last
    tells a whole entry from the remains of a killed build. One that fails `intact` is rebuilt.
    """
    path = location(kind, name, inputs)
    if is_complete(path) and intact(path):
        return path
    with lock(f"{kind}-{path.name}"):
        use.declare(root(), path)  # there may have been no cache until now
        if is_complete(path):
            if intact(path):
                return path
            progress.note(f"Replacing the damaged cache entry {path}")
            mark_incomplete(path)
        if path.exists():
            shutil.rmtree(path)
        folder(kind)
        path.mkdir()
        path.chmod(0o755)
        try:
            build(path)
            for part in path.iterdir():  # the build may have closed the entry itself
                make_readable(part)
        except BaseException:
            shutil.rmtree(path, ignore_errors=True)
            raise
        (path / _COMPLETE).touch()
        (path / _COMPLETE).chmod(0o644)
    return path


@contextmanager
def lock(name: str, title: str = "") -> Iterator[None]:
    """Exclude other threads and processes that use this cache, and say so when waiting."""
    guard = _guard(name)
    try:
        guard.acquire(timeout=0)
    except Timeout:
        with progress.task(f"Waiting for another job to finish {title or name}"):
            guard.acquire()
    try:
        yield
    finally:
        guard.release()


@contextmanager
def lock_if_free(name: str) -> Iterator[bool]:
    """As `lock`, but without waiting: whether the block has it."""
    guard = _guard(name)
    with suppress(Timeout):
        guard.acquire(timeout=0)
    try:
        yield guard.is_locked
    finally:
        guard.release()


def was_locked(name: str) -> bool:
    """Whether pgspec has ever taken this lock, as it does for each entry that it makes."""
    return (root() / "locks" / f"{name}.lock").exists()


def _guard(name: str) -> BaseFileLock:
    return FileLock(folder("locks") / f"{name}.lock", mode=0o644)


def make_readable(top: Path) -> None:
    """Let everyone read a tree, and only its owner write to it."""
    for path in (top, *top.rglob("*")):
        mode = path.lstat().st_mode
        wanted = 0o755 if stat.S_ISDIR(mode) or mode & stat.S_IXUSR else 0o644
        if not stat.S_ISLNK(mode) and stat.S_IMODE(mode) != wanted:
            path.chmod(wanted)
