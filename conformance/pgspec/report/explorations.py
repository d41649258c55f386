"""Puts a search through random histories into words, for a terminal and for a report."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pgspec.explore.history import Kind, Value
from pgspec.explore.workload import records
from pgspec.report import reproducers
from pgspec.report import text as terminal
from pgspec.report.cases import Cases, error
from pgspec.report.digest import Attachment, Block, Case, Command, Output, status_of
from pgspec.verdicts.explored import Exploration, Lead
from pgspec.words import clipped, counted, labelled, paragraph, printable_lines, series

_GROUP = "Exploring"
_MOST_VALUES = 8
_STATUS = {0: "note", 1: "FAIL", 3: "ERROR"}


def summary(result: Exploration) -> Iterator[str]:
    """Sentences on what was played, what it reached, and under which faults."""
    played = counted(result.histories, "random histor{y}")
    told = f"{played} ran in {result.seconds:.0f} s, with seed {result.seed}"
    yield told + (
        f"; {result.inconclusive:,} could not run to the end." if result.inconclusive else "."
    )
    if result.lines:
        lines = "changed lines" if result.is_aimed else "measured lines"
        yield (
            f"{result.histories_there:,} of them reached the {lines}: "
            f"{result.reached:,} of {result.lines:,} ({result.reached * 100 // result.lines}%)."
        )
    struck = result.struck_there if result.lines else result.struck
    yield labelled("Faults that struck in those", _counts(struck) or "none")
    if result.unjudged:
        yield labelled("Traces with no verdict", _counts(result.unjudged))


def text(result: Exploration) -> str:
    """Each lead, then the summary, and last the verdict."""
    lines = [line for lead in result.leads for line in _lead_lines(lead)]
    lines += [paragraph(sentence, "note  ") for sentence in summary(result)]
    if result.replayed:
        missing = sorted(records.TYPES.difference(result.replayed, records.NEVER))
        told = f"{len(result.replayed)} types of WAL record were replayed"
        lines.append(paragraph(f"{told}; not {', '.join(missing)}" if missing else told, "note  "))
    if sure := sum(lead.exit_code == 1 for lead in result.leads):
        lines.append(f"FAIL  {counted(sure, 'kind{s} of failure')}")
    elif result.exit_code:
        why = result.problem or "a failure repeats too seldom to tell whose fault it is"
        lines.append(paragraph(f"No verdict: {why}", "ERROR "))
    elif result.leads:
        kinds = counted(len(result.leads), "kind{s} of failure")
        lines.append(f"ok    Only {kinds} that the base has too")
    else:
        lines.append("ok    No history failed")
    return "\n".join(lines)


def cases(result: Exploration, worded: Cases) -> Iterator[Case]:
    """One for each lead that is not the base's, or one for a search that has none."""
    own = [lead for lead in result.leads if lead.exit_code]
    yield from (_case(lead, worded) for lead in own)
    if result.problem:
        yield error(result.problem)
    elif not own:
        yield passed(result)


def passed(result: Exploration) -> Case:
    """A search that holds nothing against a build."""
    of_base = dict.fromkeys(signature for lead in result.leads for signature in lead.of_base)
    fault = "no fault that the base lacks" if of_base else "no fault"
    return Case(
        group=_GROUP,
        name=f"seed {result.seed}",
        status="passed",
        headline=f"random histories show {fault}",
        counted_as="round{s} of random histories",
        finding=[
            f"Random histories show {fault}.",
            *(labelled("The base too", s) for s in of_base),
        ],
        bounds=[*summary(result)],
    )


def moves(kinds: Iterable[Kind]) -> str:
    """Each kind of move, with the values of its arguments."""
    lines = []
    for kind in kinds:
        lines.append(paragraph(kind.summary, f"{kind.name:22} "))
        lines += [paragraph(_values(of), f"    {name}= ") for name, of in kind.arguments.items()]
    return "\n".join(lines)


def _values(possible: Sequence[Value]) -> str:
    if isinstance(possible, range) and len(possible) > _MOST_VALUES:
        return f"{possible[0]} to {possible[-1]}"
    return " ".join(dict.fromkeys(map(str, possible))).strip() or "a path in the source"


def _counts(counts: Mapping[str, int]) -> str:
    return series(f"{name} ({number:,})" for name, number in counts.items())


def _seen(lead: Lead) -> str:
    first = f"It showed in {counted(lead.histories, 'histor{y}')}, first after {lead.seconds:.0f} s"
    return f"{first}. {lead.weighing}"


def _lead_lines(lead: Lead) -> Iterator[str]:
    yield paragraph(lead.signature, f"{_STATUS[lead.exit_code]:5} ")
    if lead.validation:
        yield terminal.trace_report(lead.validation)
    else:
        yield from (f"      {line}" for line in printable_lines(lead.message).splitlines()[:14])
    yield paragraph(_seen(lead), " " * 6)
    yield from (paragraph(signature, "      Also: ") for signature in lead.also)
    if found := lead.reproducer:
        yield from (paragraph(step, f"{n:8}. ") for n, step in enumerate(found.steps, start=1))
        yield from [f"      TAP test: {found.test}"] if found.test else []
        yield from [paragraph(found.note, " " * 6)] if found.note else []
    command = shlex.join(["pgspec", "explore", *lead.options(), "--replay", lead.history])
    yield f"      To play it again: {command}\n"


def _case(lead: Lead, worded: Cases) -> Case:
    found = lead.reproducer
    blocks: list[Block] = [*reproducers.blocks(found, "this server")] if found else []
    if not (found and found.test):
        history = Attachment(Path(lead.history), "the history")
        blocks += [
            "To play it again:",
            Command(["pgspec", "explore", *lead.options(for_others=True), "--replay", history]),
        ]
    traced = worded.trace(lead.validation) if lead.validation else None
    return Case(
        group=_GROUP,
        name=lead.signature,
        status=status_of(lead.exit_code),
        headline=f"a random history fails: {clipped(lead.signature, 100)}",
        counted_as="kind{s} of failure",
        finding=[*(traced.finding if traced else [f"A history breaks {lead.name}."]), _seen(lead)],
        explanation=traced.explanation if traced else [Output(lead.message)],
        evidence=lead.validation,
        reproducer=blocks,
        base=[f"{worded.postgres}."],
    )
