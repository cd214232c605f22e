"""Rich text in Optimizely's structured format: a tree of typed nodes, with the text in its leaves."""

from html import escape
from typing import Any

from kb_assets.sources.cms.text import Fields

_LEVELS = ("one", "two", "three", "four", "five", "six")
_TAGS = {
    "paragraph": "p",
    "bulleted-list": "ul",
    "numbered-list": "ol",
    "list-item": "li",
    "quote": "blockquote",
    "link": "a",
    "image": "img",
    **{f"heading-{word}": f"h{level}" for level, word in enumerate(_LEVELS, 1)},
    **{tag: tag for tag in ("table", "thead", "tbody", "tr", "th", "td", "pre", "code", "br", "div")},
}
_MARKS = {"bold": "strong", "italic": "em", "code": "code", "strikethrough": "s"}
_ATTRIBUTES = ("alt", "colspan", "rowspan", "data-contentlink")


def html_of(value: Fields) -> str | None:
    """The HTML of rich text that is structured, or given in both formats. None for any other value."""
    if isinstance(value.get("html"), str) and any(map(_is_tree, value.values())):
        return str(value["html"])
    return _rendered(value) if _is_tree(value) else None


def _is_tree(value: object) -> bool:
    return isinstance(value, dict) and value.get("type") == "richText"


def _rendered(root: Fields) -> str:
    parts: list[str] = []
    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
        elif isinstance(node.get("text"), str):
            parts.append(_leaf(node))
        else:
            tag = _TAGS.get(str(node.get("type")), "span")
            parts.append(f"<{tag}{_attributes(tag, node)}>")
            if tag not in ("br", "img"):
                pending.append(f"</{tag}>")
            pending += reversed([child for child in node.get("children") or () if isinstance(child, dict)])
    return "".join(parts).removeprefix("<span>").removesuffix("</span>")


def _leaf(node: Fields) -> str:
    html = escape(node["text"])
    for mark, tag in _MARKS.items():
        if node.get(mark):
            html = f"<{tag}>{html}</{tag}>"
    return html


def _attributes(tag: str, node: Fields) -> str:
    values = {name: node.get(name) for name in _ATTRIBUTES} | {
        "href" if tag == "a" else "src": node.get("url")
    }
    return "".join(f' {name}="{escape(str(value))}"' for name, value in values.items() if value)
