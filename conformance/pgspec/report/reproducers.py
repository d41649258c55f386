"""Puts a shortest failing scenario, and its TAP test, into the words of a report."""

import re
from collections.abc import Iterator
from pathlib import Path

from pgspec.generate import Reproduction
from pgspec.report.digest import Attachment, Block, Case, Command, Items, Output, status_of
from pgspec.report.words import clipped, counted, sentence
from pgspec.review.verdict import Reproducer

_FATES = {"fails": "fails", "passes": "passes", "not-run": "was not run"}
_SUITE, _TEST = "src/test/recovery", "t/099_review.pl"
_INJECTION_POINTS = "injection_points"
_FAILED_CHECK = re.compile(r"^ *not ok \d+ - (.+)", re.MULTILINE)


def is_confirmed(reproducer: Reproducer) -> bool:
    """Whether there is a test that tells the patches from the base."""
    fates = reproducer.with_patch, reproducer.without_patch
    return reproducer.test is not None and fates == ("fails", "passes")


def confirmation(reproducer: Reproducer) -> str:
    """That the test tells the patches from the base, and which of its checks does."""
    check = _FAILED_CHECK.search(reproducer.output)
    named = f' (it checks that "{clipped(check[1], 90)}")' if check else ""
    return f"A TAP test fails with the patches and passes without them{named}."


def case(result: Reproduction, postgres: str) -> Case:
    """One search for a reproducer. Finding none is no verdict."""
    found = result.reproducer
    origin = f"{result.origin} of {result.spec}"
    if confirmed := is_confirmed(found):
        told = [
            confirmation(found),
            f"It takes {counted(len(found.steps), 'step')}, and comes from {origin}.",
        ]
    else:
        told = [f"From {origin}, no test was found that fails only with the patches."]
    return Case(
        group=result.spec,
        name=result.origin,
        status=status_of(result.exit_code),
        headline=f"{result.spec}: {'a' if confirmed else 'no'} failing test for {result.origin}",
        counted_as="failing test" if confirmed else "case{s} with no test",
        finding=told,
        reproducer=[*blocks(found)],
        base=[f"The spec {result.spec}, written for {postgres}."],
    )


def blocks(reproducer: Reproducer) -> Iterator[Block]:
    """The steps, how to run the test, and what it printed."""
    if reproducer.steps:
        yield "The shortest failing scenario that was found:"
        yield Items(reproducer.steps, numbered=True)
    if reproducer.note:
        yield sentence(reproducer.note)
    if reproducer.test:
        test = Path(reproducer.test)
        extensions = _extensions(test)
        options = "--enable-tap-tests"
        options += " --enable-injection-points" if _INJECTION_POINTS in extensions else ""
        with_, without = _FATES[reproducer.with_patch], _FATES[reproducer.without_patch]
        yield (
            f"The TAP test needs no tracing. It {with_} with the patches, and {without} without "
            f"them. In a tree configured with {options}:"
        )
        yield Command(["cp", Attachment(test, "the TAP test"), f"{_SUITE}/{_TEST}"])
        folders = " ".join(map(_folder, extensions))
        extra = [f"EXTRA_INSTALL={folders}"] if folders else []
        yield Command(["make", "-C", _SUITE, "check", f"PROVE_TESTS={_TEST}", *extra])
    if reproducer.output:
        yield "With the patches it prints:"
        check = _FAILED_CHECK.search(reproducer.output)
        yield Output(reproducer.output[check.start() if check else 0 :])


def _extensions(test: Path) -> list[str]:
    """`make check` installs only those that it is told of."""
    text = test.read_text(errors="replace") if test.is_file() else ""
    return sorted(set(re.findall(r"CREATE EXTENSION (?:IF NOT EXISTS )?(\w+)", text)))


def _folder(extension: str) -> str:
    return f"{'src/test/modules' if extension == _INJECTION_POINTS else 'contrib'}/{extension}"
