"""Temporary folders that do not outlive pgspec, however it ends."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pgspec.toolchain import warden


@contextmanager
def folder(purpose: str) -> Iterator[Path]:
    """An empty private folder, for as long as the block runs."""
    warden.prepare()
    temporary = tempfile.TemporaryDirectory(prefix=f"pgspec-{purpose}-")
    with ExitStack() as stack:
        stack.enter_context(warden.watching(path := Path(temporary.name)))
        stack.enter_context(temporary)
        yield path
