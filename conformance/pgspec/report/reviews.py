"""Puts the review of a patch into the words of a report."""

from collections.abc import Iterator
from dataclasses import replace

from pgspec.report import limits, reproducers
from pgspec.report.cases import LINE_NUMBERS, SYMPTOM, Cases, error, revalidation, spec_named
from pgspec.report.digest import Case, Items, Section
from pgspec.report.words import clipped, counted, labelled, series
from pgspec.review.verdict import Finding, Reproducer, Review, Run, Touched, Unchecked, Unseen
from pgspec.toolchain.series import TRACE
from pgspec.verdicts import TraceVerdict


def cases(review: Review, worded: Cases) -> Iterator[Case]:
    """The findings, the runs that are part of none, and as skipped what was not checked."""
    yield from (_finding(finding, worded) for finding in review.findings)
    if review.verdict == "no-verdict" and review.problem:
        yield error(review.problem)
    yield from (_run(run, worded) for run in review.runs if run.outcome != "failed")
    gaps = [(_place(code), _unchecked(code)) for code in review.unchecked]
    gaps += [(unseen.what, _unseen(unseen)) for unseen in review.unseen]
    if review.verdict == "unchecked":
        gaps.insert(0, ("the patches", "The patches change no code that a spec describes."))
    for name, why in gaps:
        yield Case(
            group="Not checked",
            name=name,
            status="skipped",
            headline=f"not checked: {name}",
            counted_as="part{s} not checked",
            finding=[why],
        )


def subject(review: Review) -> str:
    """That of the thread, or else that of the first patch."""
    if review.thread:
        told = clipped(review.thread.subject, 300)
        return told if told.lower().startswith("re:") else f"Re: {told}"
    titles = [patch.subject or patch.name for patch in review.patches]
    return f"Review of {clipped(titles[0], 100)}" if titles else "Review"


def all_clear(review: Review) -> list[str]:
    """The finding of a review that holds nothing against the patches."""
    if review.verdict == "unchecked":
        return ["Nothing was checked: the patches change no code that a spec describes."]
    bounds, passed = review.bounds, sum(run.outcome == "passed" for run in review.runs)
    specs = series(touched.spec for touched in _exercised(review))
    told = [
        f"No fault of the patches was found in {counted(len(review.runs), 'run')} of a real "
        f"server, whose {counted(bounds.events, 'traced event')} were checked against {specs}."
    ]
    if passed < len(review.runs):
        told.append(f"Of these runs, {passed} passed.")
    if old := sum(finding.already_there for finding in review.findings):
        told.append(f"The base shows {counted(old, 'fault')} without the patches too.")
    if bounds.changed_lines:
        told.append(_reached(review))
    return told + [_unseen(unseen) for unseen in review.unseen]


def sections(review: Review) -> Iterator[Section]:
    """What was reviewed, on what, how far, and what was not."""
    base, bounds = review.base, review.bounds
    commit = f", commit {clipped(base.commit, 40)}" if base.commit else ""
    tree = "A source tree of PostgreSQL" if base.source else "PostgreSQL"
    features = [name for name in base.series if name != TRACE]
    ours = "trace points" + (f" and its series {series(features)}" if features else "")
    applied = f"{tree} {base.version}{commit}, with pgspec's {ours}, and these patches:"
    patches = [clipped(patch.name, 200) for patch in review.patches]
    located = any(finding.kind != "misbehaved" for finding in review.findings)
    yield Section("Base", [applied, Items(patches), *([LINE_NUMBERS] if located else [])])
    if review.runs:
        tried = [
            f"{counted(bounds.written_scenarios, 'written scenario')} and "
            f"{bounds.generated_scenarios:,} generated (seed {bounds.seed}, budget "
            f"{bounds.budget_seconds:.0f} s), with {counted(bounds.events, 'event')} in all."
        ]
        tried += [_reached(review)] if bounds.changed_lines else []
        tried += [
            labelled(f"Checked after each event of {touched.spec}", ", ".join(touched.properties))
            for touched in _exercised(review)
            if touched.properties
        ]
        tried += [
            f"The patches touch {touched.spec} too, but none of its scenarios was run."
            for touched in review.specs
            if touched not in _exercised(review)
        ]
        yield Section("Bounds", [Items(tried)])
    if gaps := [*map(_unseen, review.unseen), *map(_unchecked, review.unchecked)]:
        yield Section("Not checked", [Items(gaps)])
    for touched in _exercised(review):
        yield from limits.of_traces(None if touched.left_out else spec_named(touched.spec))
        if touched.left_out:
            yield Section(f"Traces of {touched.spec} leave out", [Items(touched.left_out)])
    if review.notes:
        yield Section("Notes", [Items(review.notes)])


