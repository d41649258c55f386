"""Finds the series that a thread, a folder or several files may mean."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, product

from pgspec.errors import BadInput
from pgspec.review import labels, postings
from pgspec.review.pieces import Mail, Piece, in_order, missing, names
from pgspec.review.postings import Choices, Posting, Standing

MOST_PATCHES = 200

_MOST_OPEN = 8
_MOST_COMBINED = 30
_HIDDEN = re.compile(r"(^|[-_./])no[-_]?cfbot|\.(diffs|rej|orig|bak)$", re.IGNORECASE)


def of_inputs(inputs: Sequence[Sequence[Piece]]) -> Choices:
    """The choices in all of the user's arguments together."""
    sources = []
    for pieces in inputs:
        mailed, filed = [p for p in pieces if p.mail], [p for p in pieces if not p.mail]
        sources += [_of_thread(mailed)] if mailed else []
        sources += [_of_bundle(filed).choices] if filed else []
    if len(sources) == 1:
        return sources[0]
    result = Choices([], [], [doubt for source in sources for doubt in source.doubts])
    for parts in islice(product(*(source.likely for source in sources)), _MOST_COMBINED):
        _add(result, _of_named([piece for part in parts for piece in part]))
    return result


def require_few(series: Sequence[Piece]) -> None:
    """Refuse a series that is over the limit."""
    if len(series) > MOST_PATCHES:
        raise BadInput(f"the series is over the limit of {MOST_PATCHES} patches")


def _of_thread(pieces: list[Piece]) -> Choices:
    mails: dict[Mail, list[Piece]] = defaultdict(list)
    for piece in pieces:
        assert piece.mail
        mails[piece.mail].append(piece)
    are_dated = all(mail.sent for mail in mails)
    found: dict[Posting, None] = {}
    latest: dict[object, Posting] = {}
    for mail in sorted(mails, key=lambda mail: (mail.sent * are_dated, mail.position)):
        posting = _of_bundle(mails[mail])
        key = posting.sender, posting.version, posting.standing
        if (begun := latest.get(key)) and postings.continues(posting, begun):
            del found[begun]
            series = postings.laid_over(begun.pieces, posting.pieces, by_number=True)
            require_few(series)
            posting = Posting(Choices([series]), posting.standing)
        found[posting], latest[key] = None, posting
    return _succession(list(found))


def _of_bundle(pieces: list[Piece]) -> Posting:
    """Of one mail, folder or archive, the pieces that are offered most plainly."""
    best = min(map(_rank, pieces))
    choices = _of_versions([piece for piece in pieces if _rank(piece) == best])
    series = choices.likely[0]
    places, versions = {p.label.place for p in series}, {p.label.version for p in series}
    further = [
        p for p in pieces if p.label.place not in {0, *places} and p.label.version in versions
    ]
    if further := [piece for piece in further if _rank(piece) != best]:
        longer = in_order([*series, *further])
        is_hidden = any(_standing(piece) is Standing.HIDDEN for piece in further)
        if is_hidden and not missing(series):
            choices.others.append(longer)
        elif missing(series) and (not is_hidden or _standing(series[0]) is Standing.ASIDE):
            choices.likely[0] = longer
        else:
            choices.likely.append(longer)
            choices.doubts.append(f"{names(further)} is numbered as a part, but named as an aside")
    return Posting(choices, _standing(series[0]))


def _standing(piece: Piece) -> Standing:
    if piece.inline:
        is_reply = piece.mail and labels.is_reply(piece.mail.subject)
        return Standing.ASIDE if is_reply else Standing.PROPER
    if _HIDDEN.search("/".join((*piece.within, piece.name))):
        return Standing.HIDDEN
    is_text = piece.mail and piece.name.lower().endswith((".txt", ".log", ".out"))
    return Standing.ASIDE if is_text else Standing.PROPER


def _rank(piece: Piece) -> tuple[bool, bool, Standing]:
    return _standing(piece) is Standing.HIDDEN, piece.inline, _standing(piece)


def _of_versions(pieces: list[Piece]) -> Choices:
    """The highest version, with whatever has none and is not the first version of it."""
    versions: dict[tuple[int, ...], list[Piece]] = defaultdict(list)
    extras = _unversioned_extras(pieces)
    for piece in pieces:
        if piece not in extras:
            versions[piece.label.version].append(piece)
    groups = [versions[version] for version in sorted(versions)] or [[]]
    return _succession([Posting(_of_rivals(_arranged(group, extras))) for group in groups])


