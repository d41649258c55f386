"""The failures of one search, grouped by their kind and by whose fault they are."""

from msgspec import Struct, field, structs

from pgspec.errors import NoVerdict
from pgspec.explore import saved
from pgspec.explore.followup import FollowUp
from pgspec.explore.history import History
from pgspec.explore.subject import Tried
from pgspec.explore.trial import Failure
from pgspec.verdicts.explored import Lead


class _Group(Struct):
    lead: Lead
    history: str


class Leads(Struct):
    """Each failing history is weighed by itself, since two faults can look alike.

    `of_base` has the signatures that the base has shown. `waiting` has, by its text, each history
    that has failed and is in no group yet.
    """

    groups: dict[str, _Group] = field(default_factory=dict)
    of_base: set[str] = field(default_factory=set)
    waiting: dict[str, tuple[str, str, str, str]] = field(default_factory=dict)

    def weigh(self, followup: FollowUp, tried: Tried) -> Lead | None:
        """Threads may call this. A kind that is sure, and that repeats, is not weighed again."""
        if not (failure := tried.chief):
            return None
        facts = failure.name, failure.node, failure.message, failure.signature
        self.waiting[saved.text(tried.history)] = facts
        sure = self.groups.get(_key(failure.signature, 1))
        return sure.lead if sure and sure.lead.repeats else followup.weighed(tried.history, failure)

    def weigh_the_waiting(self, followup: FollowUp, seconds: float) -> None:
        """Finish what an interrupted search has left."""
        for text, facts in list(self.waiting.items()):
            history = saved.parsed(text)
            self.add(followup.weighed(history, Failure(*facts)), history, seconds)

    def add(self, lead: Lead, history: History, seconds: float) -> bool:
        """Whether it begins a group. The first history that repeats stands for its group."""
        key, text = _key(lead.signature, lead.exit_code, lead.called_off), saved.text(history)
        self.of_base.update(lead.of_base)
        if old := self.groups.get(key):
            kept = _Group(lead, text) if lead.repeats and not old.lead.repeats else old
            histories, seconds = old.lead.histories + 1, old.lead.seconds
        else:
            kept, histories = _Group(lead, text), 1
        counted = structs.replace(kept.lead, histories=histories, seconds=round(seconds, 1))
        self.groups[key] = _Group(counted, kept.history)
        self.waiting.pop(text, None)
        return not old

    def found(self) -> list[tuple[Lead, History]]:
        """What is too rare to weigh counts with its kind, if the base has shown that elsewhere."""
        groups = dict(self.groups)
        for signature in sorted(self.of_base):
            if rare := groups.pop(_key(signature, NoVerdict.exit_code), None):
                none = structs.replace(rare.lead, exit_code=0, of_base=[signature], histories=0)
                kind = groups.get(_key(signature, 0), _Group(none, rare.history))
                histories = kind.lead.histories + rare.lead.histories
                lead = structs.replace(kind.lead, histories=histories, on_base="fails")
                groups[_key(signature, 0)] = _Group(lead, kind.history)
        return [(group.lead, saved.parsed(group.history)) for group in groups.values()]


def _key(signature: str, exit_code: int, called_off: bool = False) -> str:
    return f"{exit_code} {called_off} {signature}"
