"""Counts the list items of one shape, in both of PowerPoint's formats."""

from kb_assets.cleaning.office.lists import DEEPEST_LEVEL, ItemCounter, Label, Level

_FORMS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}
_TEMPLATES = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


class Numbers:
    def __init__(self) -> None:
        self._counter = ItemCounter()
        self._levels = [Level()] * (DEEPEST_LEVEL + 1)

    def next(self, depth: int, scheme: str, start: int) -> Label | None:
        """Return the label of an item that is numbered in a scheme such as `alphaLcParenBoth`."""
        template = next((shape for ending, shape in _TEMPLATES.items() if scheme.endswith(ending)), "{}.")
        level = Level(_FORMS.get(scheme[:7], "decimal"), template.format(f"%{depth + 1}"), start)
        if self._levels[depth] != level:
            self._levels[depth] = level
            self._counter.restart(depth, start)
        return self._counter.next(self._levels, depth)

    def interrupt(self, depth: int) -> None:
        """Note a paragraph that has no number. Counting starts again at its depth and below."""
        self._levels[depth:] = [Level()] * (DEEPEST_LEVEL + 1 - depth)
