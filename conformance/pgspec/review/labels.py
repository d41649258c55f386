"""What the name and the subject of a patch say of its version, its number and its branch."""

import re
from dataclasses import dataclass

TAG = re.compile(r"\[[^\]]{0,80}(?:PATCH|RFC)[^\]]{0,80}\]", re.IGNORECASE)

# git cuts a title in a file's name at a length that depends on the version before it.
_TITLE_LENGTH = 44
_DATE = r"v?(20\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?:[-_T]?(?!00)(\d{4}|\d{6}))?"
_COUNT = r"v(\d{1,14})(?:\.(\d{1,3}))?"
_VERSION = re.compile(rf"(?<![a-z0-9])(?:{_DATE}|{_COUNT})([a-z]?)(?![a-z0-9])", re.I | re.ASCII)
_NUMBER = re.compile(r"(?<![a-z0-9])0[0-9]{3}(?![a-z0-9])", re.IGNORECASE)
_SHORT_NUMBER = re.compile(r"^[-_. ]*(0[0-9])(?=[-_. ]|$)")
_PART = re.compile(r"\b([0-9]{1,4}) ?(?:/|of) ?([0-9]{1,4})\b")
_BRANCH = re.compile(
    r"(?<![a-z0-9])(?:(?:rel|pg)[-_]?v?([12][0-9])(?:[-_]stable)?|master|head)(?![a-z0-9])", re.I
)
_ENDINGS = re.compile(
    r"(\.(patch|diff|txt|eml|mbox|tar|tgz|zip|gz|bz2|xz|zst)| ?\([0-9]+\)|[-_.]no[-_]?cfbot)+$"
    r"|^no[-_]?cfbot[-_.]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Label:
    """Part `place` of `length`, each 0 if unknown. `title` outlasts versions and branches.

    `branch` is a major release, or empty for master. `is_suffixed` if the version ends the name.
    """

    version: tuple[int, ...]
    place: int
    length: int
    title: str
    branch: str = ""
    is_suffixed: bool = False
    is_cover: bool = False


def of_subject(subject: str) -> Label:
    """The label in "[PATCH v2 1/3] Title". A reply only repeats that of another mail."""
    tag = found[0] if (found := TAG.search(subject)) and not is_reply(subject) else ""
    version = _VERSION.search(re.sub("(?i)PATCH", " ", tag))
    place, length = map(int, part.groups()) if (part := _PART.search(tag)) else (0, 0)
    return Label(
        version=_numbers(version),
        place=place,
        length=length,
        title=_title(TAG.sub("", subject)),
        branch=_branch(tag),
        is_cover=length > 0 and place == 0,
    )


def of_file(name: str, within: tuple[str, ...], subject: str) -> Label:
    """The name goes before the subject, and that before the folders and archives around it."""
    tagged, stem = of_subject(subject), _ENDINGS.sub("", name)
    versions = list(_VERSION.finditer(stem))
    if re.match(r"0[0-9]{3}-", stem):  # a commit's title follows, and may speak of other versions
        versions = [found for found in versions if found.start() == 5 or found.end() == len(stem)]
    version, branch = _numbers(versions[0] if versions else None), ""
    if versions[1:] and versions[-1].end() == len(stem):
        last = _numbers(versions[-1])
        version, branch = (version, str(last[0])) if may_be_branch(last) else (version + last, "")
        stem = stem[: versions[-1].start()]
    is_suffixed = bool(versions) and versions[0].start() > 0 and versions[0].end() == len(stem)
    if versions:
        stem = stem[: versions[0].start()] + stem[versions[0].end() :]
    # Outside a series, two digits more often number a collection.
    number = _NUMBER.search(stem) or (_SHORT_NUMBER.search(stem) if within else None)
    title = _title(_BRANCH.sub("", stem.replace(number[0], "-", 1) if number else stem))
    place = int(number[0].strip("-_. ")) if number else tagged.place
    outer = (_numbers(_VERSION.search(folder)) for folder in reversed(within))
    return Label(
        version=version or tagged.version or next(filter(None, outer), ()),
        place=place,
        length=tagged.length,
        title=title,
        branch=branch or _branch(stem) or tagged.branch or _branch("/".join(within)),
        is_suffixed=is_suffixed,
        # A real patch, too, may be numbered 0, and then has a file named for its title.
        is_cover=place == 0 and title in ("cover-letter", "cover"),
    )


def is_reply(subject: str) -> bool:
    """Whether a subject begins with "Re:", in one of the languages of mailers."""
    return re.match(r"(?i)(re|aw|sv|回复|答复) ?[:\uff1a]", subject) is not None


def is_dated(version: tuple[int, ...]) -> bool:
    """Whether a version is a date, and so cannot be compared with one that counts."""
    return version >= (10_000,)


def may_be_branch(version: tuple[int, ...]) -> bool:
    """Whether it is also the number of a recent major release."""
    return len(version) == 1 and 13 <= version[0] <= 21


def _numbers(version: re.Match[str] | None) -> tuple[int, ...]:
    if not version:
        return ()
    year, month, day, time, count, minor, letter = version.groups()
    numbers = [year + month + day, time] if year else [count, minor]
    return (*(int(number) for number in numbers if number), *letter.lower().encode())


def _branch(text: str) -> str:
    return next((found[1] for found in _BRANCH.finditer(text) if found[1]), "")


def _title(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:_TITLE_LENGTH]
