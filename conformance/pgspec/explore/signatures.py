"""What like failures have in common.

A failure that is too rare to weigh is excused if the base has shown its signature, so two faults
should not share one.
"""

import re

# By a fault of the process's own. An abort is left out, as it follows an assertion or a PANIC.
KILLED = "terminated by signal (?:4|7|8|11)"

_LAST_WORDS = [
    re.compile(pattern)
    for pattern in (
        r"TRAP: failed (.*), File",
        r"PANIC: +(.*)",
        r"FATAL:  (?!the database system|terminating|could not (?:connect|receive))(.*)",
        r"(?:error|ERROR): +(.*)",
    )
]
_SIGNALLED = re.compile(rf"([^\s:][^:\n]*) \(PID \d+\) was ({KILLED}):")
_PARTICULARS = re.compile(
    r"""(?<!Assert\()"[^"]*"|'[^']*'|\S*[/\d]\S*|\b(?:primary|plain|mixed|unlogged)\w*"""
)


def signature(name: str, message: str, lacked_memory: bool = False) -> str:
    """The name, and the gist of the message without its numbers, paths and quotations.

    A fatal signal leaves no words, so it is told apart by its process. If the server has
    `lacked_memory`, that is the likelier cause, in whichever process.
    """
    signalled = _SIGNALLED.search(message)
    if signalled and not re.search("TRAP: failed|PANIC: ", message):
        where = "after a failed allocation" if lacked_memory else f"in {signalled[1]}"
        return f"{name}: {signalled[2]} {where}"
    found = next(filter(None, (pattern.search(message) for pattern in _LAST_WORDS)), None)
    gist = found[1] if found else message.partition("\n")[0]
    if "TRAP: failed" not in message:
        gist = re.sub(r"_( _)+", "_", _PARTICULARS.sub("_", gist))
    redo = re.findall(r"WAL redo at \S+ for (\w+/\w+)", message)
    return f"{name}: {gist[:120]}" + (f" in {redo[-1]}" if redo else "")


def reason(problem: str) -> str:
    """The gist of why a trace has no verdict, which is the same for like traces."""
    return _PARTICULARS.sub("", problem.partition("\n")[0]).strip()[:120]
