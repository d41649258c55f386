"""PostgreSQL's pristine source."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgspec import progress
from pgspec.errors import BadInput, NoVerdict
from pgspec.toolchain import cache, debian, fetch, git, process, system

VARIABLE = "PG_SOURCE"
MAJOR, MINOR = 18, 6
VERSION = f"{MAJOR}.{MINOR}"
SHA256 = "555610c24d53e4316da5b7d3fc25c279d96856d5e0e23ee308c328c5fa881d9f"
PUBLISHER_URL = f"https://ftp.postgresql.org/pub/source/v{VERSION}/postgresql-{VERSION}.tar.bz2"

_NAME = f"postgresql-{VERSION}"
_PROJECT = re.compile(r"project\(\s*'postgresql'.*?\bversion:\s*'([^']+)'", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """A tarball or a folder. `identity` changes whenever its contents do."""

    path: Path
    identity: str
    origin: str


def obtain() -> Source:
    """The source: the user's own, or from the cache, Debian or the publisher."""
    providers = {"Debian": _from_debian, "the publisher": _from_publisher}
    return present() or _of(fetch.obtain(_NAME, SHA256, providers, VARIABLE))


def present() -> Source | None:
    """The source, if it can be had without fetching."""
    if not (chosen := os.environ.get(VARIABLE)):
        fetched = fetch.cached(_NAME, SHA256)
        return _of(fetched) if fetched else None
    path = Path(chosen).expanduser().absolute()
    if path.is_file():
        return Source(path, cache.sha256(path), VARIABLE)
    if not path.is_dir():
        raise BadInput(f"{VARIABLE} names {path}, which does not exist; correct or unset it")
    version(path, path)
    return Source(path, cache.key(_contents(path)), VARIABLE)


def unpacked(source: Source) -> Path:
    """The folder in the cache that has the pristine source. Not to be edited."""
    pristine = cache.entry(
        "source", "pristine", [source.identity], lambda entry: _unpack(source, entry / "source")
    )
    return pristine / "source"


def copy(source: Source, target: Path) -> None:
    """Create the folder `target` with the pristine source in it."""
    shutil.copytree(unpacked(source), target, symlinks=True, dirs_exist_ok=True)


def _of(fetched: fetch.Fetched) -> Source:
    return Source(fetched.path, fetched.sha256, fetched.origin)


def _from_debian(work: Path) -> Path:
    tarball = debian.upstream_tarball(f"postgresql-{MAJOR}", ("forky", "sid"), work)
    release = re.search(rf"_{MAJOR}\.(\d+)\.orig\.", tarball.name)
    if not release or int(release[1]) < MINOR:
        raise NoVerdict(f"it has {tarball.name}, not {VERSION} or a later {MAJOR}.x")
    # Debian keeps only the newest minor release; apt's own verification covers a later one.
    return fetch.verified(tarball, SHA256) if int(release[1]) == MINOR else tarball


def _from_publisher(work: Path) -> Path:
    return fetch.download(PUBLISHER_URL, SHA256, work)


def _unpack(source: Source, target: Path) -> None:
    target.mkdir()
    with progress.task(f"Unpacking {source.path}"):
        if source.path.is_dir():
            for name in files(source.path):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source.path / name, target / name, follow_symlinks=False)
        else:
            _extract(source, target)
    if (found := version(target, source.path)) != VERSION:
        progress.note(f"Notice: using PostgreSQL {found}; the patches are written for {VERSION}")


def _extract(source: Source, target: Path) -> None:
    tar, _ = system.require([system.TAR, system.BZIP2])
    options = ["--no-same-owner", "--no-same-permissions", "--strip-components=1"]
    try:
        process.output([tar, "-xf", source.path, *options], cwd=target)
    except process.Failed as error:
        kind = BadInput if source.origin == VARIABLE else NoVerdict
        raise kind(
            f"cannot unpack {source.path} (from {source.origin}):\n{error.output}"
        ) from error


def version(tree: Path, named: Path) -> str:
    """The version of the source in `tree`, which the user knows as `named`."""
    build_file = tree / "meson.build"
    if build_file.is_file() and (match := _PROJECT.search(build_file.read_text(errors="replace"))):
        return match[1]
    raise BadInput(f"{named} is not PostgreSQL's source: it lacks PostgreSQL's meson.build")


def files(tree: Path) -> list[Path]:
    """A folder's files, relative to it. Of a git checkout, only those that git does not ignore."""
    if (tree / ".git").exists():
        listing = git.run(tree, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = {tree / name for name in listing.split("\0")}
    else:
        paths = set(tree.rglob("*"))
    return sorted(path.relative_to(tree) for path in paths if path.is_file())


def _contents(tree: Path) -> Iterator[str | bytes]:
    for name in files(tree):
        yield f"{name} {os.access(tree / name, os.X_OK)}"
        yield (tree / name).read_bytes()
