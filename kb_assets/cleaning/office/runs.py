"""Text with the formatting that changes what it says: symbol fonts, raised marks, and striking out."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from kb_assets.cleaning.colours import Ink
from kb_assets.cleaning.html.inline import BREAK, END_OF_MARK, Piece, Style, spans
from kb_assets.cleaning.html.marks import sign_before
from kb_assets.cleaning.office.conventions import with_figures_apart
from kb_assets.cleaning.symbols import as_drawn
from kb_assets.model.blocks import Span, Text

# The rules under which every office format drops text.
HIDDEN = "hidden text"
DELETED = "tracked deletion"
COMMENT = "comment"
CONTENTS = "table of contents"
PAGE_NUMBER = "page number"

_MONOSPACED = re.compile(r"courier|consol|\bmono\b|menlo|monaco|\bcode\b", re.IGNORECASE)
_CONTEXT = 20
_NO_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff]")


class Look(NamedTuple):
    font: str = ""
    size: float = 0
    """In points, or 0 if it is not known."""
    bold: bool = False
    italic: bool = False
    struck: bool = False
    position: int = 0
    """Above 0 for raised text, and below 0 for lowered text."""
    hidden: bool = False
    deleted: bool = False
    link: str | None = None
    ink: Ink = Ink()


class Run(NamedTuple):
    """Text as it is stored. A newline is a line break."""

    text: str
    look: Look = Look()


def is_monospaced(font: str) -> bool:
    return bool(_MONOSPACED.search(font))


def drawn_text(runs: Iterable[Run]) -> str:
    """Return the characters that the runs show, with no styles."""
    return "".join(_NO_CHARACTER.sub("", as_drawn(run.text, run.look.font)) for run in runs)


def styled_text(runs: Iterable[Run], *, finds_code: bool = False) -> Text:
    """Return the runs as spans. With `finds_code`, text in a typewriter's font is code."""
    return spans(_pieces(runs, finds_code))


def as_heading(text: Text) -> Text:
    """Return text on one line, with only the style that changes its meaning."""
    return tuple(
        Span("".join(span.text for span in alike).replace("\n", " "), struck=is_struck)
        for is_struck, alike in groupby(text, lambda span: span.struck)
    )


def _pieces(stored: Iterable[Run], finds_code: bool) -> Iterator[Piece]:
    """Raised and lowered text is marked as it is in HTML, so that 320 with the footnote mark 1 is not 3201."""
    alike = groupby(stored, lambda run: run.look)
    runs = [Run(text, look) for look, parts in alike if (text := drawn_text(parts))]
    texts = with_figures_apart([run.text for run in runs])
    runs = [Run(text, run.look) for text, run in zip(texts, runs, strict=True)]
    before, position = "", 0
    for index, (text, look) in enumerate(runs):
        is_code = finds_code and is_monospaced(look.font)
        style = Style(is_code, look.bold and not is_code, look.italic and not is_code, look.struck, look.link)
        if position and position != look.position and before[-1].isdigit():
            yield END_OF_MARK, style
        if look.position and look.position != position and not text[0].isspace():
            following = [(run.text, run.look.position) for run in runs[index + 1 : index + 3]]
            is_numerator = len(following) == 2 and following[0][0] in ("/", "⁄") and following[1][1] < 0
            shift = "sup" if look.position > 0 else "sub"
            if sign := sign_before(before, text.strip(), shift, bool(look.link), is_numerator):
                yield sign, style
        yield text.replace("\n", BREAK), style
        before, position = (before + text)[-_CONTEXT:], look.position
