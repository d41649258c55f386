"""Finds the definitions of a file by counting brackets, which no macro of PostgreSQL's defeats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from pgspec.csource import statements
from pgspec.csource.statements import Statement
from pgspec.csource.tokens import CLOSERS, TOKEN, Token, is_name, skip, words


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
    def words(self) -> frozenset[str]:
        return frozenset(token.text for token in self.tokens)

    @cached_property
    def body(self) -> Statement:
        return statements.parse(self.tokens, self.opens_at or 0)


@lru_cache(maxsize=256)
def definitions(text: str) -> list[Definition]:
    """A file's definitions, in order."""
    tokens, found = _scan(text)
    start = index = 0
    while index < len(tokens):
        word = tokens[index].text
        after = skip(tokens, index, len(tokens))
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
    for match in TOKEN.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if not match.lastgroup:
            tokens.append(Token(match[0], line, position))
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
        depth += (word in CLOSERS) - (word in CLOSERS.values())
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
