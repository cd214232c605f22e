"""Gives words the meaning of what is drawn on them or beside them: links, strike lines, bullets and tick boxes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from kb_assets.cleaning.pages.drawing import Drawing, Rule
from kb_assets.cleaning.pages.words import Box, Style, Word
from kb_assets.cleaning.pdf.annotations import Annotations
from kb_assets.cleaning.pdf.frame import Frame

_TICKS = ("x", "X", "✓", "✔", "✗", "✘")
_MOST_SYMBOLS = 400  # A scatter plot has more dots.


class Marks:
    def __init__(self, drawing: Drawing, annotations: Annotations, frame: Frame) -> None:
        self._drawing = drawing
        self._heights = [rule.at for rule in drawing.horizontals]
        self._links = [(frame.box(*place), address) for place, address in annotations.links]
        self._struck = [frame.box(*place) for place in annotations.struck]
        self._tick_boxes = [(frame.box(*place), ticked) for place, ticked in annotations.tick_boxes]

    def applied(self, word: Word) -> Word:
        """The word with its link, and with the line through it. `with_symbols` later checks that line."""
        if self._struck_share(word) > 0.5:
            word = word._replace(struck=True)
        for box, address in self._links:
            if box.top < word.box.y < box.bottom and -box.gap(word.box) > 0.5 * min(
                box.width, word.box.width
            ):
                return word._replace(link=address)
        return word

    def strikes_part_of(self, word: Word) -> bool:
        return 0.15 < self._struck_share(word) < 0.9

    def with_symbols(self, words: list[Word]) -> list[Word]:
        """The page's words with a sign for each tick box and drawn bullet, and without false strikes."""
        if any(word.struck for word in words):
            words = self._without_false_strikes(words)
        for box, ticked in [*self._tick_boxes, *self._drawn_tick_boxes(words)]:
            words = _with_sign(words, "☒" if ticked else "☐", box)
        if len(self._drawing.dots) <= _MOST_SYMBOLS:
            for box in dict.fromkeys(self._drawing.dots):
                if _is_bullet(box, words):
                    words = _with_sign(words, "•", box)
        return words

    def _drawn_tick_boxes(self, words: Sequence[Word]) -> Iterator[tuple[Box, bool]]:
        """The boxes of a form that was printed or flattened, and whether something is drawn in each."""
        frames = self._drawing.small_frames
        if len(frames) > _MOST_SYMBOLS:
            return
        shapes = [*self._drawing.figures, *self._drawing.dots, *(box for box, _ in frames)]
        seen = [box for box, _ in self._tick_boxes]
        for box, is_hollow in sorted(frames, key=lambda frame: -frame[0].area):
            if any(other.holds(box) for other in seen):
                continue
            seen.append(box)
            signs = [word.text for word in words if box.holds(word.box)]
            if not _has_label(box, words) or not all(sign in _TICKS for sign in signs):
                continue
            ticked = bool(signs) or any(box.holds(shape) and shape.area < 0.8 * box.area for shape in shapes)
            if ticked or is_hollow:  # A solid one is the key of a chart.
                yield box, ticked

    def _rules_through(self, box: Box) -> list[Rule]:
        """The rules at about half the height of the word's small letters."""
        first = bisect_left(self._heights, box.top + 0.36 * box.height)
        last = bisect_right(self._heights, box.top + 0.68 * box.height)
        return [rule for rule in self._drawing.horizontals[first:last] if rule.shared(box.left, box.right)]

    def _struck_share(self, word: Word) -> float:
        box = word.box
        if not self._struck and bisect_left(self._heights, box.top) == bisect_left(self._heights, box.bottom):
            return 0
        lengths = [rule.shared(box.left, box.right) for rule in self._rules_through(box)]
        for area in self._struck:
            if area.top < box.y < area.bottom:
                lengths.append(Rule(0, area.left, area.right).shared(box.left, box.right))
        return max(lengths, default=0) / max(box.width, 0.1)

    def _without_false_strikes(self, words: list[Word]) -> list[Word]:
        """A line that strikes words out ends where they do. A chart's grid or a divider goes on."""
        crossed: dict[Rule, list[Word]] = {}
        for word in words:
            for rule in self._rules_through(word.box) if word.struck else ():
                crossed.setdefault(rule, []).append(word)
        spared = set()
        for rule, found in crossed.items():
            around, size = Box.around(word.box for word in found), found[0].style.size
            if max(around.left - rule.start, rule.end - around.right) > 1.2 * size:
                spared.update(found)
        return [word._replace(struck=False) if word in spared else word for word in words]


def _has_label(box: Box, words: Sequence[Word]) -> bool:
    return any(
        word.box.is_level_with(box) and 0 < word.box.gap(box) < 1.6 * word.style.size for word in words
    )


def _is_bullet(dot: Box, words: Sequence[Word]) -> bool:
    """Whether text starts just to its right, and none ends just to its left."""
    near = [word for word in words if word.box.top < dot.y < word.box.bottom and not word.angle]
    near = [word for word in near if word.box.gap(dot) < 1.6 * word.style.size]
    return bool(near) and all(
        word.box.left > dot.right and dot.width < 0.6 * word.style.size for word in near
    )


def _with_sign(words: list[Word], sign: str, place: Box) -> list[Word]:
    """Puts a sign next to the nearest word on its line. It replaces a printed box or tick that it covers."""
    words = [word for word in words if not (len(word.text) == 1 and place.holds(word.box))]
    level = [index for index, word in enumerate(words) if not word.angle and word.box.is_level_with(place)]
    if not level:
        below = (index for index, word in enumerate(words) if word.box.top > place.y)
        index = next(below, len(words))
        return [*words[:index], Word(sign, place, Style(10, False, False)), *words[index:]]
    index = min(level, key=lambda index: words[index].box.gap(place))
    near = words[index]
    if near.box.x < place.x:
        index += 1
    word = Word(sign, near.box._replace(left=place.left, right=place.right), near.style, 0, near.content_id)
    return [*words[:index], word, *words[index:]]
