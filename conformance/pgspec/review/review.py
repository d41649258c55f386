"""A review from end to end."""

import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from pgspec import progress
from pgspec.errors import BadInput, NoVerdict
from pgspec.review import (
    builds,
    conclusion,
    exploring,
    folder,
    own_tests,
    plan,
    prose,
    rules,
    settings,
    unchecked,
)
from pgspec.review.changes import Change
from pgspec.review.followup import FollowUp
from pgspec.review.judge import Judge
from pgspec.review.options import Options
from pgspec.review.plan import Plan
from pgspec.review.session import Session
from pgspec.review.submission import Submission
from pgspec.trace import stepper
from pgspec.trace.validate import Validator
from pgspec.verdicts.review import Review


def dry_run(submission: Submission, options: Options) -> Review:
    """What a review would do. Nothing is built or written."""
    try:
        result = plan.make(submission, options).review
    except plan.Refused as refusal:
        return refusal.review
    if obstacles := plan.obstacles(result):
        problem = "\n".join(obstacles)
        return structs.replace(
            result, verdict="refused", exit_code=BadInput.exit_code, problem=problem
        )
    return result


def review(submission: Submission, options: Options) -> Review:
    """Review the patches. Traces and the reproducer are written under `options.out`."""
    started = time.monotonic()
    with progress.task("Applying the patches", announce=False):
        planned = plan.make(submission, options)
    result, touched = planned.review, planned.touched
    folder.create(options.out)
    obstacles = plan.obstacles(result) if touched else plan.blinds(result.misfits, "")
    names = [*(change.file for change in planned.changed), *(b.file for b in planned.binary)]
    if not touched and all(map(prose.is_prose, names)):
        unfit = (name for step in planned.prepared.fitted.steps for name in step.incomplete)
        gaps = [f"the change to {name} does not fit" for name in unfit if not prose.is_prose(name)]
        result = structs.replace(result, verdict="unchecked")
        return conclusion.unchecked(result, gaps, options.allow_unchecked)
    if obstacles:
        return conclusion.without_verdict(result, obstacles)

    gaps = []
    if touched and options.budget and not stepper.can_be_built():
        if not options.written:
            raise NoVerdict("generated scenarios need javac; install a JDK")
        gaps.append("there is no javac, so no scenario was generated; install a JDK")
        options = replace(options, budget=0)

    after = planned.prepared.after
    if not exploring.is_wanted(planned.changed, planned.prepared.before, after):
        options = replace(options, exploring=0)
    known = rules.of_specs()
    patterns = [pattern for name in touched or known for pattern in known[name].files]
    is_run = bool(touched or options.exploring)
    measured = unchecked.files_to_measure(planned.changed, after, patterns) if is_run else []
    with builds.built(planned.prepared, measured) as built, Validator() as validator:
        result = _tried(planned, submission, built, options, validator, gaps)
    seconds = round(time.monotonic() - started, 1)
    return structs.replace(result, bounds=structs.replace(result.bounds, seconds=seconds))


