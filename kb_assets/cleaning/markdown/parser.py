"""markdown-it, with the generators' extensions, and mended where CommonMark would drop text."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.common.html_blocks import block_names
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from kb_assets.cleaning.markdown import (
    boxes,
    learn,
    mdx,
    mkdocs,
    myst,
    obsidian,
    pandoc_tables,
    quarto,
    shortcodes,
)
from kb_assets.cleaning.markdown.spans import INLINE_ELEMENTS

MAX_NESTING = 100
"""In the parser's levels. A list takes two, and a quote one."""

_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]
_ELEMENTS = {*block_names, *INLINE_ELEMENTS, "svg", "video", "audio", "object", "math", "button"}
_OPENING = re.compile(r"<!--|</?([A-Za-z][\w-]*)")
_CODE = re.compile(r"`[^`]+`")
_INLINE_RULES = (
    *(shortcodes.inline, shortcodes.expression, learn.inline, myst.role, myst.bare_link),
    *(obsidian.wikilink, quarto.inline, mkdocs.icon, mkdocs.emoji, mkdocs.keys),
)
_HOLDS_MARKDOWN = re.compile(
    r"""<(?:div|figure|details|section|center)\b[^<>]{0,500}\smarkdown\b(?!=["']?0)[^<>]*+>\s*"""
)
_RAW = ("script", "style", "pre", "textarea", "title", "iframe")


@cache
def parser(is_mdx: bool, is_quarto: bool) -> MarkdownIt:
    md = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    md.use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    md.use(dollarmath_plugin, allow_blank_lines=False, allow_labels=False).disable("math_inline")
    blocks = md.block.ruler
    blocks.at("table", _table, {"alt": ["paragraph", "reference"]})
    for rule in (shortcodes.block, learn.block, myst.hidden_line, myst.colon_fence, mkdocs.block):
        blocks.before("table", f"{rule.__module__}.{rule.__name__}", rule, {"alt": _INTERRUPTS})
    blocks.before("table", "api_reference", mkdocs.api_reference, {"alt": _INTERRUPTS})
    blocks.before("table", "fenced_box", boxes.fenced, {"alt": _INTERRUPTS})
    blocks.before("table", "indented_box", boxes.indented, {"alt": _INTERRUPTS})
    blocks.at("html_block", mdx.html_block if is_mdx else _html_block, {"alt": _INTERRUPTS[:3]})
    for inline in _INLINE_RULES:
        md.inline.ruler.before("backticks", f"{inline.__module__}.{inline.__name__}", inline)
    md.inline.ruler.after("link", "cross_reference", mkdocs.cross_reference)
    md.core.ruler.before("text_join", "obsidian", obsidian.marks)
    if is_quarto:
        blocks.before("table", "caption", quarto.caption)
        blocks.before("table", "pandoc_table", pandoc_tables.block)
    if is_mdx:
        md.disable("code")
        blocks.before("table", "module", mdx.module)
        blocks.after("html_block", "jsx", mdx.flow, {"alt": _INTERRUPTS})
        md.inline.ruler.before("html_inline", "jsx", mdx.inline)
    return md


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops the cells beyond the header's width. They come from a `|` that was not escaped."""
    first = len(state.tokens)
    if not (is_table := rules_block.table(state, start, end, silent)) or silent:
        return is_table
    cells = [token for token in state.tokens[first:] if token.type == "inline"]
    width = sum(token.type == "th_open" for token in state.tokens[first:])
    for line, offset in enumerate(range(width, len(cells), width), start + 2):
        row = boxes.line_at(state, line).strip().removeprefix("|").removesuffix("|")
        if len(escapedSplit(row)) > width:
            columns = escapedSplit(_CODE.sub(lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), row))
            columns = [*columns[: width - 1], "|".join(columns[width - 1 :]), *[""] * width]
            for cell, column in zip(cells[offset : offset + width], columns, strict=False):
                cell.content = column.strip()
    return True


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that opens with `<placeholder>`, or with a `<script>` that is never closed, is prose.

    The lines after `<div markdown>` are Markdown, with no blank line between.
    """
    position = state.bMarks[start] + state.tShift[start]
    if not (opening := _OPENING.match(state.src, position)):
        return False
    if _HOLDS_MARKDOWN.fullmatch(state.src, position, state.eMarks[start]):
        return rules_block.html_block(state, start, start + 1, silent)
    name = (opening[1] or "").lower()
    closing = f"</{name}>" if name else "-->"
    if not (name in _ELEMENTS or opening[0].startswith("</")) or name in _RAW:
        known: dict[str, int] = state.env.setdefault("last_closing", {})
        if closing not in known:
            known[closing] = max(state.src.rfind(closing), state.src.rfind(closing.upper()))
        if known[closing] < position:
            return False
    return rules_block.html_block(state, start, end, silent)
