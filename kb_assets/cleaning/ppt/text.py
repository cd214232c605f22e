"""The text of a shape in a .ppt file, with its bullets, fonts and links."""

import re
import struct
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from kb_assets.cleaning.colours import Colour, Ink
from kb_assets.cleaning.office.bullets import Numbers
from kb_assets.cleaning.office.compound import number_at
from kb_assets.cleaning.office.flow import Content, Line
from kb_assets.cleaning.office.lists import DEEPEST_LEVEL, bullet
from kb_assets.cleaning.office.runs import Look, Run
from kb_assets.cleaning.ppt.records import Kind, Record
from kb_assets.cleaning.symbols import private_use_as_drawn
from kb_assets.support.surrogates import joined_surrogates

TITLE, BODY, COVER_TITLE = 0, 1, 6
"""Some of the roles that a text can have."""
_WITH_BULLETS = (BODY, 7, 8)
_FIELDS = (0x0FD8, 0x0FF7, 0x0FF8, 0x0FF9, 0x0FFA, 0x1015)
"""The records that mark an asterisk as the place of a slide's number, a date, a header or a footer."""

# A run stores a mask, and then a value for each bit that is set in it, in this order.
# Those with no name are passed over.
_PARAGRAPH_VALUES = (
    *(("bullet flags", 0xF, "H"), ("bullet", 0x80, "H"), ("bullet font", 0x10, "H"), ("", 0x40, "H")),
    *(("", 0x20, "I"), ("", 0x800, "H"), ("", 0x1000, "H"), ("", 0x2000, "H"), ("", 0x4000, "H")),
    *(("", 0x100, "H"), ("", 0x400, "H"), ("", 0x8000, "H"), ("tab stops", 0x100000, "H")),
    *(("", 0x10000, "H"), ("", 0xE0000, "H"), ("", 0x200000, "H")),
)
_CHARACTER_VALUES = (
    *(("style", 0xFFFF, "H"), ("font", 0x10000, "H"), ("", 0x200000, "H"), ("", 0x400000, "H")),
    *(
        ("symbol font", 0x800000, "H"),
        ("", 0x20000, "H"),
        ("colour", 0x40000, "I"),
        ("position", 0x80000, "h"),
    ),
)
_NUMBERING_VALUES = (
    *(
        ("", 0x800000, "H"),
        ("is numbered", 0x2000000, "H"),
        ("scheme", 0x1000000, "H"),
        ("start", 0x1000000, "h"),
    ),
)
_EXTRA_CHARACTER_VALUES = (("", 0x100000, "I"),)
_LANGUAGE_VALUES = (("", 1, "H"), ("", 2, "H"), ("", 4, "H"), ("", 0x40, "H"), ("", 0x20, "I"))
_BOLD, _ITALIC = 1, 2
_SHADOW_OR_RELIEF = 0x210
_IS_RGB = 0xFE
_FIRST_DERIVED_ROLE = 5
_SCHEMES = (
    *("alphaLcPeriod", "alphaUcPeriod", "arabicParenR", "arabicPeriod", "romanLcParenBoth", "romanLcParenR"),
    *(
        "romanLcPeriod",
        "romanUcPeriod",
        "alphaLcParenBoth",
        "alphaLcParenR",
        "alphaUcParenBoth",
        "alphaUcParenR",
    ),
    *("arabicParenBoth", "arabicPlain", "romanUcParenBoth", "romanUcParenR"),
)

_Values = dict[str, int]


class StoredText(NamedTuple):
    records: Sequence[Record]
    """The header, and those that follow it."""
    numbering: Record | None = None

    @property
    def role(self) -> int:
        return number_at(self.records[0].data, 0)

    @property
    def characters(self) -> str:
        """With a character for each position, so a character beyond U+FFFF is still in two halves."""
        for record in self.records:
            if record.kind == Kind.TEXT_IN_BYTES:
                return record.data.decode("latin-1")
            if record.kind == Kind.TEXT_IN_UTF16:
                return "".join(map(chr, struct.unpack_from(f"<{len(record.view) // 2}H", record.view)))
        return ""

    @property
    def is_only_a_field(self) -> bool:
        return self.characters.strip() == "*" and any(record.kind in _FIELDS for record in self.records)


