"""The tokens of C, and the brackets among them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

TOKEN = re.compile(
    r"""(?P<directive>^[ \t]*\#(?:/\*.*?\*/|\\\r?\n|[^\n])*)
      | (?P<comment>/\*.*?(?:\*/|\Z)|//[^\n]*)
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \.?\d(?:[eE][-+]|[\w.])* | \w+
      | -> | \+\+ | -- | && | \|\| | <<=? | >>=? | [-+*/%|&^<>=!]= | \S""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(r"[A-Za-z_]\w*")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
JUMPS = frozenset({"return", "goto", "break", "continue"})
_KEYWORDS = JUMPS | {"if", "else", "for", "while", "do", "switch", "case", "default", "sizeof"}


class Token(NamedTuple):
    text: str
    line: int
    start: int = 0

    @property
    def stop(self) -> int:
        return self.start + len(self.text)


def is_c(name: str) -> bool:
    return name.endswith((".c", ".h"))


def is_name(word: str) -> bool:
    return _NAME.fullmatch(word) is not None and word not in _KEYWORDS


def words(text: str) -> list[str]:
    """The tokens of some code, without comments and directives."""
    return [match[0] for match in TOKEN.finditer(text) if not match.lastgroup]


def placed(text: str, lines: range) -> list[tuple[str, tuple[int, int]]]:
    """The tokens in some lines of a file, each with where it begins and ends in the text."""
    lengths = [len(line) + 1 for line in text.split("\n")]
    matches = TOKEN.finditer(text, sum(lengths[: lines.start]), sum(lengths[: lines.stop]))
    return [(match[0], match.span()) for match in matches if not match.lastgroup]


def skip(tokens: Sequence[Token], index: int, end: int) -> int:
    """The index after this token, or after the brackets that it opens."""
    opener = tokens[index].text
    if opener not in CLOSERS:
        return index + 1
    depth = 0
    for after in range(index, end):
        depth += (tokens[after].text == opener) - (tokens[after].text == CLOSERS[opener])
        if depth == 0:
            return after + 1
    return end
