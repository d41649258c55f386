"""Where a trap lies, whom it is for, and what it does."""

from dataclasses import dataclass
from typing import Literal

# "any" is every family but "allocate". "open" leaves out those calls that may "create" the file.
Family = Literal[
    "any", "open", "create", "read", "write", "sync", "rename", "unlink", "truncate", "extend",
    "mkdir", "rmdir", "allocate",
]  # fmt: skip

# Files of the data folder and of tablespaces. "state" is that of slots, prepared transactions and
# logical decoding. "any" never has the log, postmaster.pid, settings, sockets or traces.
# "tables" are those "relations" that initdb did not make.
Files = Literal["any", "wal", "relations", "tables", "control", "slru", "state", "temporary"]

Process = Literal[
    "postmaster", "client backend", "startup", "checkpointer", "background writer", "walwriter",
    "walsender", "walreceiver", "walsummarizer", "archiver", "autovacuum worker",
    "background worker", "io worker",
]  # fmt: skip

# The call fails with this error. A "short" read or write moves only half of its bytes.
Failure = Literal["EIO", "ENOSPC", "ENOMEM", "EMFILE", "short"]
# "hold" has the process wait, "kill" sends it SIGKILL, and "halt" does that to the whole server.
Action = Failure | Literal["hold", "kill", "halt"]


@dataclass(frozen=True)
class Call:
    """Just before a call of the C library, or just `after` one that has worked.

    A call that fails `after` has had its effect. "allocate" is malloc, whatever the `files`.
    """

    family: Family
    files: Files = "any"
    after: bool = False


@dataclass(frozen=True)
class Line:
    """Just before a line, counted from 1, of the source that a measured server was built from.

    A line without code stands for the next that has some. With `then`, the site is each such call
    that a process makes once it has passed the line. Only a call can fail, so for a failure `then`
    is any call unless it is given.
    """

    file: str
    line: int
    then: Call | None = None


Site = Call | Line
