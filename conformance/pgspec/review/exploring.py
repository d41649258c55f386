"""Random histories on the patched server, aimed at the lines that the patches change."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from msgspec import structs

from pgspec import csource
from pgspec.build.blocks import Blocks
from pgspec.build.full import Install
from pgspec.errors import NoVerdict
from pgspec.explore.drawing import TOOLS
from pgspec.explore.followup import Base, FollowUp
from pgspec.explore.history import History
from pgspec.explore.leads import Leads
from pgspec.explore.search import HISTORIES_FOR_EACH_CORE, Search
from pgspec.explore.subject import Subject, has_places
from pgspec.explore.target import Edited, Target
from pgspec.explore.trial import PATIENCE_SECONDS
from pgspec.review import blame, prose
from pgspec.review.align import Alignment
from pgspec.review.builds import Builds
from pgspec.review.changes import Change
from pgspec.review.judge import Judge
from pgspec.review.options import Options
from pgspec.review.rules import matches
from pgspec.source.overlay import Tree
from pgspec.trace.validate import Validator
from pgspec.verdicts import Recording
from pgspec.verdicts.explored import Exploration, Lead
from pgspec.verdicts.review import Finding, Run
from pgspec.words import counted

# In a run or a finding, this stands where a spec's name would.
GROUP = "explore"
# The name of a history that has failed is this and a number.
HISTORY = "history-"

# How long after the budget a history may still be played, or a failure be weighed, in times its
# patience. A hang must have the time to show, and to repeat.
_GRACE = 5
_SHRINKING_SHARE = 0.4
# The steps of a history are shorter than those of a scenario.
_PATIENCE_SHARE = 1 / 3
# On failures of the base. The history of each is saved all the same, as a lead on a bug there.
_MOST_NOTES = 5
_EXPLORED = (
    *("src/backend/*", "src/include/*", "src/common/*", "src/port/*"),
    *(f"src/bin/{tool}/*" for tool in TOOLS),
)


@dataclass
class Explorer:
    """Ends at the first failure that is the patches', unless the review is to keep going."""

    built: Builds
    changes: Sequence[Change]
    options: Options
    validator: Validator
    judge: Judge
    blind: Collection[str]
    findings: list[Finding] = field(default_factory=list)
    results: list[Exploration] = field(default_factory=list)
    # By a finding's scenario, how to tell whether another build has its fault.
    repetitions: dict[str, Callable[[Install], blame.Fate]] = field(default_factory=dict)
    _leads: int = 0

    def run(self, imposed: Mapping[str, str], on_base: Mapping[str, str], budget: float) -> None:
        options, built = self.options, self.built
        width = options.jobs * HISTORIES_FOR_EACH_CORE
        patience = max(PATIENCE_SECONDS, _PATIENCE_SHARE * options.patience)
        subject = Subject(built.patched, self.validator, imposed, self.blind, patience)
        files = [change.file for change in self.changes]
        unpatched = replace(subject, install=built.base, imposed=on_base)
        base = Base(unpatched, cache(built.measured_base), files)
        work = FollowUp(subject, options.out / "reproducer", width, built.prepared.after, base)
        tools = [tool for tool in TOOLS if any(f.startswith(f"src/bin/{tool}/") for f in files)]
        search = Search(subject, Target(subject.blocks, self._edited(), tools), options.seed)
        found = self._searched(search, work, budget).found()
        leads = [self._considered(work, lead, history) for lead, history in found]
        open_leads = [lead for lead in leads if lead.exit_code == NoVerdict.exit_code]
        is_excused = len(open_leads) == 1 and open_leads[0].is_lone_hang
        (self.judge.notes if is_excused else self.judge.gaps).extend(map(_told, open_leads))
        self.judge.gaps += filter(None, [search.tally.shortfall])
        self.results.append(structs.replace(search.result(), leads=leads))

    def _searched(self, search: Search, work: FollowUp, budget: float) -> Leads:
        """All ends a grace after the budget."""
        leads = Leads()
        called_off = search.subject.called_off
        timer = threading.Timer(budget + _GRACE * search.subject.patience, called_off.set)
        timer.start()
        try:
            with closing(search.run(budget, work.width, partial(leads.weigh, work))) as results:
                for tried, lead in results:
                    if not lead:
                        continue
                    leads.add(lead, tried.history, search.tally.seconds)
                    if lead.exit_code == 1 and not self.options.keep_going:
                        called_off.set()
                        break
        finally:
            timer.cancel()
            called_off.clear()
        return leads

    def _considered(self, work: FollowUp, lead: Lead, history: History) -> Lead:
        self._leads += 1
        work = replace(work, out=work.out / f"{HISTORY}{self._leads}")
        seconds = _SHRINKING_SHARE * self.options.shrink if lead.exit_code == 1 else 0
        lead, short = work.written_up(lead, history, seconds)
        if lead.exit_code == 0 and (lead.finding or self._leads <= _MOST_NOTES):
            self.judge.notes.append(_told(lead))
        if lead.exit_code == 1:
            self.findings.append(finding := _finding(lead, work.subject.imposed))
            if not has_places(short):  # which only a measured build can stop at
                fate = partial(_fate, work.subject, short, lead.signature)
                self.repetitions[finding.run.scenario] = fate
        return lead

    def _edited(self) -> list[Edited]:
        """The changed functions, as the source that was built counts their lines."""
        after, built = self.built.prepared.after, self.built.prepared.as_numbered
        kept = cache(lambda file: Alignment(after.lines(file), built.lines(file)).kept)
        known, found = Blocks.of(self.built.patched.bindir).executable, []
        for change in self.changes:
            if change.new and change.new.is_function and change.lines and change.file in known:
                moved, whole = kept(change.file), change.new.lines
                first, last, *lines = (
                    moved.get(n, n) + 1 for n in (whole[0], whole[-1], *change.lines)
                )
                found.append(Edited(change.file, range(first, last + 1), lines))
        return found


