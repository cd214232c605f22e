"""Words to lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kb_assets.cleaning.pages.words import Box, Style, Word, in_reading_order, is_bold, is_code, spans_of
from kb_assets.model.blocks import Text, literal

_THREE_DIGITS = re.compile(r"\d{3}(?!\d)")
_LEADER = re.compile(r"(?: ?\.){5,} ?")


@dataclass(frozen=True)
class Line:
    text: str
    box: Box
    style: Style
    """The size of most of it. It is bold, or monospaced, only if all of it is."""
    first_word: float
    """Its width, which tells whether it would have fitted on the line before."""
    pitch: float
    """The width of a character."""
    has_columns: bool
    level: int | None = None
    """Set on a heading that the outline names."""
    marked: Text = ()
    """The text with its links, struck-out words and bars between figures, if it has any."""
    stands_alone: bool = False
    """It is a paragraph of its own: a note that was typed with a viewer, or a row of a table with no grid."""

    @property
    def spans(self) -> Text:
        return self.marked or literal(self.text)


def line(words: Sequence[Word]) -> Line:
    words = in_reading_order(words)
    sizes: Counter[float] = Counter()
    for word in words:
        sizes[word.style.size] += len(word.text)
    style = Style(sizes.most_common(1)[0][0], is_bold(words), is_code(words))
    pitch = max(sum(word.box.right - word.box.left for word in words) / sizes.total(), 0.1)
    gaps = [before.box.gap(word.box) for before, word in pairwise(words)]
    spaces = [min(max(round(gap / pitch), 1), 200) if style.monospaced else 1 for gap in gaps]
    text = "".join(" " * count + word.text for count, word in zip([0, *spaces], words, strict=True))
    box = Box.around([word.box for word in words])
    columns = any(gap > 2.5 * style.size for gap in gaps)
    leaders = 0
    if not style.monospaced:
        text, leaders = _LEADER.subn(" … ", text)
        text, columns = text.strip(), columns or leaders > 0
    shown = words if style.monospaced else _with_figures_apart(words)
    is_marked = not leaders and (len(shown) > len(words) or any(word.link or word.struck for word in words))
    return Line(
        text, box, style, words[0].box.width, pitch, columns, marked=spans_of(shown) if is_marked else ()
    )


def _with_figures_apart(words: Sequence[Word]) -> list[Word]:
    """Adds a bar where a tab divides two figures that a space would make one of, as in `1 250`."""
    shown = [words[0]]
    for before, word in pairwise(words):
        is_like_one = before.text[-1].isdigit() and _THREE_DIGITS.match(word.text)
        if is_like_one and before.box.gap(word.box) > word.style.size:
            shown.append(Word("|", word.box, word.style))
        shown.append(word)
    return shown
