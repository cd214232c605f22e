"""Cuts lines of words into phrases, wherever a gap or a rule may divide two cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from kb_assets.cleaning.pages.drawing import Rule
from kb_assets.cleaning.pages.words import BULLETS, Box, Word, is_bold, lines_by_height

CELL_GAP = 0.8  # Ems. Spaces are narrower, even in most justified text.
_WIDEST_SPACE = 2.5  # Ems, in justified text.
WIDE_SPACE = 0.42  # Ems. Wider than an ordinary space, or than that between thousands.
UNFINISHED = (",", "-", "/", "&", " and", " or", " of")  # Endings after which a label must go on.

_NUMBER = re.compile(r"[-−–+±<>≤≥~(\[$€£¥ ]*\.?\d[\d.,  ]*(?:[-–/:]\d[\d.,]*)*[%€£$)\]*†‡§– ]*(?:\^\w+)?")
_DIGITS_IN_GROUPS = re.compile(r"\+?\d+(?: \d+)+")
_THOUSANDS = re.compile(r"\+?\d{1,3}(?: \d{3})+")
_LONGEST_TELEPHONE = 13  # Digits. Two whole numbers have more.
_CUT_RANGE = re.compile(r"\d[:./]\d+ ?[-–]$")
_CURRENCY = ("$", "€", "£", "¥")
_CAPTION = re.compile(
    r"(?i:tab(?:le|elle|leau|la|ella|el|\.)|exhibit|fig(?:ure|\.)|chart|abbildung|cuadro)\s*[A-Z]{0,3}[-.]?[\dIVX]"
)
_NOTE = re.compile(r"(?i:(?:data )?sources?|notes?|quelle|fuente|abbreviations?)\s*[:.]|(?i:see notes?)\b")
_ITEM_MARK = re.compile(rf"[{BULLETS}☐☒*†‡§–-]|\(?(?:\d{{1,3}}(?:\.\d+)*|[a-zA-Z]|[ivx]{{1,4}})[.)]|\[\w+\]")


@dataclass(eq=False)
class Phrase:
    """Words that stand close together on one line."""

    words: list[Word]

    @cached_property
    def box(self) -> Box:
        return Box.around([word.box for word in self.words])

    @cached_property
    def text(self) -> str:
        return " ".join([word.text for word in self.words])

    @cached_property
    def size(self) -> float:
        return max([word.style.size for word in self.words])

    @cached_property
    def is_number(self) -> bool:
        return is_number(self.text)

    @property
    def is_bold(self) -> bool:
        return is_bold(self.words)

    @property
    def is_item_mark(self) -> bool:
        """Whether it is what a list puts before an item, such as `3.` or `(b)`."""
        return bool(_ITEM_MARK.fullmatch(self.text))


@dataclass(eq=False)
class TextLine:
    phrases: list[Phrase]
    leaders: int = 0
    """How many of its gaps have dots across them."""

    @cached_property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase.words]

    @cached_property
    def box(self) -> Box:
        return Box.around([phrase.box for phrase in self.phrases])

    @cached_property
    def text(self) -> str:
        return " ".join([phrase.text for phrase in self.phrases])

    @cached_property
    def size(self) -> float:
        return max([phrase.size for phrase in self.phrases])


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_measure(text: str) -> bool:
    """Whether it opens with a figure, which a unit or more may follow, as in `230 V AC`."""
    return is_number(text.partition(" ")[0])


def is_cut_number(above: str, below: str) -> bool:
    """Whether two lines are the halves of one telephone number, or of a range of times or dates."""
    if _CUT_RANGE.search(above):
        return below[0].isdigit() and not _CUT_RANGE.search(below)
    if not _DIGITS_IN_GROUPS.fullmatch(above) or _THOUSANDS.fullmatch(above):
        return False
    return below.replace(" ", "").isdecimal() and sum(map(str.isdigit, above + below)) <= _LONGEST_TELEPHONE


def is_caption_or_note(text: str) -> bool:
    return bool(_CAPTION.match(text) or _NOTE.match(text))


def without_leaders(line: list[Word]) -> list[Word]:
    """Without the dots that lead the eye from a label to its figure."""
    dots = [not word.text.strip(".…") for word in line]
    if not any(dots):
        return line
    return [
        word
        for index, word in enumerate(line)
        if not dots[index] or (len(word.text) < 4 and not _is_in_row_of_dots(line, dots, index))
    ]


def text_lines(words: Iterable[Word], verticals: Sequence[Rule] = ()) -> list[TextLine]:
    """The words as lines of phrases, from top to bottom."""
    lines = []
    for printed in lines_by_height(words):
        if line := without_leaders(printed):
            y = line[0].box.y
            borders = [rule.at for rule in verticals if rule.start < y < rule.end]
            phrases = [[line[0]]]
            for index, word in enumerate(line[1:], 1):
                if _is_apart(phrases[-1], word, borders) and not _is_stretched_space(line, index, borders):
                    phrases.append([word])
                else:
                    phrases[-1].append(word)
            leaders = (
                sum(word in line and after not in line for word, after in pairwise(printed))
                if line != printed
                else 0
            )
            lines.append(TextLine([Phrase(phrase) for phrase in phrases], leaders))
    return lines


def _is_in_row_of_dots(line: Sequence[Word], dots: Sequence[bool], index: int) -> bool:
    beside = [other for other in (index - 1, index + 1) if 0 <= other < len(line) and dots[other]]
    return any(line[other].box.gap(line[index].box) < CELL_GAP * line[index].style.size for other in beside)


def _is_stretched_space(line: Sequence[Word], index: int, borders: Sequence[float]) -> bool:
    """Whether the gap before this word is one of several equal ones in a sentence, as justified text has."""

    def gap(position: int) -> float:
        return line[position].box.left - line[position - 1].box.right

    size = line[index].style.size
    if gap(index) > _WIDEST_SPACE * size or any(
        line[index - 1].box.x < x < line[index].box.x for x in borders
    ):
        return False
    first = last = index
    while first > 1 and index - first < 8 and abs(gap(first - 1) - gap(index)) < 0.1 * size:
        first -= 1
    while last + 1 < len(line) and last - index < 8 and abs(gap(last + 1) - gap(index)) < 0.1 * size:
        last += 1
    words = line[first - 1 : last + 1]
    fewest = 4 if gap(index) < _WIDEST_SPACE / 2 * size else 6
    return (
        len(words) >= fewest
        and sum(word.text[0].islower() and len(word.text) > 1 for word in words) > len(words) / 2
    )


def _is_apart(phrase: Sequence[Word], word: Word, borders: Sequence[float]) -> bool:
    before = phrase[-1]
    if any(before.box.right - 1 <= x <= word.box.left + 1 for x in borders):
        return True
    gap = (word.box.left - before.box.right) / max(before.style.size, word.style.size)
    if gap < WIDE_SPACE:
        return False
    # Accounts put the sign at the left of its column. In `9,90 €` it belongs to the figure before it.
    if before.text in _CURRENCY and is_number(word.text):
        return len(phrase) > 1 and is_number(phrase[-2].text)
    if len(phrase) == 1 and before.text in BULLETS and gap < 3 and len(word.text) > 1:
        return False
    if is_number(before.text) and before.text[-1] != "," and (is_number(word.text) or word.text in _CURRENCY):
        return True
    return gap > (1 if word.style.monospaced else CELL_GAP)
