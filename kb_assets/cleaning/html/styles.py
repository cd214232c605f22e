"""The few styles that change what text says: struck out, raised, set in a symbol font, or lettered."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from kb_assets.cleaning.html.names import names
from kb_assets.cleaning.symbols import as_drawn, is_symbol_font

STRUCK_CLASSES = names("line-through text-decoration-line-through strikethrough strike")
"""As Tailwind, Bootstrap and Sphinx name it, in style sheets that are not in the page."""

_MATTERS = re.compile(
    r"line-through|:\s*(?:super|sub)\b|(?:lower|upper)-(?:alpha|latin|roman)"
    r"|family:\s*['\"]?(?:[Ss]ymbol|[Ww]ingdings|[Ww]ebdings)"
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_MOST_RULES = 100


class Look(NamedTuple):
    """What an element's `style` says about its text."""

    is_struck: bool
    shift: str | None
    """`sup` or `sub`."""
    font: str | None
    list_style: str | None


@lru_cache(maxsize=4096)
def look_of(style: str) -> Look:
    declared = {}
    for declaration in style.lower().replace("!important", "").split(";"):
        name, _, value = declaration.partition(":")
        declared[name.strip()] = value.strip()
    return Look(
        "line-through" in declared.get("text-decoration-line", declared.get("text-decoration", "")),
        {"super": "sup", "sub": "sub"}.get(declared.get("vertical-align", "")),
        declared.get("font-family"),
        declared.get("list-style-type") or declared.get("list-style"),
    )


def apply_style_sheets(page: LexborHTMLParser) -> None:
    """Copy the rules that matter from the page's own `style` elements to the elements that they select.

    Word and Google Docs export all their formatting that way. Rules inside `@media` and the like are passed over.
    """
    rules = [
        rule
        for sheet in page.css("style:not([media=print])")
        if _MATTERS.search(css := sheet.text())
        for rule in _top_level_rules(_COMMENT.sub("", css))
        if _MATTERS.search(rule[1])
    ]
    # Each goes before what the element has, so that a later rule, and the element's own style, win.
    for selector, declarations in reversed(rules[:_MOST_RULES]):
        kept = ";".join(filter(_MATTERS.search, declarations.split(";")))
        with suppress(SelectolaxError):  # Such as `::before`, which selects no element.
            for node in page.css(selector):
                node.attrs["style"] = f"{kept};{node.attrs.get('style') or ''}"


def _top_level_rules(css: str) -> list[tuple[str, str]]:
    """Each rule's selector and declarations."""
    rules = []
    depth = 0
    for piece in css.split("}"):
        *openings, declarations = piece.split("{")
        if not depth and len(openings) == 1 and (selector := openings[0].rpartition(";")[2].strip()):
            rules.append((selector, declarations))
        depth = max(depth + len(openings) - 1, 0)
    return rules


def keep_symbol_fonts(page: LexborHTMLParser) -> None:
    """Write the text of `<font face="Symbol">` as it is drawn, before `font` elements are unwrapped."""
    for font in page.css("font[face]"):
        if not is_symbol_font(face := font.attrs["face"]):
            continue
        pending = [*font.iter(include_text=True)]
        while pending:
            node = pending.pop()
            if node.is_text_node:
                node.replace_with(as_drawn(node.text_content or "", face))
            elif not (node.tag == "font" and "face" in node.attrs):
                pending += node.iter(include_text=True)
