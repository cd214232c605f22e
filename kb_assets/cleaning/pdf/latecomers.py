"""Puts words that were drawn after their line back into it.

A browser draws what a style sheet positions, such as a power or a link, after all the other text of the page.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kb_assets.cleaning.pages.words import Word

TOUCHING = 0.12  # Ems, like the next.
_WIDEST_SPACE = 0.45
_CELL = 16  # Points. Words are looked up in a grid, by where they end.
_MOST_IN_A_CELL = 20
_LONGEST_MARK = 3  # Words.


def line_order(words: Sequence[Word]) -> list[int]:
    """Return the words' indexes as they were drawn, but with each latecomer after the word that it follows."""
    endings: dict[tuple[float, float], list[int]] = defaultdict(list)
    late: dict[int, range] = {}
    in_place: list[int] = []
    for run in _runs(words):
        first = words[run[0]].box
        column, row = first.left // _CELL, first.y // _CELL
        near = (
            index
            for x in (column - 1, column, column + 1)
            for y in (row - 1, row, row + 1)
            for index in endings.get((x, y), ())[:_MOST_IN_A_CELL]
        )
        host = next(
            (index for index in near if index not in late and _belongs_after(words, index, run)), None
        )
        if host is not None:
            late[host] = run
            continue
        in_place += run
        for index in run:
            box = words[index].box
            endings[box.right // _CELL, box.y // _CELL].append(index)
    return [each for index in in_place for each in (index, *late.get(index, ()))] if late else in_place


def is_next_to(before: Word, word: Word, widest: float) -> bool:
    """Whether a word follows another on its line, at most so many ems away."""
    gap = (word.box.left - before.box.right) / max(before.style.size, word.style.size)
    return -TOUCHING <= gap <= widest and before.box.is_level_with(word.box, 0.25)


def _runs(words: Sequence[Word]) -> Iterator[range]:
    """The stretches in which each word is drawn right after the one to its left."""
    start = 0
    for index in range(1, len(words) + 1):
        if index == len(words) or not is_next_to(words[index - 1], words[index], _WIDEST_SPACE):
            yield range(start, index)
            start = index


def _belongs_after(words: Sequence[Word], index: int, run: range) -> bool:
    """Whether the run fills a hole after that word, or is a small mark that touches it."""
    before, after, first, last = words[index], words[index + 1], words[run[0]], words[run[-1]]
    if index + 1 == run[0] or not is_next_to(before, first, _WIDEST_SPACE):
        return False
    if is_next_to(last, after, _WIDEST_SPACE):
        return True
    is_free = not before.box.is_level_with(after.box, 0.25) or after.box.left > last.box.right
    is_mark = len(run) <= _LONGEST_MARK and first.style.size < 0.9 * before.style.size
    return is_free and is_mark and is_next_to(before, first, TOUCHING)
