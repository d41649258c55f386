"""Takes the one series that is certain and whole, or the one that the user has picked."""

from collections.abc import Iterator, Sequence

from pgspec.errors import BadInput
from pgspec.review.pieces import Piece, listed, missing, names
from pgspec.review.postings import Choices

_MOST_SHOWN = 20


def pick(choices: Choices, wanted: str | None) -> list[Piece]:
    """`wanted` is a choice's number, or the version or Message-ID that only one choice has."""
    likely = sorted(_distinct(choices.likely), key=lambda series: bool(missing(series)))
    if wanted is None and len(likely) == 1 and not any(_faults(likely[0])):
        return likely[0]
    readable = ([piece for piece in series if not piece.problem] for series in likely)
    offered = [
        series
        for series in _distinct([*likely, *readable, *choices.others])
        if series and not any(piece.problem for piece in series)
    ]
    if wanted is not None and (found := _named(offered, wanted.strip())):
        return found
    if wanted is not None and offered:
        problem = f"--pick {wanted} is not one of the choices"
    elif len(likely) == 1 or not offered:
        problem = "; ".join(_faults(likely[0]))
    else:
        unreadable = [f"{p.where} {p.problem}" for series in likely for p in series if p.problem]
        reasons = "".join(f"\n  {why}" for why in dict.fromkeys([*choices.doubts, *unreadable]))
        problem = f"it is not certain which patches to review:{reasons}"
    raise BadInput(problem + _menu(offered))


def _faults(series: Sequence[Piece]) -> Iterator[str]:
    yield from (f"{piece.where} {piece.problem}" for piece in series if piece.problem)
    if holes := missing(series):
        yield f"the series lacks part {listed(holes)}, and has only {names(series)}"


def _distinct(many: Sequence[list[Piece]]) -> list[list[Piece]]:
    found: dict[tuple[tuple[str, str], ...], list[Piece]] = {}
    for series in many:
        found.setdefault(tuple((piece.name, piece.text) for piece in series), series)
    return list(found.values())


def _named(offered: list[list[Piece]], wanted: str) -> list[Piece] | None:
    numbered = {str(number): series for number, series in enumerate(offered, start=1)}
    found = [series for series in offered if all(wanted in _keys(piece) for piece in series)]
    return numbered.get(wanted) or (found[0] if len(found) == 1 else None)


def _keys(piece: Piece) -> set[str]:
    identity = piece.mail.message_id if piece.mail else ""
    version = "v" + ".".join(map(str, piece.label.version))
    return {version, identity, identity.strip("<>")} - {"", "v"}


def _menu(offered: list[list[Piece]]) -> str:
    if not offered:
        return ""
    shown = enumerate(offered[:_MOST_SHOWN], start=1)
    rows = "".join(f"\n  --pick {number}  {_described(series)}" for number, series in shown)
    more = len(offered) - _MOST_SHOWN
    return f"\nThe choices are:{rows}" + (f"\n  and {more} older ones" if more > 0 else "")


def _described(series: Sequence[Piece]) -> str:
    # Namesakes in different folders differ only in where they are.
    text = listed(
        "/".join(filter(None, (*p.within, p.subject if p.inline else p.numbered_name)))
        for p in series
    )
    mails = {piece.mail.sender: piece.mail.date for piece in series if piece.mail}
    if sent := "; ".join(filter(None, (", ".join(filter(None, m)) for m in mails.items()))):
        text += f" ({sent})"
    return text + (f", without part {listed(holes)}" if (holes := missing(series)) else "")
