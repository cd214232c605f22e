"""What an RTF file declares before its text: code pages, fonts, styles and properties."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kb_assets.cleaning.office.compound import code_page
from kb_assets.cleaning.office.properties import stated_metadata
from kb_assets.cleaning.rtf.syntax import Group, Word
from kb_assets.cleaning.symbols import is_symbol_font
from kb_assets.model.items import Metadata
from kb_assets.support.surrogates import joined_surrogates

_CODE_PAGES = {77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
_CODE_PAGES |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850}
"""By the number of a font's character set."""
_PLATFORMS = {"mac": 10000, "pc": 437, "pca": 850}

CHARACTERS = {
    **{"tab": "\t", "line": "\n", "~": "\xa0", "_": "-", "emdash": "—", "endash": "–", "bullet": "•"},
    **{"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "emspace": " ", "enspace": " "},
    **{"page": "\n", "column": "\n", "qmspace": " ", "zwj": "\u200d", "zwnj": "\u200c"},
}
"""The control words that stand for a character."""


class Font(NamedTuple):
    name: str
    encoding: str


@dataclass
class TextDecoder:
    """Decodes text in order. `\\uN` is followed by a stand-in for older readers, which has to be passed over."""

    stand_in_length: int = 1
    _to_skip: int = field(default=0, init=False)

    def text(self, child: Word | bytes | str, encoding: str) -> str | None:
        """Return the text that a child of a group stands for, or None if it is some other control word."""
        if isinstance(child, str):
            return child
        if isinstance(child, bytes):
            skipped, self._to_skip = self._to_skip, max(self._to_skip - len(child), 0)
            return child[skipped:].decode(encoding, "replace")
        if child.name == "u":
            self._to_skip = self.stand_in_length
            return chr((child.value or 0) % 0x10000)
        if child.name == "uc":
            self.stand_in_length = max(child.value or 0, 0)
        is_stand_in = self._to_skip > 0
        self._to_skip = 0
        return "" if is_stand_in and child.name in CHARACTERS else CHARACTERS.get(child.name)


class Header:
    def __init__(self, root: Group) -> None:
        words = root.words()
        platform = next((page for name, page in _PLATFORMS.items() if name in words), 1252)
        self.encoding = code_page(words.get("ansicpg") or platform)
        self.default_font = words.get("deff") or 0
        self.is_html = "fromhtml" in words
        """It is an Outlook message's HTML, wrapped in RTF."""
        self._fonts: dict[int, Font] = {}
        fonts, styles, info = (next(root.find(name), Group()) for name in ("fonttbl", "stylesheet", "info"))
        self._read_fonts(fonts)
        paragraph_styles = (style for style in styles.groups() if not style.is_optional)
        self.styles = {style.words().get("s") or 0: self._name(style).lower() for style in paragraph_styles}
        self.metadata = self._properties(info)

    def font(self, number: int) -> Font:
        return self._fonts.get(number) or Font("", self.encoding)

    def text_of(self, group: Group, *, with_inner_groups: bool = True) -> str:
        """Return the plain text of a group, such as a name or a field's instruction."""
        decoder, parts = TextDecoder(), []
        for child in group.children:
            if not isinstance(child, Group):
                parts.append(decoder.text(child, self.encoding) or "")
            elif with_inner_groups and not child.is_optional:
                parts.append(self.text_of(child))
        return joined_surrogates("".join(parts))

    def _name(self, group: Group) -> str:
        return self.text_of(group, with_inner_groups=False).strip().partition(";")[0].partition(",")[0]

    def _read_fonts(self, table: Group) -> None:
        """Each font is a group, or they all follow each other in the table itself."""
        entries = [group for group in table.groups() if not group.is_optional]
        for child in table.children:
            if isinstance(child, Word) and child.name == "f":
                entries.append(Group([child]))
            elif entries and not isinstance(child, Group):
                entries[-1].children.append(child)
        for entry in entries:
            words, name = entry.words(), self._name(entry)
            page = words.get("cpg") or _CODE_PAGES.get(words.get("fcharset") or 0)
            encoding = "latin-1" if is_symbol_font(name) else code_page(page) if page else self.encoding
            self._fonts[words.get("f") or 0] = Font(name, encoding)

    def _properties(self, info: Group) -> Metadata:
        def texts(name: str) -> list[str]:
            return [self.text_of(group) for group in reversed(list(info.find(name)))]

        dates = (group.words() for name in ("revtim", "creatim") for group in info.find(name))
        times = [
            "{:04}-{:02}-{:02}T{:02}:{:02}".format(
                *(date.get(unit) or 0 for unit in ("yr", "mo", "dy", "hr", "min"))
            )
            for date in dates
        ]
        return stated_metadata(
            titles=texts("title"), authors=texts("author"), keywords=texts("keywords"), times=times
        )
