"""New clusters are copies of a cached one, which is many times quicker than initdb."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from pgspec.server.programs import Programs
from pgspec.toolchain import cache, process

_COMMON = ("--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8")
# Other options may name files, or set modes, that a copy would not have.
_COPYABLE = re.compile(r"--(no-)?data-checksums|--wal-segsize=\d+")
_KIND = "clusters"
_KEPT = 8
_IN_USE_SECONDS = 3600


def create(programs: Programs, datadir: Path, options: tuple[str, ...]) -> None:
    """Make a data folder as initdb would. Copies of one template share a system identifier."""
    stamps = _stamps(programs) if all(map(_COPYABLE.fullmatch, options)) else None
    if stamps is None:
        programs.run("initdb", "--pgdata", datadir, *_COMMON, *options)
        return

    def build(entry: Path) -> None:
        programs.run("initdb", "--pgdata", datadir, *_COMMON, *options)
        shutil.copytree(datadir, entry / "data", symlinks=True)
        _prune()

    entry = cache.entry(_KIND, "initdb", [*stamps, *_COMMON, *options], build)
    os.utime(entry)
    if not datadir.exists():
        try:
            copy = ["cp", "-RP", str(entry / "data"), str(datadir)]
            process.output(copy, umask=0o077, **programs.options())
        except process.Failed:  # the cache is closed to the user who runs the servers
            shutil.rmtree(datadir, ignore_errors=True)
            programs.run("initdb", "--pgdata", datadir, *_COMMON, *options)


def _stamps(programs: Programs) -> list[str] | None:
    """What identifies all that initdb reads. Installing over any of it changes its ctime."""
    if not (programs.bindir / "pg_config").exists():
        return None
    share, modules = map(Path, programs.run("pg_config", "--sharedir", "--pkglibdir").splitlines())
    files = [
        *(programs.bindir / name for name in ("postgres", "initdb")),
        *share.glob("*"),
        *share.glob("extension/plpgsql*"),
        *modules.glob("plpgsql.*"),
    ]
    stats = {path: path.stat() for path in sorted(files) if path.is_file()}
    if share / "postgres.bki" not in stats:
        return None
    stamps = [f"{path} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for path, s in stats.items()]
    return [*stamps, os.environ.get("TZ", "")]


def _prune() -> None:
    """Every rebuild of a patched tree makes a template, so remove the ones long unused."""
    with suppress(FileNotFoundError):
        used = sorted((entry.stat().st_mtime, entry) for entry in cache.folder(_KIND).iterdir())
        for when, entry in used[:-_KEPT]:
            if time.time() - when > _IN_USE_SECONDS:
                (entry / "complete").unlink(missing_ok=True)
                shutil.rmtree(entry, ignore_errors=True)
