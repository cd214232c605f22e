"""Reads a .doc file's numbering schemes, and counts its list items."""

import re
import struct
from collections import defaultdict
from typing import NamedTuple

from kb_assets.cleaning.doc.file import Part, WordFile
from kb_assets.cleaning.doc.formatting import Formatting, Property, properties_in, value_of
from kb_assets.cleaning.office.compound import number_at
from kb_assets.cleaning.office.lists import DEEPEST_LEVEL, ItemCounter, Label, Level

_FORMS = {1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter"}
_FORMS |= {22: "decimalZero", 23: "bullet", 255: "none"}
_SCHEME_SIZE, _LEVEL_SIZE, _USE_SIZE = 28, 28, 16
_HAS_ONE_LEVEL = 1
_IS_LEGAL, _NEVER_RESTARTS = 4, 8
_SETS_START, _SETS_LEVEL = 0x10, 0x20


class _List(NamedTuple):
    scheme: int
    levels: list[Level]
    starts: dict[int, int]
    """Where its first item at a depth starts counting, in place of going on from the scheme's last."""


class Numbering:
    def __init__(self, file: WordFile, formatting: Formatting) -> None:
        self._stored = file.tables
        self._formatting = formatting
        self._counters: dict[int, ItemCounter] = defaultdict(ItemCounter)
        (schemes, has_schemes), (uses, has_uses) = file.place_of(Part.LISTS), file.place_of(Part.LIST_USES)
        self._lists = self._read_lists(uses, self._read_schemes(schemes)) if has_schemes and has_uses else {}

    def next(self, number: int, depth: int) -> Label | None:
        """Return the label of the next item in the list of this number."""
        if not (found := self._lists.get(abs(number))) or not 0 <= depth <= DEEPEST_LEVEL:
            return None
        counter = self._counters[found.scheme]
        if depth in found.starts:
            counter.restart(depth, found.starts.pop(depth))
        return counter.next(found.levels, depth)

    def _read_schemes(self, offset: int) -> dict[int, list[Level]]:
        count = number_at(self._stored, offset, "H")
        at = offset + 2 + count * _SCHEME_SIZE
        schemes = {}
        for entry in range(offset + 2, at, _SCHEME_SIZE):
            levels = [Level()] * (DEEPEST_LEVEL + 1)
            for depth in range(1 if self._stored[entry + 26] & _HAS_ONE_LEVEL else DEEPEST_LEVEL + 1):
                levels[depth], at = self._read_level(at)
            schemes[number_at(self._stored, entry)] = levels
        return schemes

    def _read_lists(self, offset: int, schemes: dict[int, list[Level]]) -> dict[int, _List]:
        at = offset + 4 + number_at(self._stored, offset) * _USE_SIZE
        lists = {}
        for number, entry in enumerate(range(offset + 4, at, _USE_SIZE), 1):
            scheme = number_at(self._stored, entry)
            own = _List(scheme, list(schemes.get(scheme) or [Level()] * (DEEPEST_LEVEL + 1)), {})
            at += 4
            for _ in range(self._stored[entry + 12]):
                start, flags = struct.unpack_from("<iI", self._stored, at)
                depth, at = min(flags & 0xF, DEEPEST_LEVEL), at + 8
                if flags & _SETS_LEVEL:
                    own.levels[depth], at = self._read_level(at)
                    start = own.levels[depth].start
                if flags & _SETS_START:
                    own.starts[depth] = start
            lists[number] = own
        return lists

    def _read_level(self, at: int) -> tuple[Level, int]:
        """A level, and where it ends."""
        stored = self._stored
        start, form, flags = struct.unpack_from("<iBB", stored, at)
        characters_at = at + _LEVEL_SIZE + stored[at + 25]
        text_at = characters_at + stored[at + 24]
        end = text_at + 2 + 2 * number_at(stored, text_at, "H")
        text = stored[text_at + 2 : end].decode("utf-16-le", "replace")
        properties = dict(properties_in(stored[characters_at:text_at]))
        level = Level(
            form=_FORMS.get(form, "decimal"),
            template=re.sub("[\0-\x08]", lambda place: f"%{ord(place[0]) + 1}", text),
            start=start,
            font=self._formatting.font(value_of(properties, Property.FONT, -1)),
            restarts=not flags & _NEVER_RESTARTS,
            is_legal=bool(flags & _IS_LEGAL),
        )
        return level, end
