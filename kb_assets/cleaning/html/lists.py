"""The marks that a browser puts before a list's items: numbers, letters and check boxes."""

import re
from collections.abc import Sequence

from kb_assets.cleaning.html.styles import look_of
from kb_assets.cleaning.html.tree import Element
from kb_assets.cleaning.numerals import letters, roman
from kb_assets.model.blocks import Block, ListBlock, Paragraph, check_box, labelled_list, plain

_BY_STYLE = {
    "decimal": "1",
    "lower-alpha": "a",
    "lower-latin": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    "lower-roman": "i",
    "upper-roman": "I",
}
# As Sphinx and Asciidoctor write them.
_BY_CLASS = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
_BOXES = (check_box(True), check_box(False))
_NUMBER = re.compile(r"\s*(-?\d{1,8})\s*")

Item = tuple[Element | None, Sequence[Block]]
"""An `li`, or None for text that stands in a list without one, and its blocks."""


def list_block(element: Element, items: Sequence[Item]) -> ListBlock:
    """The list, with each item under the number or letter that a browser gives it."""
    contents = [_with_check_box(element, item, blocks) for item, blocks in items]
    kind = _numbering(element)
    if kind is None:
        return ListBlock(tuple(filter(None, contents)))
    numbers = _numbers(element, [item for item, _ in items])
    while not contents[-1]:
        del contents[-1], numbers[-1]
    first = numbers[0]
    if kind == "1" and first >= 0 and numbers == list(range(first, first + len(numbers))):
        return ListBlock(tuple(contents), first)
    labels = [f"{_spelled(number, kind)}." for number in numbers]
    return labelled_list([(label, blocks) for label, blocks in zip(labels, contents, strict=True) if blocks])


def _numbering(element: Element) -> str | None:
    """One of the values of `type`, or None for bullets."""
    for word in (look_of(element.get("style")).list_style or "").split():
        if word in _BY_STYLE:
            return _BY_STYLE[word]
    if element.tag != "ol":
        return None
    if element.get("type") in _BY_STYLE.values():
        return element.get("type")
    return next((_BY_CLASS[name] for name in sorted(element.classes) if name in _BY_CLASS), "1")


def _numbers(element: Element, items: Sequence[Element | None]) -> list[int]:
    step = -1 if "reversed" in element.attrs else 1
    number = _stated(element, "start", len(items) if step < 0 else 1)
    numbers = []
    for item in items:
        if item:
            number = _stated(item, "value", number)
        numbers.append(number)
        number += step
    return numbers


def _stated(element: Element, attribute: str, default: int) -> int:
    match = _NUMBER.fullmatch(element.get(attribute))
    return int(match[1]) if match else default


def _spelled(number: int, kind: str) -> str:
    if kind == "1":
        return str(number)
    text = letters(number) if kind in "aA" else roman(number)
    return text.upper() if kind.isupper() else text


def _with_check_box(element: Element, item: Element | None, blocks: Sequence[Block]) -> tuple[Block, ...]:
    """The item's blocks, with its check box, if it is a task, on the line of its text."""
    opening = plain(blocks[0].text) if blocks and isinstance(blocks[0], Paragraph) else ""
    if opening in _BOXES and len(blocks) > 1:
        return labelled_list([(opening, blocks[1:])]).items[0]
    is_done = _task_state(element, item) if item and (item.attrs or element.attrs) else None
    if is_done is None or not blocks or opening.startswith(_BOXES):
        return tuple(blocks)
    return labelled_list([(check_box(is_done), blocks)]).items[0]


def _task_state(element: Element, item: Element) -> bool | None:
    """Whether the item is ticked, or None if it is no task, in the attributes of Confluence, Tiptap and Quill."""
    stated = item.get("data-checked") or item.get("aria-checked") or element.get("data-checked")
    if stated in ("true", "false"):
        return stated == "true"
    if item.get("data-list") in ("checked", "unchecked"):
        return item.get("data-list") == "checked"
    return "checked" in item.classes if "inline-task-list" in element.classes else None