def _exercised(review: Review) -> list[Touched]:
    """A review that stops at a finding may not come to every spec that the patches touch."""
    ran = {run.spec for run in review.runs}
    return [touched for touched in review.specs if touched.spec in ran]


def _run(run: Run, worded: Cases) -> Case:
    recorded = run.recording.exit_code == 0
    case = (
        worded.trace(run.validation)
        if recorded and run.validation
        else worded.recording(run.recording)
    )
    if run.outcome == "no-verdict":
        # If it leaves the review without a verdict, then the review's own problem says so.
        case = replace(case, status="skipped", counted_as="run{s} with no verdict")
    return replace(case, name=run.scenario, reproducer=[], base=[], bounds=[], limits=[])


def _finding(finding: Finding, worded: Cases) -> Case:
    run = finding.run
    if finding.kind != "misbehaved" and run.validation:
        case = worded.trace(run.validation)
    else:
        case = replace(worded.recording(run.recording), evidence=_judged(run))
    told = list(case.finding)
    reproducer = finding.reproducer or Reproducer()
    if finding.already_there:
        told.insert(0, "This is there without the patches too, and is not held against them.")
    elif reproducers.is_confirmed(reproducer):
        # What the test saw takes the place of what was to be expected.
        told = [line for line in told if not line.startswith(SYMPTOM)]
        told.insert(0, reproducers.confirmation(reproducer))
    elif finding.on_base and finding.on_base.outcome == "passed":
        told.insert(2, "Without the patches, the same scenario passes.")
    if finding.also_in:
        told.append(labelled("The same fault shows in", series(finding.also_in, 5)))
    blocks = [*reproducers.blocks(reproducer)]
    if not reproducer.steps:
        blocks.insert(0, labelled(f"Scenario {run.scenario}", run.summary or "it has no summary"))
    if not reproducer.test and (trace := _judged(run)):
        blocks += revalidation(trace)
    return replace(
        case,
        name=f"{run.scenario}: {finding.name}",
        status="skipped" if finding.already_there else "failed",
        headline=case.headline + (", in the base too" if finding.already_there else ""),
        counted_as="fault{s} of the base" if finding.already_there else "finding",
        finding=told,
        reproducer=blocks,
        base=[],
        bounds=[],
        limits=[],
    )


def _judged(run: Run) -> TraceVerdict | None:
    return run.validation if run.validation and run.validation.exit_code in (0, 1) else None


def _reached(review: Review) -> str:
    changed = counted(review.bounds.changed_lines, "changed line")
    return f"The runs reached {review.bounds.reached_lines:,} of {changed} of code."


def _place(code: Unchecked) -> str:
    spans = [str(first) if first == last else f"{first}-{last}" for first, last in code.lines]
    place = f"{code.function}() in {code.file}" if code.function else code.file
    one = len(spans) == 1 and "-" not in spans[0]
    return f"{place}, {'line' if one else 'lines'} {series(spans, 6)}" if spans else place


def _unchecked(code: Unchecked) -> str:
    return labelled(_place(code), code.why)


def _unseen(unseen: Unseen) -> str:
    evidence = f" ({series(unseen.evidence, 4)})" if unseen.evidence else ""
    return f"Not seen, as it emits no events: {unseen.what.rstrip('.')}{evidence}."
