"""Files from outside: tries each provider in turn, verifies, and remembers which one served."""

import http.client
import shutil
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pgspec import progress
from pgspec.errors import NoVerdict
from pgspec.toolchain import cache, scratch

# Fetches and verifies a file in the given empty folder and returns it, or raises NoVerdict.
Provider = Callable[[Path], Path]

_KIND = "downloads"
_RECEIPT = "receipt.json"
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Fetched:
    """A file and where it came from."""

    path: Path
    sha256: str
    origin: str


@dataclass(frozen=True)
class _Receipt:
    file: str
    sha256: str
    origin: str


def cached(name: str, pin: str) -> Fetched | None:
    """The cached file, if it is there and undamaged."""
    entry = cache.location(_KIND, name, [pin])
    return _read(entry) if cache.is_complete(entry) else None


def obtain(name: str, pin: str, providers: Mapping[str, Provider], variable: str) -> Fetched:
    """The cached file, or else the first that a provider delivers.

    A new `pin` makes a new cache entry. `variable` is the way to supply one's own copy.
    """

    def build(entry: Path) -> None:
        failures = []
        for origin, provider in providers.items():
            with scratch.folder("fetch") as work:
                try:
                    file = provider(work)
                except NoVerdict as error:
                    failures.append(f"From {origin}: {error}")
                    continue
                kept = shutil.copyfile(file, entry / file.name)
            receipt = _Receipt(kept.name, cache.sha256(kept), origin)
            (entry / _RECEIPT).write_bytes(msgspec.json.encode(receipt))
            progress.note(f"Fetched {kept.name} from {origin}")
            return
        raise NoVerdict(
            "\n".join([f"cannot fetch {name}; set {variable} to your own copy", *failures])
        )

    entry = cache.entry(_KIND, name, [pin], build, lambda path: _read(path) is not None)
    if fetched := _read(entry):
        return fetched
    raise NoVerdict(f"{entry} changed while it was being read")


def download(url: str, sha256: str, folder: Path) -> Path:
    """Download a file into `folder` and verify it."""
    target = folder / url.rpartition("/")[2]
    try:
        with (
            progress.task(f"Downloading {url}") as task,
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            target.open("wb") as file,
        ):
            while chunk := response.read(1 << 16):
                file.write(chunk)
                task.update(f"{file.tell() / 1e6:.1f} MB")
    except (OSError, http.client.HTTPException) as error:
        raise NoVerdict(f"cannot download {url}: {error}") from error
    return verified(target, sha256)


def verified(path: Path, sha256: str) -> Path:
    """`path`, provided that it has this checksum."""
    if (actual := cache.sha256(path)) != sha256:
        raise NoVerdict(f"{path.name} is damaged: its SHA-256 is {actual}, not {sha256}")
    return path


def _read(entry: Path) -> Fetched | None:
    try:
        receipt = msgspec.json.decode((entry / _RECEIPT).read_bytes(), type=_Receipt)
        return Fetched(
            verified(entry / receipt.file, receipt.sha256), receipt.sha256, receipt.origin
        )
    except (FileNotFoundError, msgspec.DecodeError, NoVerdict):
        return None
