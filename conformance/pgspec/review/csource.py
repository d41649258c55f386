"""Just enough C to find definitions, statements and local variables, without a preprocessor.

PostgreSQL's macros (foreach, PG_TRY, attributes) defeat a grammar, but not the counting of
brackets. Lines count from 0, and a range of lines leaves out its end.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<directive>^[ \t]*\#(?:/\*.*?\*/|\\\r?\n|[^\n])*)
      | (?P<comment>/\*.*?(?:\*/|\Z)|//[^\n]*)
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \w+ | -> | [-+*/|&^<>=!]= | \S""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(r"[A-Za-z_]\w*")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
JUMPS = frozenset({"return", "goto", "break", "continue"})
_KEYWORDS = JUMPS | {"if", "else", "for", "while", "do", "switch", "case", "default", "sizeof"}
_DEEPEST = 200


class Token(NamedTuple):
    text: str
    line: int


def is_c(name: str) -> bool:
    return name.endswith((".c", ".h"))


def is_name(word: str) -> bool:
    return _NAME.fullmatch(word) is not None and word not in _KEYWORDS


def words(text: str) -> list[str]:
    """The tokens of some code, without comments and directives."""
    return [match[0] for match in _TOKEN.finditer(text) if not match.lastgroup]


def placed(text: str, lines: range) -> list[tuple[str, tuple[int, int]]]:
    """The tokens in some lines of a file, each with where it begins and ends in the text."""
    lengths = [len(line) + 1 for line in text.split("\n")]
    matches = _TOKEN.finditer(text, sum(lengths[: lines.start]), sum(lengths[: lines.stop]))
    return [(match[0], match.span()) for match in matches if not match.lastgroup]


@dataclass(eq=False)
class Statement:
    """`kind` is block, if, loop, label or simple. `head` is its text without its children."""

    kind: str
    tokens: Sequence[Token]
    head: list[str]
    children: list["Statement"] = field(default_factory=list)
    parent: "Statement | None" = None

    @property
    def lines(self) -> range:
        return range(self.tokens[0].line, self.tokens[-1].line + 1)

    def walk(self) -> Iterator["Statement"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator["Statement"]:
        """Itself, and then each statement around it."""
        statement: Statement | None = self
        while statement:
            yield statement
            statement = statement.parent

    def declares(self) -> set[str]:
        head = self.head
        if head[:2] == ["for", "("]:
            head = head[2 : head.index(";") + 1] if ";" in head else []
        elif self.kind != "simple":
            return set()
        if len(head) < 3 or not is_name(head[0]) or not (is_name(head[1]) or head[1] == "*"):
            return set()
        return _declarators(head)


@dataclass(eq=False)
class Definition:
    """A function, macro, type, variable or prototype, with the comment above it."""

    names: list[str]
    lines: range
    tokens: Sequence[Token]
    opens_at: int | None = None

    @property
    def is_function(self) -> bool:
        return self.opens_at is not None

    @cached_property
    def mentions(self) -> set[str]:
        """The names in it, other than those of members."""
        texts = ["", *(token.text for token in self.tokens)]
        pairs = pairwise(texts)
        return {word for before, word in pairs if is_name(word) and before not in (".", "->")}

    @cached_property
    def header(self) -> list[str]:
        return [token.text for token in self.tokens[: self.opens_at]]

    @cached_property
    def parameters(self) -> set[str]:
        if self.names[0] not in self.header:
            return set()
        return _declarators([*self.header[self.header.index(self.names[0]) + 2 : -1], ";"])

    @cached_property
    def body(self) -> Statement:
        return _statement(self.tokens, self.opens_at or 0, len(self.tokens), 0)[0]


@lru_cache(maxsize=64)
def definitions(text: str) -> list[Definition]:
    """A file's definitions, in order."""
    tokens, found = _scan(text)
    start = index = 0
    while index < len(tokens):
        word = tokens[index].text
        after = _skip(tokens, index, len(tokens))
        head = [token.text for token in tokens[start:index]] if word in "{;" else []
        is_body = word == "{" and head[-1:] == [")"] and "=" not in head
        if is_body or word == ";":
            part = tokens[start:after]
            names = [_function_name(head)] if is_body else _declared([t.text for t in part])
            lines = range(part[0].line, part[-1].line + 1)
            found.append(Definition(names, lines, part, index - start if is_body else None))
            start = after
        index = after
    found.sort(key=lambda definition: definition.lines.start)
    _add_comments(found, text.split("\n"))
    return found


def functions(text: str) -> list[Definition]:
    return [definition for definition in definitions(text) if definition.is_function]


