"""Finds the headings that an author made with large or bold type, and not with a style."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_LONGEST = 120
_SHORTEST_PROSE = 60
_LARGER = 1.1
_MUCH_LARGER = 1.3


class Appearance(NamedTuple):
    """How a paragraph that has text looks."""

    text: str
    size: float
    """That of its smallest type."""
    is_bold: bool
    level: int | None
    """The level that its style gives it, if that is a heading's."""
    stands_alone: bool
    """It is not in a list or a table, and is no code or caption."""


def manual_headings(paragraphs: Sequence[Appearance]) -> dict[int, int]:
    """Return the level of each paragraph that only looks like a heading, by its index."""
    sizes: Counter[float] = Counter()
    for paragraph in paragraphs:
        if paragraph.level is None and not (paragraph.is_bold and _could_be_one(paragraph)):
            sizes[paragraph.size] += len(paragraph.text)
    if not sizes:
        return {}
    body_size = sizes.most_common(1)[0][0]
    # The last paragraph has nothing to head.
    candidates = {index: each for index, each in enumerate(paragraphs[:-1]) if _could_be_one(each)}
    found = {
        index: each
        for index, each in candidates.items()
        if each.size > body_size and each.size >= body_size * (_LARGER if each.is_bold else _MUCH_LARGER)
    }
    styled = {each.level: each.size for each in paragraphs if each.level}
    if not styled:
        found |= _in_bold_alone(candidates, paragraphs, body_size)
    ranks = sorted({each.size for each in found.values()}, reverse=True)
    return {
        index: _level_among(styled, each.size) if styled else min(2 + ranks.index(each.size), 6)
        for index, each in found.items()
    }


def _could_be_one(paragraph: Appearance) -> bool:
    text = paragraph.text
    is_a_name = len(text) <= _LONGEST and "\n" not in text and text[-1] not in ".,;!。"
    return paragraph.level is None and paragraph.stands_alone and is_a_name and any(map(str.isalpha, text))


def _in_bold_alone(
    candidates: dict[int, Appearance], paragraphs: Sequence[Appearance], body_size: float
) -> dict[int, Appearance]:
    """Bold lines of ordinary size are headings only if that is the document's habit, and each heads some prose."""
    found = {
        index: each
        for index, each in candidates.items()
        if each.is_bold
        and each.size >= body_size
        and not each.text.endswith(":")
        and not paragraphs[index + 1].is_bold
        and len(paragraphs[index + 1].text) > max(len(each.text), _SHORTEST_PROSE)
    }
    return found if len(found) > 1 else {}


def _level_among(styled: dict[int, float], size: float) -> int:
    """One below the deepest styled heading that is larger."""
    return max((level + 1 for level, other in styled.items() if other > size), default=min(styled))
