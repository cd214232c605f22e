"""MyST's directives as blocks."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from kb_assets.cleaning import sphinx
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.markdown.boxes import ADMONITIONS, label_of
from kb_assets.cleaning.markdown.myst import Directive
from kb_assets.model.blocks import Block, Code, ListBlock, Paragraph, Quote, Span, Table, Text, literal
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_text

_MOST_CELLS = 1_000_000
_CODE = sphinx.CODE | {"code-cell"}
_ARGUMENT_IS_NO_TEXT = sphinx.UNLABELLED | {"figure", "image", "figure-md", "div", "card-carousel"}
_PROSE = _ARGUMENT_IS_NO_TEXT | {
    *("tab", "tab-item", "dropdown", "toggle", "card", "grid-item", "grid-item-card", "margin", "sidebar"),
    *("topic", "rubric", "epigraph", "pull-quote", "highlights", "table", "list-table", "csv-table"),
    *("exercise", "solution", "button-link", "button-ref"),
}


class Reader(Protocol):
    """What a directive needs of the walker, to read the Markdown inside it."""

    account: Account

    def nested(self, source: str) -> list[Block]: ...
    def label(self, source: str) -> list[Block]: ...
    def inline(self, source: str) -> Text: ...
    def html(self, source: str) -> list[Block]: ...
    def rst(self, source: str) -> list[Block]: ...


def directive_blocks(directive: Directive, reader: Reader, is_colon_fence: bool) -> list[Block] | None:
    """Return the blocks of a directive, or None if its name may as well be a language, as in `{python}`."""
    name, argument, options, body = directive
    if name in ADMONITIONS:
        return [Quote((*reader.label(label_of(name, argument)), *reader.nested(body)))]
    if condition := sphinx.condition_label(name, argument):
        return [Quote((Paragraph((Span(condition, strong=True),)), *reader.nested(body)))]
    if name in sphinx.VERSION_NOTICES:
        version, _, rest = argument.partition(" ")
        label = reader.label(f"{sphinx.VERSION_NOTICES[name]} {version}")
        return [Quote((*label, *reader.nested(f"{rest}\n{body}")))]
    if name == "code-cell" and re.search("remove[-_](?:cell|input)", options.get("tags", "")):
        reader.account.drop("hidden code", body)
        return []
    if name in _CODE:
        language = argument.partition(" ")[0] if name.startswith(("code", "source")) else name
        code = body or (argument if name == "math" else "")
        return [*reader.label(options.get("caption", "")), Code(code, language)]
    if name == "eval-rst":
        return reader.rst(body)
    if name == "raw" and argument == "html":
        return reader.html(body)
    if name in ("include", "literalinclude"):  # It stands where includes are not filled in.
        reader.account.add_unread("include", argument)
    if name == "glossary":  # Its definitions are indented under their terms.
        return reader.nested(re.sub(r"(?m)^(\S.*)\n[ \t]+", r"\1\n: ", body))
    if name in sphinx.UNSHOWN or name == "raw":
        reader.account.drop("table of contents" if name in ("toctree", "contents") else "not shown", body)
        return []
    if name == "literalinclude":
        return [Paragraph((Span("See "), Span(argument, code=True)))]
    if sphinx.SIGNATURES.fullmatch(name):
        signature = Paragraph((Span(argument or name, code=True),))
        return [signature, *reader.nested(sphinx.facts(options)), *reader.nested(body)]
    if name not in _PROSE and not is_colon_fence:
        return None
    label = [] if name in _ARGUMENT_IS_NO_TEXT else reader.label(argument)
    texts = [Paragraph(reader.inline(options[key])) for key in ("alt", "caption") if options.get(key)]
    return [*label, *texts, *_content(directive, reader)]


def _content(directive: Directive, reader: Reader) -> list[Block]:
    has_header = directive.options.get("header-rows", "0") != "0"
    if directive.name == "csv-table":
        header = directive.options.get("header", "")
        try:
            lines = list(csv.reader(io.StringIO(f"{header}\n{directive.body}"), skipinitialspace=True))
        except csv.Error:
            return [Code(directive.body)]
        rows = [[reader.inline(cell) for cell in line] for line in lines if line]
        return grid(rows, has_header or bool(header))
    blocks = reader.nested(directive.body)
    if directive.name == "list-table" and len(blocks) == 1 and isinstance(outer := blocks[0], ListBlock):
        inner = [item[0] for item in outer.items if len(item) == 1 and isinstance(item[0], ListBlock)]
        if len(inner) == len(outer.items):
            return grid([[cell_text(cell) for cell in row.items] for row in inner], has_header)
    return blocks


def grid(rows: Sequence[Iterable[Text]], has_header: bool) -> list[Block]:
    """Return a table of these rows, with the short ones filled out."""
    cells = [tuple(row) for row in rows]
    if not (width := max(map(len, cells), default=0)):
        return []
    if width * len(cells) > _MOST_CELLS:
        raise ItemError(f"has a table of over {_MOST_CELLS:,} cells, the limit; split or exclude it")
    full = [row + ((),) * (width - len(row)) for row in (cells if has_header else [(), *cells])]
    return [Table(full[0], tuple(full[1:]))]


def cell_text(blocks: Sequence[Block]) -> Text:
    """Return blocks as the text of one cell."""
    if len(blocks) == 1 and isinstance(blocks[0], Paragraph):
        return blocks[0].text
    return literal(to_text(blocks))
