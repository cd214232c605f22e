"""Reads JSX tags and JavaScript expressions just well enough to know where they end."""

import html
import re
import sys
from typing import NamedTuple

from kb_assets.support.surrogates import joined_surrogates

STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`(?:[^`\\]|\\.)*+`"""
_LEXEME = re.compile(rf"{STRING}|/\*.*?(?:\*/|\Z)|(?<!:)//[^\n]*|[{{}}\[\]()]|\n[ \t]*(?=\n)", re.DOTALL)
_LITERAL = re.compile(STRING, re.DOTALL)
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,6})\}|(.))", re.ASCII)
_NAME = re.compile(r"<(/?)([A-Za-z][\w.-]*|(?=>))")
_ATTRIBUTE = re.compile(r"""\s+(?:([\w:.-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(?=\{)))?|(?=\{))""")
_TAG_END = re.compile(r"\s*(/?)>")


class UnclosedError(Exception):
    """A bracket has no partner."""


class Tag(NamedTuple):
    name: str
    opens: bool
    closes: bool
    attributes: dict[str, str]
    expressions: dict[str, str]
    """The source of the attributes that are more than a string."""
    end: int


def tag_at(source: str, start: int) -> Tag | None:
    if not (name := _NAME.match(source, start)):
        return None
    attributes, expressions = {}, {}
    position = name.end()
    while attribute := _ATTRIBUTE.match(source, position):
        key, position = attribute[1] or "", attribute.end()
        if not source.startswith("{", position):
            attributes[key] = html.unescape(attribute[2] or attribute[3] or "")
        else:
            end = expression_end(source, position)
            code, position = source[position + 1 : end - 1], end
            if (text := string_value(code)) is None:
                expressions[key] = code
            else:
                attributes[key] = text
    if not (close := _TAG_END.match(source, position)):
        return None
    return Tag(name[2], not name[1], bool(name[1] or close[1]), attributes, expressions, close.end())


def expression_end(source: str, start: int) -> int:
    """The position after the brace that closes the one at `start`."""
    depth = 0
    for lexeme in _LEXEME.finditer(source, start):
        depth += (lexeme[0] == "{") - (lexeme[0] == "}")
        if not depth:
            return lexeme.end()
    raise UnclosedError


def statement_end(source: str, start: int) -> int:
    """The first blank line outside any brackets."""
    depth = 0
    for lexeme in _LEXEME.finditer(source, start):
        depth += (lexeme[0] in "{[(") - (lexeme[0] in "}])")
        if lexeme[0][0] == "\n" and depth <= 0:
            return lexeme.start()
    if depth > 0:
        raise UnclosedError
    return len(source)


def string_value(code: str) -> str | None:
    """The value of an expression that is one string."""
    if not _LITERAL.fullmatch(code := code.strip()):
        return None
    return joined_surrogates(_ESCAPE.sub(_unescaped, code[1:-1]))


def _unescaped(escape: re.Match[str]) -> str:
    *digits, letter = escape.groups("")
    if letter:
        return {"n": "\n", "t": "\t"}.get(letter, letter)
    number = int("".join(digits), 16)
    return chr(number) if 0 < number <= sys.maxunicode else "\ufffd"


def strings_in(code: str, key: str = "") -> list[str]:
    """The string literals of an expression; with a key, only those that are its values."""
    found = re.findall(rf"{key}\s*:\s*({STRING})" if key else STRING, code)
    return [string_value(text) or "" for text in found]
