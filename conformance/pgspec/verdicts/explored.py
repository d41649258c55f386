"""What a search through random histories reports. See docs/exploring.md."""

import re
from typing import Literal

from msgspec import Struct

from pgspec.verdicts import TraceVerdict
from pgspec.verdicts.generated import Reproducer
from pgspec.words import counted, series


class Lead(Struct, frozen=True, kw_only=True):
    """One kind of failure, which so many `histories` showed, the first after so many `seconds`.

    `name` is that of an oracle or of a spec's rule. `history` is a file for --replay, with the
    shortest history that was found. It needs the imposed `settings` and the options that chose the
    `build`, and failed again in so many `repeats` of its `tries`. `also` has the other signatures
    with which it failed, and `of_base` those of the base. If it was `called_off`, time ran out
    before it had been weighed. One that is too rare to weigh has a `finding` if it failed that
    one's assertion, and the base its test. The base may fail only with a `trap_on_base`, which
    counts other calls than the history's own.
    """

    name: str
    signature: str
    message: str
    exit_code: int
    histories: int = 1
    seconds: float = 0.0
    history: str = ""
    repeats: int = 0
    tries: int = 0
    on_base: Literal["fails", "passes", "not-run"] = "not-run"
    also: list[str] = []
    of_base: list[str] = []
    called_off: bool = False
    finding: str = ""
    trap_on_base: str = ""
    settings: dict[str, str] = {}
    build: dict[str, str] = {}
    validation: TraceVerdict | None = None
    reproducer: Reproducer | None = None

    @property
    def is_lone(self) -> bool:
        """Whether one history failed in one way, and then passed all of its tries."""
        return not (self.histories > 1 or self.repeats or self.also or self.called_off)

    @property
    def is_lone_hang(self) -> bool:
        """A loaded machine can make a server seem to hang once, and can do nothing else."""
        return self.is_lone and bool(re.search(r": hung( in \S+)?$", self.signature))

    @property
    def weighing(self) -> str:
        """In a sentence, what is known of whose fault it is."""
        again = f"It failed again in {self.repeats} of {counted(self.tries, 'tr{y}')}"
        if self.called_off:
            return "Time ran out before that had been weighed."
        if self.finding:
            return f"{again}. The base fails that assertion in the test of findings/{self.finding}."
        if self.trap_on_base:
            return f"The base passes it, but fails alike with this trap: {self.trap_on_base}."
        if self.on_base == "fails" and self.exit_code:
            return "The base fails only a shorter form of it."
        if self.on_base == "fails":
            otherwise = "" if self.signature in self.of_base else f", with {series(self.of_base)}"
            return f"The base fails too{otherwise}."
        if self.exit_code == 0:
            return "The base fails another history in the same way."
        if self.exit_code == 1:
            return again + (", and the base never did." if self.on_base == "passes" else ".")
        return f"{again}, which leaves open whose fault it is."

    def options(self, *, for_others: bool = False) -> list[str]:
        """Those that a replay needs. What is `for_others` names no folder of this machine."""
        folders = self.build.keys() & {"source", "bindir"}
        hidden = dict.fromkeys(folders if for_others else (), "DIR")
        chosen = [f"--{name}={value}" for name, value in (self.build | hidden).items()]
        return [*chosen, *(f"--set={name}={value}" for name, value in self.settings.items())]


class Exploration(Struct, frozen=True, kw_only=True):
    """One search. Some `histories` are `inconclusive`, as they could not be played to their end.

    Of the `lines` of code, changed ones if it `is_aimed`, it `reached` some. `struck` counts the
    histories in which each fault took effect, and `struck_there` those of them that also reached
    such a line. `unjudged` counts the traces that gave no verdict, by spec and reason. `replayed`
    has the types of WAL record, if they were asked for.
    """

    seed: int
    exit_code: int = 0
    problem: str = ""
    seconds: float = 0.0
    histories: int = 0
    inconclusive: int = 0
    is_aimed: bool = False
    lines: int = 0
    reached: int = 0
    histories_there: int = 0
    struck: dict[str, int] = {}
    struck_there: dict[str, int] = {}
    events: int = 0
    unjudged: dict[str, int] = {}
    replayed: list[str] = []
    leads: list[Lead] = []
