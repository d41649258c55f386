"""A review as text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgspec.report import explorations, hunks, text
from pgspec.report.reviews import NO_SPEC
from pgspec.review.exploring import GROUP
from pgspec.verdicts.generated import Reproducer
from pgspec.verdicts.review import Count, Finding, Review, Unchecked
from pgspec.words import assignments, paragraph, printable

_MOST_UNCHECKED = 20
_FATES = {"fails": "fails", "passes": "passes", "not-run": "was not run"}


def report(review: Review) -> str:
    """What was reviewed, the findings, what is unchecked, and last the verdict."""
    return "\n".join(_lines(review))


def _lines(review: Review) -> Iterator[str]:
    base, bounds = review.base, review.bounds
    yield _wrap("Base", " + ".join([str(base), *base.series]))
    for index, patch in enumerate(review.patches):
        yield _wrap("" if index else "Patches", patch.name)
    for index, touched in enumerate(review.specs):
        yield _wrap("" if index else "Specs", f"{touched.spec}: {'; '.join(touched.because)}")
    if bounds.written_scenarios or bounds.generated_scenarios:
        yield _wrap(
            "Ran",
            f"{bounds.written_scenarios} written and {bounds.generated_scenarios} generated "
            f"scenarios (seed {bounds.seed}), {bounds.events:,} events; they reached "
            f"{bounds.reached_lines} of {bounds.changed_lines} changed lines of code",
        )
    for search in review.explorations:
        yield _wrap("Explored", " ".join(explorations.summary(search)))
    skipped = [run for run in review.runs if run.outcome == "skipped"]
    for index, told in enumerate(
        dict.fromkeys(f"{r.scenario}: {r.recording.problem}" for r in skipped)
    ):
        yield _wrap("" if index else "Skipped", told)
    for index, test in enumerate(review.tests):
        yield _wrap("" if index else "Own tests", f"{test.suite}: {test.verdict} ({test.detail})")
    for index, count in enumerate(review.counts):
        yield _wrap("" if index else "Counts", _count(count))
    for index, misfit in enumerate(review.misfits):
        where = "in the base too" if misfit.in_base else "with the patches"
        yield _wrap("" if index else "Probes", f"{misfit.why} ({where}), so {misfit.cost}")
    for finding in review.findings:
        yield from _finding(finding)
    for unseen in review.unseen:
        yield _wrap("Not seen", f"{unseen.what} ({'; '.join(unseen.evidence)})")
    for index, code in enumerate(review.unchecked[:_MOST_UNCHECKED]):
        yield _wrap("" if index else "Unchecked", _unchecked(code))
    if (more := len(review.unchecked) - _MOST_UNCHECKED) > 0:
        yield _wrap("", f"and {more} more, in review.json")
    yield from (_wrap("Note", note) for note in review.notes)
    yield ""
    yield _verdict(review)


def table(threads: Sequence[str], reviews: Sequence[Review]) -> str:
    """A row for each thread."""
    rows = [("Thread", "Base", "Patches", "Verdict", "Seconds", "Remark")]
    for thread, review in zip(threads, reviews, strict=True):
        faults = [_title(finding) for finding in review.findings if not finding.already_there]
        specs = ", ".join(touched.spec for touched in review.specs)
        remark = faults[0] if faults else review.problem.partition("\n")[0] or specs
        rows.append(
            (
                Path(thread).name,
                review.base.commit or review.base.version,
                str(len(review.patches)),
                review.verdict,
                f"{review.bounds.seconds:.0f}",
                textwrap.shorten(remark, 80),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(map(printable, lines))


def _count(count: Count) -> str:
    under = f", with {assignments(count.settings)}" if count.settings else ""
    return (
        f"{count.name}: {count.patched:,.10g} with the patches, {count.base:,.10g} without "
        f"({count.scenarios} scenarios{under})"
    )


def _verdict(review: Review) -> str:
    if review.verdict == "ready":
        return _wrap("ready", "The review can go ahead. Nothing was built.")
    if review.verdict == "refused":
        return f"{'REFUSED':10} " + "\n".join(map(printable, review.problem.split("\n")))
    if review.verdict == "violation":
        names = dict.fromkeys(_title(f) for f in review.findings if not f.already_there)
        return _wrap("FAIL", f"With the patches, the server {'; '.join(names)}.")
    if review.verdict == "no-verdict":
        return _wrap("ERROR", f"No verdict: {review.problem}")
    if review.verdict == "unchecked":
        why = review.problem.split("\n") if review.problem else [NO_SPEC]
        return "\n".join(
            _wrap("" if index else "UNCHECKED", f"{line[:1].upper()}{line[1:]}".rstrip(".") + ".")
            for index, line in enumerate(why)
        )
    rest = ", but parts are unchecked" if review.unchecked or review.unseen else ""
    return _wrap("ok", f"These runs show no fault of the patches{rest}.")


def _title(finding: Finding) -> str:
    if finding.kind == "property":
        return f"breaks {finding.name} of {finding.spec}"
    if finding.kind == "no-step":
        return f"does what {finding.spec} has no step for ({finding.name})"
    if finding.spec == GROUP:
        return f"fails the check {finding.name} in a random history"
    return finding.name.replace("-", " ")


def _finding(finding: Finding) -> Iterator[str]:
    run = finding.run
    scenarios = ", ".join([run.scenario, *finding.also_in])
    if finding.already_there:
        yield _wrap(
            "In base",
            f"Already there, and not held against the patches: in {scenarios}, the server "
            f"{_title(finding)}.",
        )
        return
    yield ""
    if finding.rejected:
        yield text.trace_report(finding.rejected)
    if run.recording.verdict == "misbehaved":
        yield text.recording_line(run.recording)
    yield ""
    under = f", with {assignments(run.settings)}" if run.settings else ""
    on_base = " The base does not show it." if finding.on_base else ""
    yield _wrap("Seen in", f"{scenarios}{under}.{on_base}")
    if cause := hunks.where(finding.blame):
        yield _wrap("Cause", cause)
    if finding.reproducer:
        yield from _reproducer(finding.reproducer)
    yield ""


def _reproducer(reproducer: Reproducer) -> Iterator[str]:
    for number, step in enumerate(reproducer.steps, start=1):
        yield _wrap("Shortest" if number == 1 else "", f"{number}. {step}")
    if reproducer.test:
        with_, without = _FATES[reproducer.with_patch], _FATES[reproducer.without_patch]
        yield _wrap("TAP test", f"{reproducer.test}: {with_} with the patches, {without} without")
    if reproducer.note:
        yield _wrap("Note", reproducer.note)


def _unchecked(code: Unchecked) -> str:
    lines = ",".join(
        str(first) if first == last else f"{first}-{last}" for first, last in code.lines
    )
    place = f"{code.file}:{lines}" if lines else code.file
    return f"{place} ({code.function}): {code.why}" if code.function else f"{place}: {code.why}"


def _wrap(label: str, words: str) -> str:
    return paragraph(words, f"{label:10} ", " " * 13)
