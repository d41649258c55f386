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
    """It is `unprovoked` if one of its histories failed although no call was made to."""

    lead: Lead
    history: str
    unprovoked: bool


class _Failed(Struct):
    """What weighing needs of a history's failures."""

    name: str
    message: str
    signature: str
    also: list[str]
    call_failed: bool

    def weighed(self, followup: FollowUp, history: History) -> Lead:
        chief = Failure(self.name, "", self.message, self.signature)
        return followup.weighed(history, chief, self.also)


class Leads(Struct):
    """Each failing history is weighed by itself, since two faults can look alike.

    `of_base` has the signatures that the base has shown, and `unprovoked` those that it has shown
    with no failed call. `waiting` has, by its text, each history that has failed and is in no group
    yet.
    """

    groups: dict[str, _Group] = field(default_factory=dict)
    of_base: set[str] = field(default_factory=set)
    unprovoked: set[str] = field(default_factory=set)
    waiting: dict[str, _Failed] = field(default_factory=dict)

    def weigh(self, followup: FollowUp, tried: Tried) -> Lead | None:
        """Threads may call this. A kind that is sure, and that repeats, is not weighed again."""
        if not (failure := tried.chief):
            return None
        also = [each.signature for each in tried.played.failures if each is not failure]
        failed = _Failed(
            failure.name, failure.message, failure.signature, also, tried.played.call_failed
        )
        self.waiting[saved.text(tried.history)] = failed
        sure = self.groups.get(_key(failure.signature, 1))
        return sure.lead if sure and sure.lead.repeats else failed.weighed(followup, tried.history)

    def weigh_the_waiting(self, followup: FollowUp, seconds: float) -> None:
        """Finish what an interrupted search has left."""
        for text, failed in list(self.waiting.items()):
            history = saved.parsed(text)
            self.add(failed.weighed(followup, history), history, seconds)

    def add(self, lead: Lead, history: History, seconds: float) -> bool:
        """Whether it begins a group. The first history that repeats stands for its group."""
        key, text = _key(lead.signature, lead.exit_code, lead.called_off), saved.text(history)
        unprovoked = not ((failed := self.waiting.pop(text, None)) and failed.call_failed)
        self.of_base.update(lead.of_base)
        self.unprovoked.update(lead.of_base if unprovoked else ())
        new, also = _Group(lead, text, unprovoked), set(lead.also)
        if old := self.groups.get(key):
            kept = new if lead.repeats and not old.lead.repeats else old
            histories, seconds = old.lead.histories + 1, old.lead.seconds
            also.update(old.lead.also)
            unprovoked |= old.unprovoked
        else:
            kept, histories = new, 1
        counted = structs.replace(
            kept.lead, histories=histories, seconds=round(seconds, 1), also=sorted(also)
        )
        self.groups[key] = _Group(counted, kept.history, unprovoked)
        return not old

    def found(self) -> list[tuple[Lead, History]]:
        """What is too rare to weigh is excused if the base has shown all of it elsewhere.

        It then counts with a group of its kind that the base fails, if there is one.
        """
        groups = dict(self.groups)
        for signature in sorted(self.of_base):
            rare_key, key = _key(signature, NoVerdict.exit_code), _key(signature, 0)
            if (rare := groups.get(rare_key)) and self._excuses(rare):
                kind = groups.get(key)
                histories = groups.pop(rare_key).lead.histories + (
                    kind.lead.histories if kind else 0
                )
                kept = kind or rare
                lead = structs.replace(kept.lead, exit_code=0, histories=histories)
                groups[key] = structs.replace(kept, lead=lead)
        return [(group.lead, saved.parsed(group.history)) for group in groups.values()]

    def _excuses(self, rare: _Group) -> bool:
        """A wrong answer has only its oracle's name, which does not tell a race from an error."""
        lead = rare.lead
        is_race = rare.unprovoked and lead.signature == lead.name
        shown = self.unprovoked if is_race else self.of_base
        return lead.signature in shown and self.of_base.issuperset(lead.also)


def _key(signature: str, exit_code: int, called_off: bool = False) -> str:
    return f"{exit_code} {called_off} {signature}"
