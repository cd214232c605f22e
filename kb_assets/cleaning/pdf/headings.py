"""Which lines are headings, and of what level: by the outline where there is one, and by their type."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from kb_assets.cleaning.pages.tables.grid import Grid
from kb_assets.cleaning.pages.words import BULLETS, Style
from kb_assets.cleaning.pdf.file import Outline
from kb_assets.cleaning.pdf.lines import Line
from kb_assets.cleaning.pdf.pages import Page

_MOST_LINES = 3
_LONGEST = 160
_LEAST_PROSE = 60  # Characters.
_LARGER = 1.12
_NUMBERING = re.compile(
    r"^\s*(?:(?i:chapter|appendix|part|section)\s+\w{1,4}\b|[A-Z]?[\d.]+\s|[A-Z]\.\s)[\s.:]*"
)
_CONTENTS_ENTRY = re.compile(r" … \w+$")
_CAPTION = re.compile(r"(?:fig(?:ure|\.)|table|listing)\s*\d", re.IGNORECASE)


def apply_outline(page: Page, outline: Outline) -> None:
    """Makes one line, with a level, of the lines that spell each of the page's bookmarks."""
    entries = outline.get(page.number, ())
    spans = _spans(page) if entries else {}
    merged: dict[int, Line | None] = {}
    for title, depth in entries:
        free = [
            span for span in spans.get(title_key(title), ()) if not any(index in merged for index, _ in span)
        ]
        if free:
            span = max(free, key=lambda span: (span[0][1].style[:2], len(span)))
            text = " ".join(" ".join(line.text for _, line in span).split())
            merged |= {index: None for index, _ in span}
            merged[span[0][0]] = replace(
                span[0][1], text=text, marked=(), level=depth + 2
            )  # Under the document's title.
    page.pieces = [kept for index, piece in enumerate(page.pieces) if (kept := merged.get(index, piece))]


def _spans(page: Page) -> dict[str, list[list[tuple[int, Line]]]]:
    found = defaultdict(list)
    for start in range(len(page.pieces)):
        span: list[tuple[int, Line]] = []
        for index, piece in enumerate(page.pieces[start : start + _MOST_LINES], start):
            if not isinstance(piece, Line) or not any(map(str.isalnum, piece.text)):
                break
            span = [*span, (index, piece)]
            if key := title_key(" ".join(line.text for _, line in span)):
                found[key].append(span)
    return found


def title_key(title: str) -> str:
    """A title without its number, punctuation and letter case, by which it is recognized elsewhere."""
    return re.sub(r"[\W_]", "", _NUMBERING.sub("", title)).casefold()


@dataclass(frozen=True)
class Typography:
    body: Style
    outlined: dict[Style, int]
    """The level that the outline most often gives to each style."""

    @classmethod
    def of(cls, lines: Iterable[Line], body: Style) -> "Typography":
        levels = Counter((line.style, line.level) for line in lines if line.level)
        return cls(body, {style: level for (style, level), _ in reversed(levels.most_common())})

    def is_heading(self, lines: Sequence[Line]) -> bool:
        """Of lines in one style that stand apart."""
        style, text = lines[0].style, " ".join(line.text for line in lines)
        if len(lines) > _MOST_LINES or len(text) > _LONGEST or len(re.findall(r"[^\W\d_]", text)) < 2:
            return False
        if (
            lines[0].stands_alone
            or _CONTENTS_ENTRY.search(text)
            or _CAPTION.match(text)
            or text.endswith((",", ";"))
            or (text[0] in BULLETS and not style.bold)
            or _is_label_and_value(lines[0])
        ):
            return False
        if style.size >= _LARGER * self.body.size:
            return not (text.endswith(".") and len(text.split()) > 6)
        stands_out = style.bold and not self.body.bold and style.size >= self.body.size - 0.5
        is_label = len(lines) == 1 and not lines[0].has_columns and not text.endswith((".", ":"))
        return (
            stands_out and is_label and not style.monospaced and (not self.outlined or style in self.outlined)
        )

    def levels(self, styles: Iterable[Style]) -> dict[Style, int]:
        """For the styles of the headings that the outline does not name."""
        levels, level = {}, 0
        for style in sorted({*styles, *self.outlined}, reverse=True):
            level = levels[style] = self.outlined.get(style) or level + 1
        return levels


def _is_label_and_value(line: Line) -> bool:
    """Whether plain type has a wide gap in it, other than that after a section's number."""
    return line.has_columns and not line.style.bold and not _NUMBERING.match(line.text)


def body_style(lines: Iterable[Line], tables: Iterable[Grid]) -> Style:
    """That of most of the prose, or of the tables if there is next to none.

    Code is often smaller, and a manual may have more of it.
    """
    weights: Counter[Style] = Counter()
    for line in lines:
        if not line.stands_alone:
            weights[line.style] += 1 if line.style.monospaced else len(line.text)
    for style in {table.style for table in tables}:
        weights[style] += _LEAST_PROSE
    return weights.most_common(1)[0][0] if weights else Style(10, False, False)
