"""Words with their place and style, which is all that a page says about its text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kb_assets.model.blocks import Span, Text

RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
BULLETS = "•◦▪▫■□●○‣⁃∙·➢►✓"


class Box(NamedTuple):
    """A rectangle in points, from the top left of the page as it is read."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def x(self) -> float:
        """Halfway from left to right."""
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        """Halfway from top to bottom."""
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left - 1 <= x <= self.right + 1 and self.top - 1 <= y <= self.bottom + 1

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def gap(self, other: "Box") -> float:
        """The horizontal distance to the other. It is negative if one is above the other."""
        return max(other.left - self.right, self.left - other.right)

    def is_level_with(self, other: "Box", share: float = 0.45) -> bool:
        """Whether this share of the lower one's height is beside the other."""
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared >= share * min(self.bottom - self.top, other.bottom - other.top)

    def turned(self, angle: int) -> "Box":
        """Where it is after the page is turned clockwise, by a multiple of 90 degrees, about its corner."""
        box = self
        for _ in range(angle % 360 // 90):
            box = Box(-box.bottom, box.left, -box.top, box.right)
        return box


class Style(NamedTuple):
    size: float
    bold: bool
    monospaced: bool


class Word(NamedTuple):
    text: str
    box: Box
    style: Style
    angle: int = 0
    """Degrees anticlockwise from the direction of most of the page's text."""
    content_id: int = -1
    """The number by which a tagged PDF's structure tree refers to it."""
    link: str | None = None
    struck: bool = False

    def turned(self, angle: int) -> "Word":
        return self._replace(box=self.box.turned(angle), angle=(self.angle - angle) % 360)


def rows(words: Iterable[Word]) -> Iterator[list[Word]]:
    """Runs of consecutive words on one baseline."""
    row: list[Word] = []
    for word in words:
        if row and not (row[-1].box.is_level_with(word.box) or row[0].box.is_level_with(word.box)):
            yield row
            row = []
        row.append(word)
    if row:
        yield row


def lines_by_height(words: Iterable[Word]) -> list[list[Word]]:
    """The words as lines from top to bottom, each from left to right, in whatever order they were drawn."""
    lines: list[list[Word]] = []
    tallest = None
    for word in sorted(words, key=lambda word: word.box.bottom):
        if tallest and tallest.is_level_with(word.box, 0.62):
            lines[-1].append(word)
            if word.box.height > tallest.height + 0.5:
                tallest = word.box
        else:
            lines.append([word])
            tallest = word.box
    return [sorted(line, key=lambda word: word.box.left) for line in lines]


def is_code(words: Sequence[Word]) -> bool:
    return all(word.style.monospaced for word in words)


def is_bold(words: Sequence[Word]) -> bool:
    """Whether all that has letters is bold. Figures and signs often come from another font."""
    lettered = [word for word in words if any(map(str.isalpha, word.text))]
    return all(word.style.bold for word in lettered) and any(word.style.bold for word in words)


def is_right_to_left(words: Sequence[Word]) -> bool:
    """Whether most of the words that have letters are Hebrew, Arabic or the like."""
    found = sum(bool(RIGHT_TO_LEFT.search(word.text)) for word in words)
    return found > 0 and 2 * found >= sum(any(map(str.isalpha, word.text)) for word in words)


def in_reading_order(line: Sequence[Word]) -> Sequence[Word]:
    """Orders a line that has right-to-left words by their places. A phrase in the other script keeps its own order."""
    if not RIGHT_TO_LEFT.search("".join([word.text for word in line])):
        return line
    leftwards = is_right_to_left(line)
    ordered = sorted(line, key=lambda word: word.box.x, reverse=leftwards)

    def is_foreign(word: Word) -> bool:
        return any(map(str.isalpha, word.text)) and bool(RIGHT_TO_LEFT.search(word.text)) != leftwards

    result: list[Word] = []
    for foreign, run in groupby(ordered, is_foreign):
        phrase = list(run)
        result += phrase[::-1] if foreign else phrase
    return result


def spans_of(words: Sequence[Word]) -> Text:
    """The words as text, with their links and what is struck out."""
    spans: list[Span] = []
    for (link, struck), run in groupby(words, lambda word: (word.link, word.struck)):
        if spans:
            spans.append(Span(" "))
        spans.append(Span(" ".join([word.text for word in run]), link=link, struck=struck))
    return tuple(spans)
