"""What styles, fields and margins mean in a word processor's document, whatever its format.

Styles are given by their names in lower case. Word and LibreOffice store built-in styles under English names.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.html.inline import resolve
from kb_assets.cleaning.symbols import as_drawn
from kb_assets.model.blocks import Paragraph, literal

LONGEST_HEADING = 250

_CODE = re.compile(r"\b(?:source ?code|code(?: ?block| ?char)?|preformatted|verbatim|macro)\b(?! of)")
_SENTENCES = re.compile(r"[A-Z][a-z]*(?:[,.]? [\w'’-]+){5,}[.!?]")
_SYMBOL = re.compile(
    r"""\s*SYMBOL\s+(?:0x([0-9a-f]{1,4})|([0-9]{1,5}))(?:.*?\\f\s*(?:"([^"]*)"|(\w+)))?""", re.IGNORECASE
)
_TAB_BETWEEN_DIGITS = re.compile(r"(?<=\d) *\t[ \t]*(?=\d)")
_SECTION_NUMBER = re.compile(r"\s*\d+(?:\.\d+)+(?= *\t[^\t]*$)")
_EQUATION = re.compile(r"\s*EQ\b", re.IGNORECASE)
_FRACTION = re.compile(r"\\f ?\(\s*(\w+)\s*[,;]\s*(\w+)\s*\)", re.IGNORECASE)
_RUBY = re.compile(r"\\s\\up ?\d+\([^()]*\)[,;]([^()]*)\)$")  # A word, with its reading above it.
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s\\"]+))(?:\s+\\l\s+"([^"]*)")?', re.IGNORECASE)


def heading_level_of_style(name: str) -> int | None:
    """Return 0 for the title, and None for a style that is no heading's."""
    if name == "title":
        return 0
    named = re.fullmatch(r"heading ?([1-9])", name)
    return int(named[1]) if named else None


def is_code_style(name: str) -> bool:
    return bool(_CODE.search(name))


def is_contents_style(name: str) -> bool:
    return bool(re.fullmatch(r"(?:toc|contents) ?(?:\d+|heading)", name))


def is_quotation_style(name: str) -> bool:
    return name in ("quote", "intense quote", "block text", "quotations")


def is_plain_style(name: str) -> bool:
    """Say whether a style leaves it open that its paragraph is a heading."""
    has_a_role = name in ("caption", "subtitle", "date", "author", "signature")
    return not (has_a_role or is_code_style(name) or is_quotation_style(name) or is_contents_style(name))


def is_sentence(text: str) -> bool:
    """Say whether text is prose, even if it is set in a typewriter's font."""
    return bool(_SENTENCES.fullmatch(text))


def with_figures_apart(texts: Sequence[str]) -> list[str]:
    """Return a paragraph's texts with a bar before each tab between digits. As a space, it would make `1 250`.

    A paragraph whose only tab follows its number, such as `4.2`, has no columns.
    """
    whole = "".join(texts)
    tabs = {found.start() for found in _TAB_BETWEEN_DIGITS.finditer(whole)}
    if not tabs or _SECTION_NUMBER.match(whole):
        return list(texts)
    starts = accumulate(map(len, texts), initial=0)
    return [
        "".join(f" | {letter}" if at in tabs else letter for at, letter in enumerate(text, start))
        for start, text in zip(starts, texts, strict=False)
    ]


def link_of_field(instruction: str) -> str | None:
    """Return where a HYPERLINK field leads. One that stays inside the document has no address."""
    if not (found := _HYPERLINK.match(instruction)) or not (address := found[1] or found[2]):
        return None
    return resolve(f"{address}#{found[3]}" if found[3] else address, None)


def is_page_field(instruction: str) -> bool:
    return bool(re.search(r"\bPAGE\b", instruction))


def says_only_the_page(text: str) -> bool:
    """Say whether a line that has a page number, such as "Page 3 of 9", has nothing else to keep."""
    return len(re.findall(r"[^\W\d]+", text)) < 3


def margin_paragraphs(lines: Iterable[str], account: Account) -> list[Paragraph]:
    """Return each line of the headers and footers once. They often hold the document's number or its class."""
    kept: dict[str, Paragraph] = {}
    for line in filter(None, lines):
        if line in kept:
            account.drop("repeated header or footer", line)
        kept[line] = Paragraph(literal(line))
    return list(kept.values())


def text_of_field(instruction: str) -> str:
    """Return what a SYMBOL or an EQ field draws, or nothing for another field. These two store no result."""
    if found := _SYMBOL.match(instruction):
        code = int(found[1], 16) if found[1] else int(found[2])
        drawn = as_drawn(chr(code), found[3] or found[4])
        return drawn if drawn.isprintable() else " "
    if found := _EQUATION.match(instruction):
        formula = instruction[found.end() :].strip()
        if ruby := _RUBY.search(formula):
            return ruby[1]
        return _FRACTION.sub(r" \1/\2", formula)  # The space keeps one and a half from reading as `11/2`.
    return ""


def heading_shift(paragraphs: Iterable[tuple[int | None, str]]) -> int:
    """Return by how much to lower the headings, given each paragraph's level and text.

    The top level is left to the title. A heading that follows prose is no title: it would take that prose under it.
    """
    filled = [(level, text.strip()) for level, text in paragraphs if text.strip()]
    opening = takewhile(lambda paragraph: paragraph[0] is None, filled)
    has_opening_prose = any(len(text.split()) > 5 and text.endswith((".", "!", "?")) for _, text in opening)
    levels = {level for level, _ in filled}
    return int(0 in levels or (has_opening_prose and 1 in levels))
