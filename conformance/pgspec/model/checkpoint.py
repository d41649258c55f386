"""TLC's checkpoints of one run, kept in the cache until the run has a verdict.

TLC replaces a checkpoint's files one by one, so a kill can leave a mixture of two. It also writes
a checkpoint after an error, without the state that it was working on, and a run resumed from that
would pass over the error. So we resume only from files whose checksum we took at a sound one.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import msgspec

from pgspec import files, progress
from pgspec.model.output import Code, Outcome
from pgspec.toolchain import cache


class _Journal(msgspec.Struct):
    """Each worker has a file of its own, so their number cannot change."""

    workers: int
    witnessed: set[str] = set()
    checksum: str | None = None


class Checkpoint:
    """The caller keeps other runs with the same inputs away."""

    # In milliseconds. TLC looks at its clock after three seconds, and then once a minute.
    JAVA_OPTIONS: ClassVar = ["-Dtlc2.TLCGlobals.chkpt=1000"]

    def __init__(self, inputs: list[str | bytes]) -> None:
        self._folder = cache.folder("checkpoints") / cache.key(inputs)
        self._path = self._folder / "journal.json"
        self._journal = _Journal(workers=1)
        self.resumable = False

    @property
    def witnessed(self) -> set[str] | None:
        """If the run resumes, the witnesses that it has reached."""
        return self._journal.witnessed if self.resumable else None

    def begin(self, workers: int, outcome: Outcome) -> int:
        """Take up a sound checkpoint or make room for one. Returns the workers to run with."""
        try:
            self._journal = msgspec.json.decode(self._path.read_bytes(), type=_Journal)
            self.resumable = self._journal.checksum == self._checksum()
        except (OSError, ValueError):
            self.resumable = False
        if self.resumable:
            outcome.witnessed |= self._journal.witnessed
            if self._journal.workers != workers:
                progress.note(f"Using the checkpoint's number of workers, {self._journal.workers}")
        else:
            if self._path.exists():
                progress.note("The last checkpoint is damaged or unfinished; starting again")
            self.discard()
            self._folder.mkdir()
            self._journal = _Journal(workers)
        return self._journal.workers

    def tlc_options(self) -> list[str]:
        """Where TLC is to keep its states. It makes a folder of its own there."""
        if self.resumable:
            return ["-recover", str(self._files()[0].parent)]
        return ["-metadir", str(self._folder)]

    def follow(self, code: int, outcome: Outcome) -> None:
        """Take note of one of TLC's messages."""
        if code == Code.CHECKPOINT_START and outcome.faulted:
            self._path.unlink(missing_ok=True)
        elif code == Code.CHECKPOINT_END and not outcome.faulted:
            try:
                checksum = self._checksum()
                self._sync()
            except FileNotFoundError:  # TLC has finished since, and is removing them
                return
            self._journal = _Journal(self._journal.workers, set(outcome.witnessed), checksum)
            files.write(self._path, msgspec.json.encode(self._journal))

    def discard(self) -> None:
        """Remove every file."""
        self.resumable = False
        self._path.unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _sync(self) -> None:
        """TLC does not, and after a power cut it would take zeros for fingerprints."""
        for path in self._folder.glob("*/*"):
            with suppress(FileNotFoundError), path.open("rb") as file:
                os.fsync(file.fileno())

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*/*.chkpt"))

    def _checksum(self) -> str:
        if not (paths := self._files()):
            raise FileNotFoundError(self._folder)
        return cache.key(f"{path.name} {cache.sha256(path)}" for path in paths)
