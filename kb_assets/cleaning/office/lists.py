"""The numbers and bullets before list items. Files do not store them, and text refers to them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kb_assets.cleaning.numerals import roman
from kb_assets.cleaning.symbols import as_drawn

DEEPEST_LEVEL = 8

_MEANINGFUL_BULLETS = frozenset("☐☑☒✓✔✗✘✕✖")
_LONGEST_TEMPLATE = 100


class Label(NamedTuple):
    level: int
    text: str
    """Such as `3.`, `2.1` or `(b)`. Empty for a plain bullet."""

    @property
    def number(self) -> int | None:
        """The number, if Markdown can count it. Any other label becomes part of a bullet's text."""
        return int(self.text[:-1]) if re.fullmatch(r"[0-9]{1,8}[.)]", self.text) else None


class Level(NamedTuple):
    """How one level of a list is marked, in Word's terms."""

    form: str = "bullet"
    """`bullet`, `none`, `decimal`, `decimalZero`, or `lower` or `upper` with `Letter` or `Roman`."""
    template: str = ""
    """The bullet, or text in which `%2` stands for the second level's number."""
    start: int = 1
    font: str = ""
    restarts: bool = True
    """Whether it counts from the start again after an item of a higher level."""
    is_legal: bool = False
    """Whether the numbers of higher levels are shown in digits, whatever their own form."""


class ItemCounter:
    """Counts the items of one list."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def restart(self, depth: int, number: int) -> None:
        """Give this number to the next item at this depth."""
        self._counts[depth] = number - 1

    def next(self, levels: Sequence[Level], depth: int) -> Label | None:
        """Count an item, and return its label. `levels` has an entry for each depth."""
        counts, level = self._counts, levels[depth]
        for above in range(depth):
            counts.setdefault(above, levels[above].start)
        counts[depth] = counts[depth] + 1 if depth in counts else level.start
        for deeper in [at for at in counts if at > depth and levels[at].restarts]:
            del counts[deeper]
        if level.form == "bullet":
            return bullet(depth, level.template, level.font)

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            return _spelled(counts.get(at, 1), "decimal" if level.is_legal else levels[at].form)

        text = re.sub(r"%([1-9])", number, level.template[:_LONGEST_TEMPLATE]).strip()
        return Label(depth, text) if text else None


def bullet(depth: int, character: str, font: str) -> Label:
    """Return a bullet's label. A tick, a cross or a check box is kept, since it says something about the item."""
    drawn = as_drawn(character, font).strip()
    return Label(depth, drawn if drawn in _MEANINGFUL_BULLETS else "")


def _spelled(number: int, form: str) -> str:
    text = ""
    if form.endswith("Letter") and 0 < number < 800:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman"):
        text = roman(number)
    elif form != "none":
        text = str(number).zfill(2 if form == "decimalZero" else 1)
    return text.upper() if form.startswith("upper") else text