def can_run(change: Change) -> bool:
    """Whether a history can run this code: it is C, of the server or of a tool for its files."""
    return csource.is_c(change.file) and matches(change.file, _EXPLORED)


def is_wanted(changes: Sequence[Change], before: Tree, after: Tree) -> bool:
    """Whether any file of the server or of those tools changes in more than its prose."""
    names = {change.file for change in changes if matches(change.file, _EXPLORED)}
    return any(not prose.is_reworded(name, before, after) for name in names)


def _told(lead: Lead) -> str:
    failed = counted(lead.histories, "random histor{y}")
    how = "; ".join([lead.signature, *lead.also])
    return f"{failed} failed ({how}). {lead.weighing} See {lead.history}"


def _fate(subject: Subject, history: History, signature: str, install: Install) -> blame.Fate:
    tried = replace(subject, install=install).play(history)
    if tried.failure(signature):
        return "stays"
    return "unclear" if tried.played.failures or tried.played.inconclusive else "gone"


def _finding(lead: Lead, imposed: Mapping[str, str]) -> Finding:
    verdict = lead.validation
    rejection = verdict.rejection if verdict else None
    spec = (verdict.spec if verdict else None) or GROUP
    name = Path(lead.history).parent.name
    recording = Recording(
        spec=spec,
        scenario=name,
        build="reviewed",
        verdict="recorded" if rejection else "misbehaved",
        exit_code=0 if rejection else 1,
        problem="" if rejection else lead.message,
        trace=verdict.trace if verdict else None,
    )
    run = Run(
        spec=spec,
        scenario=name,
        summary=f"A random history, which is in {lead.history}.",
        generated=True,
        outcome="failed",
        recording=recording,
        validation=verdict,
        settings=dict(imposed),
    )
    passed = structs.replace(recording, build="base", verdict="recorded", exit_code=0, problem="")
    return Finding(
        kind=rejection.kind if rejection else "misbehaved",
        spec=spec,
        name=lead.name,
        run=run,
        on_base=structs.replace(run, outcome="passed", recording=passed, validation=None),
        reproducer=lead.reproducer,
    )
