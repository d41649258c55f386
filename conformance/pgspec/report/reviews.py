"""Puts the review of a patch into the words of a report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pgspec.report import explorations, findings, limits, settings
from pgspec.report.cases import Cases, error, spec_named
from pgspec.report.digest import Block, Case, Items, Measure, Section
from pgspec.report.findings import patches_of
from pgspec.source.series import TRACE
from pgspec.verdicts.review import Count, Misfit, Review, Run, Touched, Unchecked, Unseen
from pgspec.words import clipped, counted, labelled, series

_MOST_IN_MAIL = 4
NO_SPEC = "the patches change no code that a spec describes"


def cases(review: Review, worded: Cases) -> Iterator[Case]:
    """The findings, with a test first; the runs that are part of none; and what was not checked."""
    ordered = sorted(review.findings, key=lambda finding: not finding.test)
    yield from (findings.case(finding, review, worded) for finding in ordered)
    if review.verdict in ("no-verdict", "refused") and review.problem:
        yield error(review.problem)
    if review.verdict == "unchecked" and review.exit_code:
        yield replace(
            error(review.problem),
            group="Not checked",
            name="the patches",
            finding=all_clear(review),
            output="",
        )
    yield from (_run(run, worded) for run in review.runs if run.outcome != "failed")
    for search in review.explorations:
        if not any(lead.exit_code for lead in search.leads):
            yield explorations.passed(search)
    for test in review.tests:
        case = replace(worded.test(test), group="Tests of the patches", reproducer=[], base=[])
        # If a failure is held against the patches, then a finding says so.
        yield replace(case, status="skipped") if test.verdict == "failed" else case
    gaps = [(_place(code), _unchecked(code)) for code in review.unchecked]
    gaps += [(unseen.what, _unseen(unseen)) for unseen in review.unseen]
    gaps += [(f"trace point {misfit.probe}", _misfit(misfit)) for misfit in review.misfits]
    if review.verdict in ("unchecked", "ready") and not review.exit_code:
        gaps.insert(0, ("the patches", all_clear(review)[0]))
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
    patches = patches_of(review)
    if review.verdict == "unchecked":
        has_run = review.runs or review.explorations
        opening = "Too little was checked" if has_run else "Nothing was checked"
        return [labelled(opening, "; ".join((review.problem or NO_SPEC).split("\n")))]
    if review.verdict == "ready":
        return [f"Nothing was built or run: this was a dry run, which could apply {patches}."]
    ran = [run for run in review.runs if run.outcome != "skipped"]
    passed = sum(run.outcome == "passed" for run in ran)
    tried = [f"{counted(len(ran), 'run')} of a real server"] if ran else []
    if histories := sum(search.histories for search in review.explorations):
        tried.append(f"{counted(histories, 'random histor{y}')} of a small cluster")
    told = [f"No fault of {patches} was found in {' and '.join(tried)}."]
    if passed < len(ran):
        told.append(f"Of these runs, {passed} passed.")
    if review.bounds.changed_lines:
        told.append(_reached(review))
    if old := sum(finding.already_there for finding in review.findings):
        told.append(f"The base shows {counted(old, 'fault')} without {patches} too.")
    return told


def closing(review: Review) -> Iterator[Block | Section]:
    """What a mail says after its finding. The page has the rest."""
    if review.verdict == "ok":
        about = [touched.summary.rstrip(".") for touched in _exercised(review) if touched.summary]
        title = f"Their {counted(review.bounds.events, 'traced event')} fit my model of"
        yield Section(title, [Items([f"{summary}." for summary in about])] if about else [])
        yield " ".join([*_settings(review), *_own_tests(review)])
        changed = [_count(count) for count in review.counts if count.base != count.patched]
        yield from _briefly(f"Counts, without {patches_of(review)} and with", changed)
        if review.counts and not changed:
            yield f"No count changes: {series(dict.fromkeys(c.name for c in review.counts))}."
    elif (faults := sum(not finding.already_there for finding in review.findings)) > 1:
        yield f"I found {counted(faults - 1, 'other fault')}, which this mail leaves out."
    if review.verdict in ("ok", "unchecked", "no-verdict", "ready"):
        gaps = [*map(_unseen, review.unseen)]
        gaps += dict.fromkeys(misfit.cost for misfit in review.misfits)
        gaps += map(_unchecked, review.unchecked)
        if skipped := sum(run.outcome == "skipped" for run in review.runs):
            gaps.append(f"{counted(skipped, 'scenario')} that this server cannot run.")
        yield from _briefly("Not checked", gaps)
    names = series((clipped(patch.name, 200) for patch in review.patches), _MOST_IN_MAIL)
    yield labelled(
        "Patches" if review.patches[1:] else "Patch", f"{names or 'none'}. Base: {_base(review)}"
    )


def sections(review: Review) -> Iterator[Section]:
    """What was reviewed, on what, how far, and what was not."""
    bounds = review.bounds
    patches = Items([clipped(patch.name, 200) for patch in review.patches])
    located = _features(review) and any(finding.rejected for finding in review.findings)
    moved = ["The line of an event counts with that series applied."] if located else []
    yield Section("Base", [f"{_base(review)}, and these patches:", patches, *moved])
    if review.runs:
        tried = [
            f"{counted(bounds.written_scenarios, 'written scenario')} and "
            f"{bounds.generated_scenarios:,} generated (seed {bounds.seed}, budget "
            f"{bounds.budget_seconds:.0f} s), with {counted(bounds.events, 'event')} in all."
        ]
        tried += [_reached(review)] if bounds.changed_lines else []
        tried += [*_settings(review), *_own_tests(review)]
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
    elif review.specs:
        why = [labelled(touched.spec, "; ".join(touched.because)) for touched in review.specs]
        yield Section("Specs that the patches touch", [Items(why)])
    for search in review.explorations:
        yield Section("Bounds", [Items([*explorations.summary(search)])])
    if review.counts:
        title = f"Counts, without {patches_of(review)} and with"
        yield Section(title, [Items([*map(_count, review.counts)])])
    gaps = [*map(_unseen, review.unseen), *map(_misfit, review.misfits)]
    if gaps := [*gaps, *map(_unchecked, review.unchecked)]:
        yield Section("Not checked", [Items(gaps)])
    for touched in _exercised(review):
        yield from limits.of_traces(spec_named(touched.spec))
    if review.notes:
        yield Section("Notes", [Items(review.notes)])


def measures(review: Review) -> Iterator[Measure]:
    """Each count, on the base and with the patches."""
    for count in review.counts:
        name = (
            f"{count.name} with {settings.listed(count.settings)}" if count.settings else count.name
        )
        yield Measure(count.spec, f"{name}, base", count.base)
        yield Measure(count.spec, f"{name}, patched", count.patched)


def _briefly(title: str, items: list[str]) -> Iterator[Section]:
    if items:
        yield Section(title, [Items(items).first(_MOST_IN_MAIL)])


def _features(review: Review) -> list[str]:
    return [name for name in review.base.series if name != TRACE]


def _base(review: Review) -> str:
    base, features = review.base, _features(review)
    commit = f" at commit {clipped(base.commit, 40)}" if base.commit else ""
    tree = "A source tree of PostgreSQL" if base.source and not commit else "PostgreSQL"
    ours = f" and its series {series(features)}" if features else ""
    return f"{tree} {clipped(base.version, 40)}{commit} with pgspec's trace points{ours}"


def _exercised(review: Review) -> list[Touched]:
    """A review that stops at a finding may not come to every spec that the patches touch."""
    ran = {run.spec for run in review.runs if run.outcome != "skipped"}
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
    elif run.outcome == "skipped":
        case = replace(case, status="skipped", counted_as="scenario{s} skipped")
    name = f"{run.scenario} with {settings.listed(run.settings)}" if run.settings else run.scenario
    return replace(case, name=name, reproducer=[], base=[], bounds=[], limits=[])


def _settings(review: Review) -> Iterator[str]:
    ran = (run for run in review.runs if run.settings and run.outcome != "skipped")
    for used, runs in Counter(settings.listed(run.settings) for run in ran).items():
        yield f"{counted(runs, 'run')} had {used}."


def _own_tests(review: Review) -> Iterator[str]:
    if fates := Counter(test.verdict for test in review.tests):
        told = series(f"{number:,} {fate}" for fate, number in fates.items())
        yield f"TAP tests that come with {patches_of(review)}: {told}."


def _count(count: Count) -> str:
    base, patched = (f"{n:,.2f}".rstrip("0").rstrip(".") for n in (count.base, count.patched))
    used = f", with {settings.listed(count.settings)}" if count.settings else ""
    over = counted(count.scenarios, "scenario")
    return labelled(count.name, f"{base} -> {patched} in {over}{used}")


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


def _misfit(misfit: Misfit) -> str:
    whose = ", on the base too" if misfit.in_base else ""
    why = labelled(f"The trace point {misfit.probe} does not fit{whose}", misfit.why)
    return f"{why} {labelled('The cost', misfit.cost)}".strip()
