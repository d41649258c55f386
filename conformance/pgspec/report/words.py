"""Small pieces of English."""

from collections.abc import Iterable


class Labelled(str):
    """A sentence that begins with its `label` and a colon, which a page sets off."""

    label: str


class Aside(str):
    """Text for those who know pgspec. A page has it, and a mail does not."""


def counted(number: int, noun: str) -> str:
    """As in "3 traces". A noun that is more than a word marks its plural with "{s}"."""
    noun = noun if "{s}" in noun else noun + "{s}"
    return f"{number:,} {noun.replace('{s}', '' if number == 1 else 's')}"


def clipped(text: str, most: int) -> str:
    """One line of at most this many characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 3] + "..."


def sentence(text: str) -> str:
    """With a full stop. The first letter stays as it is, since it may begin an identifier."""
    text = text.strip()
    return text if not text or text.endswith((".", "!", "?")) else f"{text.rstrip(':')}."


def labelled(label: str, text: str) -> str:
    """Nothing, if there is no text."""
    line = Labelled(f"{label}: {sentence(text)}" if text.strip() else "")
    line.label = label
    return line


def series(items: Iterable[str], most: int = 12) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    words = list(items)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