def _unversioned_extras(pieces: list[Piece]) -> list[Piece]:
    titles = {piece.label.title for piece in pieces if piece.label.version}
    places = {piece.label.place for piece in pieces if piece.label.version} - {0}
    plain = [piece for piece in pieces if not piece.label.version]
    is_first_version = any(p.label.place and p.label.title in titles for p in plain) or any(
        p.label.place in places for p in plain
    )
    return [
        piece
        for piece in plain
        if not (is_first_version if piece.label.place else piece.label.title in titles)
    ]


def _arranged(group: list[Piece], extras: list[Piece]) -> list[Piece]:
    def by_number(pieces: list[Piece]) -> list[Piece]:
        if any(piece.number for piece in pieces):  # each file numbers its own commits
            return pieces
        return sorted(pieces, key=lambda piece: piece.label.place or sys.maxsize)

    return in_order(by_number(group) + by_number(extras))


def _of_rivals(series: list[Piece]) -> Choices:
    """One series for each branch or copy, where the same part is there more than once."""
    parts: dict[object, dict[str, Piece]] = defaultdict(dict)
    for piece in series:
        part = piece if piece.number or piece.inline else (piece.label.place, piece.label.title)
        parts[part].setdefault(piece.text, piece)
    sides: dict[Piece, tuple[str, int]] = {}
    for rivals in (list(part.values()) for part in parts.values() if len(part) > 1):
        require_few(rivals)
        for index, piece in enumerate(rivals):
            branch = piece.label.branch
            sides[piece] = branch, sum(other.label.branch == branch for other in rivals[:index])
    if not sides:
        return Choices([series])
    unique = [piece for part in parts.values() for piece in part.values()]
    branches = {branch for branch, _ in sides.values()}

    def belongs(piece: Piece, side: tuple[str, int]) -> bool:
        if piece in sides:
            return sides[piece] == side
        return piece.label.branch == side[0] or piece.label.branch not in branches

    likely = [[p for p in unique if belongs(p, side)] for side in sorted(set(sides.values()))]
    return Choices(likely, [unique], [f"there are several forms of one patch: {names(sides)}"])


def _of_named(pieces: list[Piece]) -> Choices:
    """The user has named them all, so one yields only if it recurs in another version or branch."""
    forms: dict[str, set[tuple[tuple[int, ...], str]]] = defaultdict(set)
    for piece in pieces:
        forms[piece.label.title].add((piece.label.version, piece.label.branch))
    versions = {version for found in forms.values() if len(found) > 1 for version, _ in found}
    related = [piece for piece in pieces if piece.label.version in versions]
    extras = _unversioned_extras(related) if any(versions) else []
    if not (related := [piece for piece in related if piece not in extras]):
        is_one_version = len({piece.label.version for piece in pieces}) == 1
        return Choices([in_order(pieces) if is_one_version else pieces])
    first = pieces.index(related[0])
    before, after = pieces[:first], [piece for piece in pieces[first:] if piece not in related]
    found = _of_versions(related)
    likely, others = (
        [[*before, *series, *after] for series in some] for some in (found.likely, found.others)
    )
    return Choices(likely, [*others, pieces], found.doubts)


def _succession(offered: list[Posting]) -> Choices:
    """Follow postings from the oldest. Each replaces the series, or stays open beside it."""
    current = offered[0]
    unsettled: dict[Posting, str] = {}
    for posting in offered[1:]:
        if postings.is_remark(posting, current):
            continue
        why = postings.objection(posting, current)
        outdone = [other for other in unsettled if not postings.objection(posting, other)]
        # A rival that goes on to a further version has taken the thread over.
        has_taken_over = any(
            posting.is_above(other) and other.is_above(current) and _is_rival(other, current)
            for other in outdone
        )
        if not why or has_taken_over:
            current, unsettled = posting, {}
        else:
            kept = [item for item in unsettled.items() if item[0] not in outdone]
            unsettled = dict([*kept, (posting, why)][-_MOST_OPEN:])
    result = Choices([])
    for posting, why in reversed(unsettled.items()):
        result.doubts.append(f"{names(posting.pieces)} follows {names(current.pieces)}, but {why}")
        _add(result, posting.choices)
    _add(result, current.choices)
    for by_number in (True, False):
        series = current.pieces
        for posting in unsettled:
            result.likely.append(postings.laid_over(current.pieces, posting.pieces, by_number))
            series = postings.laid_over(series, posting.pieces, by_number)
        result.likely += [series] if len(unsettled) > 1 else []
    for posting in reversed(offered):
        result.others += posting.choices.likely + posting.choices.others
    return result


def _is_rival(posting: Posting, current: Posting) -> bool:
    """Whether it is a whole series with a plain version, and no part, fix-up or backport."""
    return postings.objection(posting, current) == postings.SOMEONE_ELSE


def _add(result: Choices, more: Choices) -> None:
    result.likely += more.likely
    result.others += more.others
    result.doubts += more.doubts
