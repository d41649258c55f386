"""Errors that end a command, each with its exit code. Exit code 1 is kept for violations."""


class PgspecError(Exception):
    """A failure whose message is fit to show to the user as it is."""

    exit_code: int = 3


class BadInput(PgspecError):
    """The command line, or a file that it names, is wrong."""

    exit_code = 2


class NoVerdict(PgspecError):
    """A tool is missing or failed, a limit was hit, or the evidence is incomplete."""

    exit_code = 3


def as_failure(error: BaseException) -> PgspecError:
    """Whatever has ended a command, with the words and the exit code that it ends with."""
    if isinstance(error, PgspecError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return NoVerdict("interrupted")
    if isinstance(error, OSError):
        return NoVerdict(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return NoVerdict(f"internal error: {error!r} (PGSPEC_DEBUG=1 shows the traceback)")
