"""Icons that say something, such as the ticks and crosses of a table that compares plans."""

import re

from selectolax.lexbor import LexborNode

from kb_assets.cleaning.html.names import names

SIGNS = frozenset("✓✔✅✗✘✕❌→›>")
NAMES = names("check check_circle done close cancel")
"""In an icon font that draws a word as its picture."""

STATES = names("deprecated obsolete experimental non-standard required")
"""Icons that are labelled so change what the text beside them means."""

_TICK = re.compile(r"\b(?:fa|bi|icon|lucide|octicon|mdi)-(?:(?:circle-|square-)?check(?:mark)?|tick)\b")
_CROSS = re.compile(r"\b(?:fa|bi|icon|lucide|octicon|mdi)-(?:circle-|square-)?(?:times|xmark|x|cross)\b")


def meaning(cell: LexborNode) -> str:
    """Of a cell that has no text."""
    icon = cell.css_first("svg, i, span:empty, input[type=checkbox]") if cell.first_child else None
    if icon is None or cell.css_first("a, button, img, table"):
        return ""
    attrs = icon.attributes
    if icon.tag == "input":
        return "✓" if "checked" in attrs else ""
    title = icon.css_first("title")
    if label := attrs.get("aria-label") or (title and title.text()):
        return label
    classes = attrs.get("class") or ""
    return "✓" if _TICK.search(classes) else "✗" if _CROSS.search(classes) else ""
