"""Which pgspec has reached a verdict."""

import shutil
from contextlib import suppress
from importlib import metadata

from msgspec import Struct

from pgspec import layout
from pgspec.toolchain import git, process, source


class Origin(Struct, frozen=True, kw_only=True):
    """The pgspec that reached a verdict, and the PostgreSQL that ran or that its specs are for."""

    version: str
    revision: str | None = None
    postgres: str

    def __str__(self) -> str:
        return f"pgspec {self.version}" + (f" ({self.revision})" if self.revision else "")


def origin(postgres: str | None = None) -> Origin:
    """This pgspec. Only a git checkout has a revision."""
    revision = None
    if (layout.ROOT / ".git").exists() and shutil.which("git"):
        with suppress(process.Failed):
            revision = git.run(layout.ROOT, "describe", "--always", "--dirty").strip()
    version = metadata.version("pgspec")
    return Origin(version=version, revision=revision, postgres=postgres or source.VERSION)
