"""Reads C without a preprocessor. Lines count from 0, and a range of lines leaves out its end."""

from pgspec.csource.definitions import Definition, code_lines, definitions, enclosing, functions
from pgspec.csource.statements import Statement
from pgspec.csource.tokens import JUMPS, Token, is_c, is_name, placed, words

__all__ = [
    "JUMPS",
    "Definition",
    "Statement",
    "Token",
    "code_lines",
    "definitions",
    "enclosing",
    "functions",
    "is_c",
    "is_name",
    "placed",
    "words",
]
