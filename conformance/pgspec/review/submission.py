"""Chooses and orders the patches to review, from all that the user's files hold."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgspec.errors import BadInput
from pgspec.review.unpack import Mail, Piece, Unpacker, natural, printable
from pgspec.review.verdict import Thread
from pgspec.toolchain import diffs

MOST_PATCHES = 200

_NAME_VERSION = re.compile(r"(?:^|[-_.])v([0-9]{1,4})(?![a-z0-9])", re.IGNORECASE)
# After a leading number comes a commit's title, which may speak of some other version.
_TITLE = re.compile(r"(?i)^0[0-9]{3}-(?!v[0-9]).*?(?=([-_.]v[0-9]{1,4})?(\.[a-z]+)*(#[0-9]+)?$)")
_NAME_NUMBER = re.compile(r"(?:^|[-_.])(0[0-9]{3})[-_.]")
_TAG = re.compile(r"\[[^\]]*PATCH[^\]]*\]", re.IGNORECASE)
_TAG_VERSION = re.compile(r"(?:\b|PATCH)v([0-9]{1,4})\b", re.IGNORECASE)
_TAG_NUMBER = re.compile(r"\b([0-9]{1,4})/([0-9]{1,4})\b")
_ASIDE = re.compile(r"^nocfbot|[-_.]nocfbot|\.txt$", re.IGNORECASE)


@dataclass(frozen=True)
class Patch:
    """One patch to apply."""

    name: str
    origin: str
    subject: str
    files: list[diffs.FileDiff]


@dataclass(frozen=True)
class Submission:
    """The patches in order. `notes` say what was passed over. Commits come with their `base`."""

    patches: list[Patch]
    thread: Thread | None
    notes: list[str]
    base: str | None = None


def read(arguments: Sequence[str]) -> Submission:
    """The submission in these files and folders. "-" is standard input."""
    unpacker = Unpacker()
    notes: list[str] = []
    pieces: list[Piece] = []
    for argument in arguments:
        found = list(_pieces(argument, unpacker))
        covers = [piece for piece in found if _is_cover(piece)]
        if proper := [piece for piece in found if piece not in covers]:
            notes += [f"Passed over the cover letter {_names(covers)}."] if covers else []
            pieces += _newest(_from_mails(proper, notes), notes)
        elif covers or (len(arguments) > 1 and "0000-cover" in argument):
            notes.append(f"Passed over the cover letter {printable(Path(argument).name)}.")
        else:
            raise BadInput(f"{printable(argument)} holds no patch: no unified or context diff")
    pieces = list({piece.text: piece for piece in _in_order(_unrepeated(pieces, notes))}.values())
    if not pieces:
        raise BadInput("none of the files holds a patch")
    if len(pieces) > MOST_PATCHES:
        raise BadInput(f"{len(pieces)} patches are over the limit of {MOST_PATCHES}")
    announced = max(_numbering(piece)[1] for piece in pieces)
    if announced > len(pieces):
        notes.append(f"The series has {announced} patches, and only {len(pieces)} were given.")
    patches = list(map(_patch, pieces))
    mail = next((piece.mail for piece in pieces if piece.mail), None)
    return Submission(patches, _thread(mail) if mail else None, notes)


def _patch(piece: Piece) -> Patch:
    try:
        files = diffs.parse(piece.text, piece.name)
    except BadInput as error:
        raise BadInput(printable(str(error))) from error
    if not files:
        raise BadInput(f"{piece.name} has the start of a diff, but a malformed one")
    return Patch(piece.name, piece.origin, _TAG.sub("", piece.subject).strip(), files)


def _thread(mail: Mail) -> Thread:
    return Thread(
        subject=mail.subject, sender=mail.sender, date=mail.date, message_id=mail.message_id
    )


def _pieces(argument: str, unpacker: Unpacker) -> Iterator[Piece]:
    if argument == "-":
        name = "standard input"
        yield from unpacker.pieces(unpacker.read(sys.stdin.buffer, name), Piece(name, name, ""))
        return
    top = Path(argument)
    for path in _files(top, unpacker) if top.is_dir() else [top]:
        origin = printable(str(path))
        try:
            with path.open("rb") as file:
                data = unpacker.read(file, origin)
        except OSError as error:
            raise BadInput(f"cannot read {origin}: {error.strerror}") from error
        yield from unpacker.pieces(data, Piece(printable(path.name), origin, ""))


def _files(folder: Path, unpacker: Unpacker) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            unpacker.count(str(folder))
            if not re.search(r"^\.|~$", name) and Path(parent, name).is_file():
                found.append(Path(parent, name))
    return sorted(found, key=lambda path: natural(str(path)))


def _tag(piece: Piece) -> str:
    return tag[0] if (tag := _TAG.search(piece.subject)) else ""


def _version(piece: Piece) -> int:
    """The N of vN, or 0."""
    found = _NAME_VERSION.search("" if piece.inline else _TITLE.sub("", piece.name))
    found = found or _TAG_VERSION.search(_tag(piece))
    return int(found[1]) if found else 0


def _numbering(piece: Piece) -> tuple[int, int]:
    """The patch's place in its series, and the series' length. Each is 0 if unknown."""
    tagged = _TAG_NUMBER.search(_tag(piece))
    place, length = (int(tagged[1]), int(tagged[2])) if tagged else (0, 0)
    named = None if piece.inline or "#" in piece.name else _NAME_NUMBER.search(piece.name)
    return int(named[1]) if named else place, length


def _from_mails(pieces: list[Piece], notes: list[str]) -> list[Piece]:
    """Of a thread, the posting with the highest version, and of those the latest.

    A diff in a reply, or one named so that cfbot ignores it, counts only if there is no other.
    """
    postings: dict[object, list[Piece]] = defaultdict(list)
    for piece in pieces:
        if piece.mail:
            # git send-email posts one mail for each patch.
            length = _numbering(piece)[1] if piece.inline and not _is_reply(piece) else 0
            postings[(_version(piece), length) if length else piece.mail].append(piece)
    if not postings:
        return pieces

    def rank(posting: list[Piece]) -> tuple[bool, int, float, int]:
        mails = [piece.mail for piece in posting if piece.mail]
        proper = [piece for piece in posting if not _is_aside(piece)]
        version = max(map(_version, proper or posting))
        return bool(proper), version, max(m.sent for m in mails), max(m.position for m in mails)

    *others, chosen = sorted(postings.values(), key=rank)
    if others:
        mail = chosen[0].mail
        assert mail is not None
        notes.append(
            f"Of {len(postings)} postings with patches, took that of {mail.date or 'no date'}. "
            f"Passed over: {_names([piece for posting in others for piece in posting])}."
        )
    proper = [piece for piece in chosen if not piece.inline and not _is_aside(piece)]
    attached = proper or [piece for piece in chosen if not piece.inline]
    if attached and (rest := [piece for piece in chosen if piece not in attached]):
        notes.append(f"Passed over what the same mail holds besides: {_names(rest)}.")
    # A patch that was sent again replaces the first.
    resent = {_numbering(piece)[0] or index: piece for index, piece in enumerate(chosen, 10000)}
    return (attached or [*resent.values()]) + [piece for piece in pieces if not piece.mail]


def _is_cover(piece: Piece) -> bool:
    """A diff in one shows what has changed since the last version."""
    tagged = _TAG_NUMBER.search(_tag(piece))
    # A real patch, too, may be numbered 0, and then has a file named for its title.
    is_untitled = piece.inline or "#" in piece.name or "cover-letter" in piece.name
    return is_untitled and tagged is not None and int(tagged[1]) == 0


def _is_reply(piece: Piece) -> bool:
    return piece.subject.lower().startswith("re:")


def _is_aside(piece: Piece) -> bool:
    return _is_reply(piece) if piece.inline else _ASIDE.search(piece.name) is not None


def _newest(pieces: list[Piece], notes: list[str]) -> list[Piece]:
    """Of a folder, archive or mail, the highest version, and whatever has none."""
    newest = max(map(_version, pieces))
    stems = {_stem(piece) for piece in pieces if _version(piece) == newest}
    older = [p for p in pieces if _version(p) < newest and (_version(p) or _stem(p) in stems)]
    if older:
        notes.append(f"Took version {newest}. Passed over: {_names(older)}.")
    kept = [piece for piece in pieces if piece not in older]
    if _are_one_series(kept):
        return sorted(kept, key=_numbering)
    return sorted(kept, key=lambda p: (_version(p) < newest, _numbering(p)[0] or sys.maxsize))


def _unrepeated(pieces: list[Piece], notes: list[str]) -> list[Piece]:
    """Of files named one by one, drop a version only if a patch of it recurs in a later one."""
    latest: dict[str, int] = defaultdict(int)
    for piece in pieces:
        latest[_stem(piece)] = max(latest[_stem(piece)], _version(piece))
    stale = {_version(piece) for piece in pieces if _version(piece) < latest[_stem(piece)]}
    older = [
        piece
        for piece in pieces
        if _version(piece) in stale and (_version(piece) or latest[_stem(piece)])
    ]
    if older:
        notes.append(f"Passed over, as a later version was given: {_names(older)}.")
    return [piece for piece in pieces if piece not in older]


def _stem(piece: Piece) -> str:
    """What stays the same from one version of a patch to the next."""
    if piece.inline:
        return _TAG.sub("", piece.subject).strip()
    return _NAME_NUMBER.sub("-", _NAME_VERSION.sub("", piece.name)).strip("-_")


def _in_order(pieces: list[Piece]) -> list[Piece]:
    """By number if they make one series, and otherwise as the user gave them."""
    if _are_one_series(pieces) and len(set(map(_version, pieces))) == 1:
        return sorted(pieces, key=_numbering)
    return pieces


def _are_one_series(pieces: list[Piece]) -> bool:
    return len({_numbering(piece)[0] for piece in pieces} - {0}) == len(pieces)


def _names(pieces: list[Piece]) -> str:
    names = ["a diff in a mail's text" if piece.inline else piece.name for piece in pieces]
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:6]) + (f" and {len(unique) - 6} more" if len(unique) > 6 else "")
