"""Writes files so that a full disk or a kill leaves the earlier contents whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pgspec.toolchain import process


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and vanishes otherwise."""
    if path.exists() and not path.is_file():  # such as /dev/stdout on a pipe
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".pgspec-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        # A thread whose servers Ctrl-C has stopped would take that for a result.
        process.require_not_stopping()
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write(path: Path, content: bytes | str) -> None:
    """Replace a file's contents, all at once. Text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