def lines(
    stored: StoredText,
    fonts: Mapping[int, str],
    links: Mapping[int, str | None],
    colours: Mapping[int, Colour],
) -> Content:
    text = stored.characters
    style = next((record.data for record in stored.records if record.kind == Kind.TEXT_STYLE), b"")
    paragraph_ends, paragraphs, at = _runs(style, 0, len(text), is_of_paragraphs=True)
    character_ends, characters, _ = _runs(style, at, len(text), is_of_paragraphs=False)
    linked = _links(stored.records, links)
    fields = {number_at(record.data, 0) for record in stored.records if record.kind in _FIELDS}
    numbering, numbers = _numbering(stored.numbering), Numbers()
    cuts = sorted(
        {*character_ends, *fields, *(at + 1 for at in fields), *(at for span in linked for at in span)}
    )
    found: Content = []
    for paragraph in re.finditer("[^\r]+", text):
        start, end = paragraph.span()
        line = Line()
        for left, right in pairwise(
            [start, *cuts[bisect_right(cuts, start) : bisect_right(cuts, end - 1)], end]
        ):
            if left not in fields:
                addresses = [address for (first, last), address in linked.items() if first <= left < last]
                values = characters[bisect_right(character_ends, left)]
                text_of_run, look = _run(text[left:right], values, fonts, next(iter(addresses), None))
                # A link has the scheme's colour for links, also where it only leads to another slide.
                line.runs.append(
                    Run(text_of_run, look if addresses else look._replace(ink=_ink(values, colours)))
                )
        own = paragraphs[bisect_right(paragraph_ends, start)]
        depth = min(own.get("depth", 0), DEEPEST_LEVEL)
        has_bullet = own["bullet flags"] & 1 if own["mask"] & 1 else stored.role in _WITH_BULLETS
        # Four bits of the first character's style say which entry of the numbering applies.
        numbered = numbering.get(
            characters[bisect_right(character_ends, start)].get("style", 0) >> 10 & 0xF, {}
        )
        if has_bullet and numbered.get("is numbered"):
            scheme = dict(enumerate(_SCHEMES)).get(numbered.get("scheme", -1), "arabicPeriod")
            line.label = numbers.next(depth, scheme, numbered.get("start", 1))
        else:
            numbers.interrupt(depth)
            if has_bullet:
                line.label = bullet(
                    depth, chr(own.get("bullet", 32)), fonts.get(own.get("bullet font", -1), "")
                )
        found.append(line)
    return found


def _run(text: str, values: _Values, fonts: Mapping[int, str], link: str | None) -> Run:
    style, position = values.get("style", 0) & values["mask"], values.get("position", 0)
    look = Look(
        font=fonts.get(values.get("font", -1), ""),
        bold=bool(style & _BOLD),
        italic=bool(style & _ITALIC),
        position=(position > 0) - (position < 0),
        link=link,
    )
    text = private_use_as_drawn(joined_surrogates(text), fonts.get(values.get("symbol font", -1)))
    return Run(text.replace("\x0b", "\n"), look)


def _ink(values: _Values, scheme: Mapping[int, Colour]) -> Ink:
    if "colour" not in values:
        return Ink()
    red, green, blue, index = values["colour"].to_bytes(4, "little")
    colour = (red, green, blue) if index == _IS_RGB else scheme.get(index)
    return Ink(colour, is_set_off=bool(values.get("style", 0) & values["mask"] & _SHADOW_OR_RELIEF))


def has_relief(master_style: Record) -> bool:
    """Say whether a master gives its text a shadow or a relief at any level, or cannot be read."""
    data, at = master_style.data, 2
    try:
        for _ in range(number_at(data, 0, "H")):
            at += 2 if master_style.instance >= _FIRST_DERIVED_ROLE else 0
            _, at = _values(data, at, _PARAGRAPH_VALUES)
            values, at = _values(data, at, _CHARACTER_VALUES)
            if values.get("style", 0) & values["mask"] & _SHADOW_OR_RELIEF:
                return True
    except struct.error:
        return True
    return False


def _runs(
    data: bytes, at: int, length: int, *, is_of_paragraphs: bool
) -> tuple[list[int], list[_Values], int]:
    """Where each run ends, its values, and where the data of all of them ends. A plain run follows the last."""
    ends: list[int] = []
    runs = []
    with suppress(struct.error):  # Some programs write too little for the last run.
        while at < len(data) and (not ends or ends[-1] <= length):
            count = number_at(data, at)
            if is_of_paragraphs:
                depth = number_at(data, at + 4, "H")
                values, at = _values(data, at + 6, _PARAGRAPH_VALUES)
                values["depth"] = depth
            else:
                values, at = _values(data, at + 4, _CHARACTER_VALUES)
            ends.append((ends[-1] if ends else 0) + count)
            runs.append(values)
    return ends, [*runs, {"mask": 0}], at


def _values(data: bytes, at: int, layout: Sequence[tuple[str, int, str]]) -> tuple[_Values, int]:
    values, at = {"mask": number_at(data, at)}, at + 4
    for name, bits, form in layout:
        if values["mask"] & bits:
            values[name] = number_at(data, at, form)
            at += struct.calcsize(form) + (4 * values[name] if name == "tab stops" else 0)
    return values, at


def _numbering(record: Record | None) -> dict[int, _Values]:
    data, at = record.data if record else b"", 0
    entries: dict[int, _Values] = {}
    while at + 12 <= len(data):
        entries[len(entries)], at = _values(data, at, _NUMBERING_VALUES)
        _, at = _values(data, at, _EXTRA_CHARACTER_VALUES)
        _, at = _values(data, at, _LANGUAGE_VALUES)
    return entries


def _links(
    records: Sequence[Record], addresses: Mapping[int, str | None]
) -> dict[tuple[int, int], str | None]:
    """Each link is an action, followed by the range of the text that it applies to."""
    return {
        struct.unpack_from("<II", span.view): addresses.get(number_at(facts.data, 4))
        for action, span in pairwise(records)
        if action.kind == Kind.ACTION
        and span.kind == Kind.LINKED_TEXT
        and (facts := action.find(Kind.ACTION_FACTS))
    }
