"""Finds the numbers that drafts, filings and manuscripts print in the margin beside their lines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from kb_assets.cleaning.pages.tables.phrases import TextLine, text_lines
from kb_assets.cleaning.pages.words import Box, Word, lines_by_height

_FEWEST = 4
_FEWEST_ON_RULED_PAPER = 20
_STEPS = (1, 2, 5, 10)


def line_numbers(words: Sequence[Word]) -> list[Word]:
    """Numbers that count evenly down a margin, beside prose that reads on. A list or a table keeps its numbers."""
    numbers = [word for word in words if word.text.isdecimal() and len(word.text) < 6 and not word.angle]
    columns = [column for column in _columns(numbers) if _step(column) in _STEPS]
    if not columns:
        return []
    counting = {word for column in columns for word in column}
    others = [word for word in words if word not in counting]
    return [word for column in columns if _is_margin(column, others) for word in column]


def _columns(numbers: Sequence[Word]) -> Iterator[list[Word]]:
    """The numbers that stand above each other, from top to bottom."""
    columns: list[list[Word]] = []
    for word in sorted(numbers, key=lambda word: word.box.x):
        if columns and word.box.x - columns[-1][0].box.x < word.style.size:
            columns[-1].append(word)
        else:
            columns.append([word])
    return (sorted(column, key=lambda word: word.box.top) for column in columns if len(column) > 1)


def _step(column: Sequence[Word]) -> int | None:
    """By how much each number is larger than the one above it, if that is always the same."""
    steps = {int(below.text) - int(above.text) for above, below in pairwise(column)}
    return steps.pop() if len(steps) == 1 else None


def _is_margin(column: Sequence[Word], words: Sequence[Word]) -> bool:
    margin = Box.around(word.box for word in column)
    beside = [word for word in words if margin.top < word.box.y < margin.bottom]
    if not beside or any(word.box.gap(margin) <= 3 for word in beside):
        return False
    if len(column) < _FEWEST and not _counts_lines(beside, column):
        return False
    return _is_ruled_paper(column, words) or _reads_on(beside, column)


def _is_ruled_paper(column: Sequence[Word], words: Sequence[Word]) -> bool:
    """Whether blank lines are numbered too, as on a court's paper. A register's numbers have a name above them."""
    margin = Box.around(word.box for word in column)
    if len(column) < _FEWEST_ON_RULED_PAPER or column[0].text != "1":
        return False
    if any(word.box.gap(margin) < 0 and word.box.y < margin.top for word in words):
        return False
    blank = sum(not any(word.box.is_level_with(number.box, 0.1) for word in words) for number in column)
    return blank >= len(column) / 4


def _counts_lines(words: Sequence[Word], numbers: Sequence[Word]) -> bool:
    """Whether every fifth or tenth line has its number, of which a short page shows only two or three."""
    first, last = int(numbers[0].text), int(numbers[-1].text)
    step = int(numbers[1].text) - first
    return step >= 5 and first % step == 0 and len(lines_by_height(words)) == last - first + 1


def _reads_on(words: Sequence[Word], numbers: Sequence[Word]) -> bool:
    """Whether the numbers often stand in mid-sentence. Those of a list stand where its items start."""
    if sum(word.style.monospaced and not word.text.isalpha() for word in words) > 0.4 * len(words):
        return False  # Code is often discussed by its line numbers.
    lines = text_lines(words)
    prose = list(filter(_is_prose, lines))
    numbered = [line for line in prose if any(line.box.is_level_with(number.box, 0.1) for number in numbers)]
    carried = sum(line.text[0].islower() for line in numbered)
    return len(prose) >= len(lines) / 2 and carried >= max(2, 0.3 * len(numbered))


def _is_prose(line: TextLine) -> bool:
    """Whether it is a line of one column of prose, or of two side by side."""
    return len(line.phrases) <= 2 and all(len(phrase.words) >= 6 for phrase in line.phrases)
