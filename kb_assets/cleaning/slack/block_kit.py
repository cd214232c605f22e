"""A message's `blocks`: rich text as people type it, and the layouts that apps post."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kb_assets.cleaning.slack import mrkdwn
from kb_assets.cleaning.slack.mrkdwn import Names
from kb_assets.model.blocks import Block, Code, ListBlock, Paragraph, Quote, Span, Table, Text, literal, plain
from kb_assets.model.render import to_text

_DEEPEST_LIST = 8


class _Element(Struct):
    type: str = ""
    text: "str | _Element" = ""
    title: "str | _Element" = ""
    elements: "list[_Element]" = []
    fields: "list[_Element]" = []
    rows: "list[list[_Element | None]]" = []
    style: str | dict[str, Any] = ""
    indent: int = 0
    offset: int = 0
    language: str = ""
    url: str = ""
    user_id: str = ""
    channel_id: str = ""
    range: str = ""
    name: str = ""
    fallback: str = ""


def blocks(raw: list[Any], names: Names) -> list[Block]:
    """Empty if they hold no text, or are of a shape that is not known: the message's `text` then serves."""
    try:
        found = _blocks(msgspec.convert(raw, list[_Element], strict=False), names)
    except msgspec.ValidationError:
        return []
    return found if to_text(found) else []


def _blocks(elements: list[_Element], names: Names) -> list[Block]:
    found: list[Block] = []
    for element in elements:
        if element.type == "rich_text_list":
            items = tuple(tuple(_block(item, names)) for item in element.elements)
            listed = ListBlock(items, element.offset + 1 if element.style == "ordered" else None)
            found[-1:] = _nested(tuple(found[-1:]), listed, min(element.indent, _DEEPEST_LIST))
        else:
            found += _block(element, names)
    return found


def _nested(before: tuple[Block, ...], listed: ListBlock, depth: int) -> tuple[Block, ...]:
    """Slack sends a sublist as the next list, with an indent."""
    if depth > 0 and before and isinstance(outer := before[-1], ListBlock) and outer.items:
        last = _nested(outer.items[-1], listed, depth - 1)
        return (*before[:-1], replace(outer, items=(*outer.items[:-1], last)))
    return (*before, listed)


def _block(element: _Element, names: Names) -> Iterator[Block]:
    text = element.text
    match element.type:
        case "rich_text_section":
            yield from _paragraphs(_spans(element, names))
        case "rich_text_quote":
            yield Quote(tuple(_paragraphs(_spans(element, names))))
        case "rich_text_preformatted":
            yield Code(plain(_spans(element, names)).removesuffix("\n"), element.language)
        case "table" if element.rows:
            width = max(map(len, element.rows))
            header, *rows = (
                tuple(literal(to_text(_block(cell, names)) if cell else "") for cell in row)
                + ((),) * (width - len(row))
                for row in element.rows
            )
            yield Table(header, tuple(rows))
        case "actions" | "input" | "button":
            return
        case "mrkdwn" | "markdown" if isinstance(text, str):
            yield from mrkdwn.blocks(text, names)
        case _:
            for part in (element.title, text):
                yield from _paragraphs(literal(part)) if isinstance(part, str) else _block(part, names)
            yield from _blocks([*element.fields, *element.elements], names)


def _paragraphs(text: Text) -> Iterator[Paragraph]:
    spans: list[Span] = []
    for span in (*text, Span("\n\n")):
        for index, piece in enumerate(span.text.split("\n\n")):
            if index:
                if plain(tuple(spans)).strip():
                    spans[0] = replace(spans[0], text=spans[0].text.lstrip("\n"))
                    spans[-1] = replace(spans[-1], text=spans[-1].text.rstrip("\n"))
                    yield Paragraph(tuple(each for each in spans if each.text))
                spans = []
            spans += [replace(span, text=piece)] * bool(piece)


def _spans(section: _Element, names: Names) -> Text:
    return tuple(_span(element, names) for element in section.elements)


def _span(element: _Element, names: Names) -> Span:
    text = element.text if isinstance(element.text, str) else ""
    span = {
        "link": mrkdwn.link(text or element.url, element.url),
        "user": Span(f"@{names.get(element.user_id, element.user_id)}"),
        "channel": Span(f"#{names.get(element.channel_id, element.channel_id)}"),
        "usergroup": Span("@group"),
        "broadcast": Span(f"@{element.range}"),
        "emoji": Span(f":{element.name}:"),
    }.get(element.type, Span(text or element.fallback))
    style = element.style if isinstance(element.style, dict) else {}
    if style.get("code"):
        return replace(span, code=True)
    strong, emphasis, struck = (bool(style.get(name)) for name in ("bold", "italic", "strike"))
    return replace(span, strong=strong, emphasis=emphasis, struck=struck)
