"""Raised and lowered text. Run together with a number, it would change that number: 320¹ is not 3201."""

import re

from kb_assets.cleaning.html.styles import look_of
from kb_assets.cleaning.html.tree import Element

_NOTE_REFERENCE = re.compile(r"footnote-?ref|noteref|fnref", re.IGNORECASE)
_ENDS_WITH_A_NUMBER = re.compile(r"\d[.,%)]?$")
_ENDS_WITH_A_LENGTH = re.compile(r"(?:^|[\s\d/(])(?:[kcdmµμ]?m|ft|in|yd|mi)$")
_ENDS_WITH_AN_ABBREVIATION = re.compile(r"\b(?:[MNn]|[IVX]+)$")
"""Before a raised letter, as in the French `No`, `Me` and `XIXe`."""
_NOTE_LETTERS = re.compile(r"[a-z](?:,[a-z])*")
_MOST_SIBLINGS = 1_000
_POWER = re.compile(r"[-−+–]?\d")
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|[oaºª]s?", re.IGNORECASE)


def shift_of(element: Element) -> str | None:
    """`sup` or `sub` for text that is set so, by its tag, by its style or by being the mark of a footnote."""
    if element.tag in ("sup", "sub"):
        return element.tag
    attrs = element.attrs
    if style := attrs.get("style"):
        return look_of(style).shift
    is_short_link = element.tag == "a" and element.size < 4
    if is_short_link and _NOTE_REFERENCE.search(f"{attrs.get('class')} {attrs.get('role')}"):
        return "sup"
    return None


def sign(before: str, element: Element, shift: str) -> str:
    """What goes between a line's text so far and a raised or lowered element: `^`, `_`, a space or nothing."""
    return sign_before(before, element.text(), shift, bool(element.linked), _is_numerator(element))


def sign_before(before: str, text: str, shift: str, is_linked: bool, is_numerator: bool) -> str:
    """The same for the text of any format."""
    if not text or not before or before[-1].isspace() or before[-1] in "^_\0":
        return ""
    if shift == "sub":
        return "_" if before[-1].isdigit() and text[0].isdigit() else ""
    if is_numerator:
        return " "
    if _ENDS_WITH_A_NUMBER.search(before):
        is_ordinal = _ORDINAL.fullmatch(text) and not is_linked and not _could_be_a_note(before, text)
        return "^" if _POWER.match(text) or (text[0].isalpha() and not is_ordinal) else ""
    if _NOTE_LETTERS.fullmatch(text):
        return "" if _ENDS_WITH_AN_ABBREVIATION.search(before) else "^"
    # `m2` is how people write square metres.
    is_unit = text in ("2", "3") and not is_linked and _ENDS_WITH_A_LENGTH.search(before)
    return "^" if _POWER.match(text) and not is_unit else ""


def _could_be_a_note(before: str, text: str) -> bool:
    """A raised `a` ends an ordinal in Spanish, but after a decimal or a long number it is a table's note."""
    return len(text) == 1 and re.search(r"\d{3}$|[.,]\d+$|%$", before) is not None


def _is_numerator(element: Element) -> bool:
    """As in 3<sup>1</sup>/<sub>2</sub>."""
    after = element.next()
    if after is None or after.tag != "sub" or element.parent is None:
        return False
    siblings = element.parent.children
    return len(siblings) < _MOST_SIBLINGS and siblings[siblings.index(after) - 1] in ("/", "⁄")
