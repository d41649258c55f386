"""Runs git the same way everywhere, whatever the user's configuration and surroundings."""

import os
from pathlib import Path

from pgspec.toolchain import process, system

_SETTINGS = ("core.abbrev=11", f"core.attributesFile={os.devnull}", "gc.auto=0")
_NAME = "pgspec"
_EMAIL = "pgspec@localhost"
_DATE = "2000-01-01T00:00:00Z"


def run(tree: Path, *arguments: str | Path, stdin: bytes = b"") -> str:
    """Run git at the top of `tree`. No repository that encloses `tree` is ever used."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_DIR": ".git", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    # Neither refresh the index of a checkout that is only read, nor fetch into it.
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": _NAME, f"GIT_{role}_EMAIL": _EMAIL, f"GIT_{role}_DATE": _DATE}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = [system.locate(system.GIT), *settings, *arguments]
    return process.output(command, stdin=stdin, cwd=tree, env=env)