def _tried(
    planned: Plan,
    submission: Submission,
    built: builds.Builds,
    options: Options,
    validator: Validator,
    known_gaps: Sequence[str],
) -> Review:
    prepared, result, started = built.prepared, planned.review, time.monotonic()
    misfits = plan.misfits(prepared.unpatched.survey, prepared.patched.survey)
    known = list(rules.of_specs())
    blind = [spec for spec in known if plan.blinds(misfits, spec)]
    specs = [spec for spec in planned.touched if spec not in blind]
    judge = Judge(
        trusts_base=not options.postgres.folder,
        has_lost_probes=any(not misfit.in_base for misfit in misfits),
    )
    rounds = settings.rounds(
        built.base.bindir, built.patched.bindir, options.settings, options.patience
    )
    is_run = bool(specs or options.exploring)
    judge.gaps += [*known_gaps, *(rounds.gaps if is_run else ())]
    session = Session(built, options, validator, judge, blind)
    for imposed in rounds.each if specs else ():
        label = "reviewed" if imposed == options.settings else "switched-on"
        session.run(
            specs, imposed, rounds.on_base(imposed), label, options.budget / len(rounds.each)
        )
    tests = own_tests.OwnTests(
        prepared,
        built,
        options,
        validator,
        judge,
        [spec for spec in [*specs, *known] if spec not in blind],
        rounds.on_base(options.settings),
    )
    scenario_runs = list(judge.runs)
    if options.written:
        tests.run()
    explorer = exploring.Explorer(built, planned.changed, options, validator, judge, blind)
    seconds = max(options.exploring, options.exploring_until - (time.monotonic() - started))
    if options.exploring and not (specs or judge.has_blamed):
        built.forget_reached()  # what the patches' own tests have run, no oracle has judged
    for imposed in rounds.each if options.exploring else ():
        if options.keep_going or not (judge.has_blamed or explorer.findings):
            explorer.run(imposed, rounds.on_base(imposed), seconds / len(rounds.each))
    if session.is_stopped or (explorer.findings and not options.keep_going):
        judge.notes.append("Stopped at the first finding; --keep-going runs the rest.")

    modelled = [change for spec in specs for change, _ in planned.touched[spec]]
    numbered = prepared.as_numbered
    untried = [change for change in planned.changed if change.file not in tests.tried]

    def count(covered: Sequence[Change]) -> unchecked.Tally:
        return unchecked.tally(untried, covered, prepared.after, numbered, built.reached())

    explored = filter(exploring.can_run, untried) if explorer.results else ()
    tally, modelled_lines = count([*modelled, *explored]), count(modelled).reached
    is_tried = bool(planned.touched or explorer.results)
    findings = FollowUp(
        patches=submission.patches,
        prepared=prepared,
        built=built,
        scenarios=session.scenarios,
        validator=validator,
        out=options.out,
        shrink=options.shrink,
        seed=options.seed,
        histories=explorer.repetitions,
    ).findings([*explorer.findings, *judge.findings])
    result = structs.replace(
        result,
        verdict="ok" if is_tried else "unchecked",
        findings=findings,
        unchecked=tally.unchecked + planned.binary if is_tried else result.unchecked,
        misfits=misfits,
        runs=[*judge.runs, *(finding.run for finding in explorer.findings)],
        tests=tests.results,
        counts=session.counts,
        explorations=explorer.results,
        bounds=structs.replace(
            result.bounds,
            budget_seconds=options.budget,
            written_scenarios=sum(not r.generated for r in scenario_runs if r.outcome != "skipped"),
            generated_scenarios=sum(r.generated for r in scenario_runs if r.outcome != "skipped"),
            events=sum(run.validation.events for run in judge.runs if run.validation),
            changed_lines=tally.changed * is_tried,
            reached_lines=tally.reached,
        ),
        notes=[*result.notes, *(rounds.notes if is_run else ["The patches build."]), *judge.notes],
    )
    if judge.has_blamed or explorer.findings:
        return structs.replace(result, verdict="violation", exit_code=1)
    problems = [why for spec in planned.touched for why in plan.blinds(misfits, spec)]
    if problems := [*problems, *judge.problems, *conclusion.idle_specs(specs, scenario_runs)]:
        return conclusion.without_verdict(result, problems)

    names = [change.file for change in untried]
    code = [name for name in names if not prose.is_reworded(name, prepared.before, prepared.after)]
    if not code and all(prose.is_prose(binary.file) for binary in planned.binary):
        return conclusion.unchecked(result, judge.gaps, options.allow_unchecked)
    gaps = [*judge.gaps, *conclusion.gaps(result, specs, scenario_runs, modelled_lines)]
    for run in judge.masked if not gaps else ():
        built.forget_reached()
        if not session.replay(run) or count(modelled).reached:
            gaps.append(
                f"{run.spec}/{run.scenario} runs the changed code, but a fault that the base has "
                "too hides the rest of its trace"
            )
    return conclusion.unchecked(result, gaps, options.allow_unchecked)
