"""Inline tokens to spans."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from urllib.parse import urljoin

from markdown_it.common.html_blocks import block_names
from markdown_it.token import Token
from msgspec.structs import replace

from kb_assets.cleaning.html.styles import STRUCK_CLASSES, look_of
from kb_assets.model.blocks import Span, Text

_STYLES = {
    **dict.fromkeys(["code", "kbd", "tt", "samp"], "code"),
    **dict.fromkeys(["strong", "b"], "strong"),
    **dict.fromkeys(["em", "i"], "emphasis"),
    **dict.fromkeys(["s", "del", "strike"], "struck"),
}
INLINE_ELEMENTS = frozenset(
    {
        *_STYLES,
        "a",
        "img",
        "br",
        "wbr",
        "span",
        "sub",
        "sup",
        "u",
        "ins",
        "mark",
        "small",
        "abbr",
        "dfn",
        "font",
        "picture",
    }
)
_VOID = frozenset({"img", "br", "wbr", "hr"})
_MEDIA = frozenset({"source", "track", "video", "audio"})
_SOURCE_SUFFIX = re.compile(r"\.(?:mdx?|markdown|[qr]md|rst|adoc|ipynb)(?![^#?])", re.IGNORECASE)
_SOURCE_FILE = re.compile(rf"[^:#?]*{_SOURCE_SUFFIX.pattern}", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([A-Za-z][\w.-]*)")


def spans(tokens: Sequence[Token], base_url: str | None) -> Text:
    """A tag that is never closed, as in `List<T>` or `--out <dir>`, is what the author wrote: text."""
    found: list[Span] = []
    styles: Counter[str] = Counter()
    link: str | None = None
    open_spans: list[bool] = []  # Whether each strikes its text out.
    closed = {tag[2].lower() for token in tokens if (tag := _tag(token)) and tag[1]}
    for index, token in enumerate(tokens):
        text = token.content
        if token.type in ("link_open", "link_close"):
            link = _resolved(str(token.attrGet("href") or ""), base_url)
        elif token.nesting:
            styles[_STYLES[token.tag]] += token.nesting
        elif token.type in ("softbreak", "hardbreak"):
            text = " " if token.type == "softbreak" else "\n"
        elif token.type == "image":
            text = "".join(span.text for span in spans(token.children or (), None))
        elif token.type == "footnote_ref":
            text = f"[{token.meta['label']}]"
        elif token.type == "html_inline" and text.startswith("<!--"):
            continue
        elif (tag := _tag(token)) and _is_markup(name := tag[2].lower(), text, closed):
            if name in _STYLES:
                styles[_STYLES[name]] += -1 if tag[1] else 1
            elif name == "span" and not tag[1]:
                open_spans.append(_strikes_out(text))
                styles["struck"] += open_spans[-1]
            elif name == "span" and open_spans:
                styles["struck"] -= open_spans.pop()
            elif name == "a":
                link = _resolved(attribute(text, "href"), base_url)
            breaks_line = name == "br" or (name in block_names and name not in _MEDIA)
            text = "\n" if breaks_line else attribute(text, "alt")
            if name in ("sup", "sub") and found:
                following = [each.content for each in tokens[index + 1 : index + 8] if each.content]
                text = _sign(found[-1].text, f"{tag[1]}{name}", following)
            if text == "\n" and name != "br" and found and found[-1].text.endswith("\n"):
                continue
        if text:
            is_code = token.type == "code_inline" or styles["code"] > 0
            found.append(
                Span(text, is_code, styles["strong"] > 0, styles["emphasis"] > 0, styles["struck"] > 0, link)
            )
    return tuple(
        replace(style, text="".join(span.text for span in run))
        for style, run in groupby(found, lambda span: replace(span, text=""))
    )


def _strikes_out(tag: str) -> bool:
    classes = attribute(tag, "class").lower().split()
    return look_of(attribute(tag, "style")).is_struck or not STRUCK_CLASSES.isdisjoint(classes)


def _sign(before: str, tag: str, following: Sequence[str]) -> str:
    """What stands for a `sup` or `sub` tag. Run together, 2 to the power of 31 would read as 231."""
    is_after_a_number = before[-1].isdigit() or (
        tag == "sup" and before[-1] in ".,%" and before[-2:-1].isdigit()
    )
    if not is_after_a_number or not following or not following[0].lstrip("-−")[:1].isdigit():
        return ""
    if tag == "sup":
        return " " if following[2:4] in (["/", "<sub>"], ["⁄", "<sub>"]) else "^"
    return "_" if tag == "sub" else " "


def attribute(tag: str, name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", tag, re.IGNORECASE)
    return html.unescape(found[1] or found[2] or found[3] or "") if found else ""


def _tag(token: Token) -> re.Match[str] | None:
    return _TAG.match(token.content) if token.type == "html_inline" else None


def _is_markup(name: str, source: str, closed: set[str]) -> bool:
    if name in _MEDIA:
        return "=" in source or name in closed
    if name in ("script", "style", "title") or not (name in INLINE_ELEMENTS or name in block_names):
        return False
    return name in _VOID or name in closed or "=" in source or name == "li"


def _resolved(target: str, base_url: str | None) -> str | None:
    """Return a link's whole address.

    On a published site, a link such as `other.md` stays as written, because no such address exists there.
    """
    if base_url and _SOURCE_FILE.match(target) and not _SOURCE_SUFFIX.search(base_url):
        return target
    try:
        return (urljoin(base_url, target) if base_url and target else target) or None
    except ValueError:
        return None
