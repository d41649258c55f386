"""The counts of a search, and whether they are enough for a pass."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from pgspec.explore.trial import Played
from pgspec.words import counted, series

# A sound trace may lack a verdict by chance, but not so many of one spec in a row.
_ENOUGH_TRACES = 10


class Tally(Struct):
    """All that a search has done so far. Most fields are those of `Exploration`.

    So many histories have failed `on_base` too. `traces` counts by spec those with no verdict, and
    the `judged` specs have given one.
    """

    drawn: int = 0
    seconds: float = 0.0
    histories: int = 0
    inconclusive: int = 0
    on_base: int = 0
    histories_there: int = 0
    events: int = 0
    struck: dict[str, int] = field(default_factory=dict)
    struck_there: dict[str, int] = field(default_factory=dict)
    unjudged: dict[str, int] = field(default_factory=dict)
    traces: dict[str, int] = field(default_factory=dict)
    judged: set[str] = field(default_factory=set)
    replayed: set[str] = field(default_factory=set)
    problem: str = ""

    def add(self, played: Played, *, is_there: bool = False, on_base: str = "") -> None:
        """`on_base` is the signature of its failure, if the base fails it too."""
        self.histories += 1
        self.histories_there += is_there
        self.inconclusive += bool(played.inconclusive)
        self.on_base += bool(on_base and not played.inconclusive)
        self.problem = self.problem or played.inconclusive or on_base
        self.events += sum(trace.events for trace in played.traces)
        self.replayed |= played.replayed
        self.struck = _more(self.struck, played.struck)
        self.struck_there = _more(self.struck_there, played.struck if is_there else ())
        reasons = (f"for {spec}, {why}" for spec, why in played.unjudged.items())
        self.unjudged = _more(self.unjudged, reasons)
        self.traces = _more(self.traces, played.unjudged)
        self.judged |= {trace.spec or "" for trace in played.traces} - set(played.unjudged)

    @property
    def shortfall(self) -> str:
        """Why the search says too little for a pass, if it does."""
        lost = self.inconclusive + self.on_base
        if 2 * lost >= self.histories:
            how = "could not be played to their end" + ", or fail on the base" * bool(self.on_base)
            return f"{lost} of {counted(self.histories, 'histor{y}')} {how}: {self.problem}"
        tried = {spec for spec, count in self.traces.items() if count >= _ENOUGH_TRACES}
        if silent := sorted(tried - self.judged):
            return f"no history's trace got a verdict from {series(silent)}"
        return ""


def _more(counts: dict[str, int], names: Iterable[str]) -> dict[str, int]:
    return dict((Counter(counts) + Counter(set(names))).most_common())
