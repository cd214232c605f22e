"""RTF's syntax: nested groups of control words and text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kb_assets.model.errors import ItemError

MAX_DEPTH = 200
MAX_TOKENS = 10_000_000

_TOKEN = re.compile(
    r"\\([a-zA-Z]{1,32})(-?[0-9]{1,10})? ?|((?:\\'[0-9a-fA-F]{2}|\\[\\{}]|[^\\{}]++)++)|\\(.)|([{}])",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\'([0-9a-fA-F]{2})|\\(.)|[\r\n\0]+")
_SYMBOLS = {"\n": "par", "\r": "par"}
_UNICODE = re.compile(r"([^\x00-\x7f]+)")


class Word(NamedTuple):
    """A control word, such as `\\fs24`, or a control symbol, such as `\\~`."""

    name: str
    value: int | None = None


@dataclass(slots=True)
class Group:
    """What stands between two braces. Text is bytes until the font, and so its code page, is known."""

    children: "list[Group | Word | bytes | str]" = field(default_factory=list)
    is_optional: bool = False
    """It is marked `\\*`, to be passed over by a reader that does not know it."""

    @property
    def name(self) -> str:
        first = self.children[0] if self.children else None
        return first.name if isinstance(first, Word) else ""

    def words(self) -> dict[str, int | None]:
        return {child.name: child.value for child in self.children if isinstance(child, Word)}

    def groups(self) -> "list[Group]":
        return [child for child in self.children if isinstance(child, Group)]

    def find(self, name: str) -> "Iterator[Group]":
        """Yield the groups of this name, at any depth."""
        for group in self.groups():
            if group.name == name:
                yield group
            else:
                yield from group.find(name)


def parse(data: bytes) -> Group:
    source, is_unicode = _source(data)
    if not source.startswith("{\\rtf"):
        raise ItemError("is not an .rtf file; give it the extension of its real format, or exclude it")
    open_groups = [Group()]
    position, was_closed = 1, False
    for _ in range(MAX_TOKENS):
        if not (token := _TOKEN.match(source, position)):
            if was_closed:
                return open_groups[0]
            raise ItemError("is cut short, as when a copy did not finish; restore or exclude it")
        position = token.end()
        word, value, text, symbol, brace = token.groups()
        children = open_groups[-1].children
        if word == "bin":
            size = max(int(value or 0), 0)
            children.append(source[position : position + size].encode("latin-1", "replace").hex().encode())
            position += size
        elif word:
            children.append(Word(word, int(value) if value else None))
        elif text:
            children += _texts(text, is_unicode)
        elif symbol == "*":
            open_groups[-1].is_optional |= not children
        elif symbol:
            children.append(Word(_SYMBOLS.get(symbol, symbol)))
        elif brace == "{":
            children.append(group := Group())
            open_groups.append(group)
            if len(open_groups) > MAX_DEPTH:
                raise ItemError(f"nests its groups over {MAX_DEPTH} deep; simplify or exclude it")
        elif len(open_groups) > 1:
            open_groups.pop()
        elif source.find("}", position) < 0:  # Some programs close the document early, and go on.
            return open_groups[0]
        else:
            was_closed = True
    raise ItemError(f"has over {MAX_TOKENS:,} control words and texts, the limit; split or exclude it")


def _source(data: bytes) -> tuple[str, bool]:
    """The file as a string, and whether an editor saved it as Unicode. If not, each character stands for a byte."""
    try:
        encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return data.decode(encoding).lstrip(), True
    except UnicodeDecodeError:
        return data.decode("latin-1").lstrip(), False


def _texts(text: str, is_unicode: bool) -> Iterator[bytes | str]:
    for index, part in enumerate(_UNICODE.split(text) if is_unicode else [text]):
        if index % 2:
            yield part
        elif unescaped := _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else m[2] or "", part):
            yield unescaped.encode("latin-1")
