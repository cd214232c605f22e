"""The words that Slack shows for a message, gathered from its JSON whatever the shape of its blocks."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

# `<@U1>`, `<#C1|general>` and `<!here>` are shown as names, and `<address|label>` as its label.
_MENTION = re.compile(r"<[@#!][^<>]*>")
_LABELLED_LINK = re.compile(r"<[^<>|]*\|([^<>]*)>")
_CONTROLS = frozenset({"actions", "input", "button", "accessory"})


def shown_text(value: Any) -> str:
    """The text in a message's blocks, or in its `text`, with a line for each piece."""
    return "\n".join(text for text, _ in _pieces(value, is_control=False))


def control_labels(blocks: list[Any]) -> str:
    """The part of that text which is on buttons and menus."""
    return "\n".join(text for text, is_control in _pieces(blocks, is_control=False) if is_control)


def _pieces(value: Any, is_control: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str):
        yield unescape(_LABELLED_LINK.sub(r"\1", _MENTION.sub(" ", value))), is_control
    elif isinstance(value, list):
        for inner in value:
            yield from _pieces(inner, is_control)
    elif isinstance(value, dict):
        is_control = is_control or str(value.get("type")) in _CONTROLS
        for key, inner in value.items():
            if key == "text" or (not isinstance(inner, str) and key != "style"):
                yield from _pieces(inner, is_control or key in _CONTROLS)
