"""What the fields of a form show: a ticked box, a chosen option, or a value that cannot be edited."""

import re

from selectolax.lexbor import LexborNode

from kb_assets.model.blocks import check_box

TAGS = frozenset({"input", "select", "textarea"})

# Themes open menus and tabs with boxes that nobody sees.
_OPENS_SOMETHING = re.compile(
    r"toggle|menu|nav|\btab|switch|drawer|collaps|accordion|dropdown|hidden|sr-only|display:\s*none",
    re.IGNORECASE,
)
_HOLDS_A_LINE = frozenset({"li", "label", "p", "td", "dd"})
_TYPED = frozenset({"", "text", "number", "date", "time", "email", "tel", "url"})


def shown(field: LexborNode) -> str:
    """The text that stands for a field. It is empty for one that only waits for input."""
    attrs = field.attributes
    kind = (attrs.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return check_box("checked" in attrs) if _is_a_box_with_a_label(field, kind) else ""
    if "readonly" not in attrs and "disabled" not in attrs:
        return ""
    if field.tag == "select":
        chosen = field.css_first("option[selected]")
        return chosen.text() if chosen else ""
    if field.tag == "textarea":
        return field.text()
    return attrs.get("value") or "" if kind in _TYPED else ""


def _is_a_box_with_a_label(box: LexborNode, kind: str) -> bool:
    attrs = box.attributes
    hints = " ".join(attrs.get(name) or "" for name in ("class", "id", "name", "style"))
    if "hidden" in attrs or box.parent is None or _OPENS_SOMETHING.search(hints):
        return False
    if box.parent.tag == "td" and not box.parent.text(strip=True):
        return False  # `icons` reads a cell that has no text.
    if box.parent.tag == "label" and not box.parent.text(
        strip=True
    ):  # The text, if any, is beside the label.
        return box.parent.parent is not None and box.parent.parent.tag in ("li", "td")
    if "disabled" in attrs or box.parent.tag in _HOLDS_A_LINE:
        return True
    after = box.next
    if after and after.is_text_node and (after.text_content or "").strip():
        return True
    after = after.next if after and after.is_text_node else after
    # Radio buttons that are followed by labels are how tabs are built.
    return kind == "checkbox" and after is not None and after.tag == "label"