def enclosing(found: Sequence[Definition], line: int) -> Definition | None:
    """The outermost definition that has this line."""
    return next((definition for definition in found if line in definition.lines), None)


def code_lines(text: str) -> set[int]:
    """The lines that have more than comments, directives and braces."""
    return {token.line for token in _scan(text)[0] if token.text not in ("{", "}", "else")}


def _scan(text: str) -> tuple[list[Token], list[Definition]]:
    """The tokens, and the macros."""
    tokens, macros = [], []
    line = position = 0
    for match in _TOKEN.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if not match.lastgroup:
            tokens.append(Token(match[0], line))
        elif defined := re.match(r"\s*#\s*define\s+(\w+)", match[0]):
            body = [Token(word, line) for word in words(match[0][defined.end() :].replace("#", ""))]
            macros.append(
                Definition([defined[1]], range(line, line + match[0].count("\n") + 1), body)
            )
    return tokens, macros


def _add_comments(found: list[Definition], lines: list[str]) -> None:
    for definition in found:
        first = definition.lines.start
        while first and re.match(r" ?/?\*", lines[first - 1]):
            first -= 1
        definition.lines = range(first, definition.lines.stop)


def _skip(tokens: Sequence[Token], index: int, end: int) -> int:
    """The index after this token, or after the brackets that it opens."""
    opener = tokens[index].text
    if opener not in _CLOSERS:
        return index + 1
    depth = 0
    for after in range(index, end):
        depth += (tokens[after].text == opener) - (tokens[after].text == _CLOSERS[opener])
        if depth == 0:
            return after + 1
    return end


def _function_name(head: list[str]) -> str:
    depth, name = 0, "?"
    for before, word in zip(["?", *head], head, strict=False):
        if word == "(" and depth == 0 and is_name(before):
            name = before
        depth += (word == "(") - (word == ")")
    return name


def _declarators(texts: list[str]) -> set[str]:
    names = set()
    depth, initialising, last = 0, False, ""
    for word in texts:
        if depth == 0 and word in ("=", ",", ";", "["):
            if last and not initialising:
                names.add(last)
            initialising, last = word == "=" or (initialising and word == "["), ""
        elif depth == 0 and is_name(word) and not word.startswith(("PG_USED", "pg_attribute")):
            last = word
        depth += (word in _CLOSERS) - (word in _CLOSERS.values())
    return names


def _declared(texts: list[str]) -> list[str]:
    if "(" in texts and not {"=", "{"} & set(texts):
        pointer = texts.index("(") + 1
        return [texts[pointer + 1] if texts[pointer] == "*" else texts[pointer - 2]]
    names = sorted(_declarators(texts))
    if "{" in texts and "=" not in texts[: texts.index("{")]:
        inside = texts[texts.index("{") :]
        if "enum" in texts:
            names += [w for before, w in pairwise(inside) if before in "{,"]
        names.append(texts[texts.index("{") - 1])
    return list(dict.fromkeys(filter(is_name, names))) or ["?"]


def _statement(tokens: Sequence[Token], start: int, end: int, depth: int) -> tuple[Statement, int]:
    def word(index: int) -> str:
        return tokens[index].text if index < end else ""

    def child(index: int, limit: int = end) -> int:
        if index >= limit:
            return index
        statement, after = _statement(tokens, index, limit, depth + 1)
        children.append(statement)
        return after

    children: list[Statement] = []
    first = word(start) if depth < _DEEPEST else ""
    head_end = _skip(tokens, start + 1, end) if word(start + 1) == "(" else start + 1
    is_macro_loop = head_end > start + 1 and is_name(first) and re.match(r"[\w{]", word(head_end))
    if first == "{":
        kind, head_end, index, after = "block", start + 1, start + 1, _skip(tokens, start, end)
        while index < after - 1:
            index = child(index, after - 1)
    elif first == "if":
        kind, after = "if", child(head_end)
        if word(after) == "else":
            after = child(after + 1)
    elif first in ("for", "while", "switch") or is_macro_loop:
        kind, after = "loop", child(head_end)
    else:
        is_label = first in ("case", "default") or word(start + 1) == ":"
        kind = "label" if is_label else "loop" if first == "do" else "simple"
        after = child(start + 1) if first == "do" else start
        while after < end and word(after) != (":" if is_label else ";"):
            after = _skip(tokens, after, end)
        after = min(after + 1, end)
        head_end = start + 1 if first == "do" else after
    statement = Statement(
        kind, tokens[start:after], [t.text for t in tokens[start:head_end]], children
    )
    for member in children:
        member.parent = statement
    return statement, after
