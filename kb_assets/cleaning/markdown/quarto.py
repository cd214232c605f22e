"""What Quarto and R Markdown add to Markdown: cells of code, Pandoc's attributes, notes and captions."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from kb_assets.cleaning.markdown.boxes import line_at

_ATTRIBUTES = r"""\{:?(?:\s*+(?:[#.][\w:.-]++|[\w-]++=(?:"[^"\n]*"|'[^'\n]*'|[^\s{}]++)|-|=\w+))++\s*\}"""
_TRAILING = re.compile(rf"{_ATTRIBUTES}\s*$")
_AFTER_AN_ELEMENT = re.compile(rf"(?<=[)`\]]){_ATTRIBUTES}")
_SPAN = re.compile(rf"\[([^\[\]]{{0,2000}})\]({_ATTRIBUTES})")
_NOTE = re.compile(r"\^\[((?:[^\[\]]|\[[^\[\]]{0,500}\]){1,2000}+)\]")
_CELL = re.compile(r"\{([A-Za-z]\w*)([\s,][^{}]*)?\}")
_CELL_OPTION = re.compile(r"(?:#|//|%%|--)\|\s?(.*)")
_SETTING = re.compile(r"""([\w.-]++)\s*[:=]\s*(?:"([^"\n]*)"|'([^'\n]*)'|([^\n]*))""")
_KNITR_DEFAULTS = re.compile(r"(?m)^[ \t]*+(?:knitr::)?opts_chunk\$set\(((?:[^()]|\([^()]*+\)){0,2000}+)")
_DIAGRAMS = ("mermaid", "dot")  # Their code is all that we have of the picture.
_EQUATION_LABEL = re.compile(r"\$\$ ?\{#eq-[\w-]+\}")
_CAPTION = re.compile(r"(?:Table)?: +(.+)")


class Cell(NamedTuple):
    language: str
    code: str
    captions: list[str]
    is_hidden: bool
    child: str
    """The document that knitr puts in its place."""


def without_equation_labels(source: str) -> str:
    return _EQUATION_LABEL.sub("$$", source)


def cell_defaults(values: Mapping[str, str]) -> dict[str, str]:
    """Return the options that the front matter's `execute` gives every cell."""
    return {key: values.get(f"page.execute.{key}", "") for key in ("echo", "include")}


def defaults_set_by(cell: Cell) -> dict[str, str]:
    """Return the options that a cell gives those after it, with knitr's `opts_chunk$set`."""
    call = _KNITR_DEFAULTS.search(cell.code)
    return dict(re.findall(r"\b(echo|include)\s*=\s*(\w+)", call[1])) if call else {}


def cell_of(info: str, content: str, defaults: Mapping[str, str]) -> Cell | None:
    """Return the cell that a fence such as `{python}` holds, without its `#|` options."""
    if not (found := _CELL.fullmatch(info)):
        return None
    lines = content.split("\n")
    stated = re.findall(r"""(?:"[^"]*"|[^,])+""", found[2] or "")
    count = 0
    while count < len(lines) and (option := _CELL_OPTION.fullmatch(lines[count])):
        stated.append(option[1])
        count += 1
    settings = filter(None, map(_SETTING.search, stated))
    options = {each[1].replace(".", "-"): (each[2] or each[3] or each[4] or "").strip() for each in settings}
    if found[1] not in _DIAGRAMS:
        options = {**defaults, **options}
    is_left_out = options.get("include", "").lower() in ("false", "f")
    captions = [text for key, text in options.items() if key.endswith(("-cap", "-alt")) and not is_left_out]
    is_hidden = is_left_out or options.get("echo", "").lower() in ("false", "f")
    return Cell(found[1], "\n".join(lines[count:]).strip("\n"), captions, is_hidden, options.get("child", ""))


def without_attributes(text: str) -> tuple[str, str | None]:
    """Return a heading or a caption without its `{#id .class}`, and the id."""
    if not (found := _TRAILING.search(text)) or text[: found.start()].endswith("]"):
        return text, None
    named = re.search(r"(?<![^\s{])#([\w:.-]+)", found[0])
    return text[: found.start()].rstrip(), named[1] if named else None


def caption(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read the caption that follows a table."""
    follows_table = bool(state.tokens) and state.tokens[-1].type in ("table_close", "pandoc_table")
    found = _CAPTION.fullmatch(line_at(state, start)) if follows_table else None
    if not found or state.is_code_block(start):
        return False
    if not silent:
        state.push("markdown", "", 0).content = without_attributes(found[1])[0]
        state.line = start + 1
    return True


def inline(state: StateInline, silent: bool) -> bool:
    """Read `[text]{.class}` and `^[a note]` as their text, and skip the attributes of a link or an image."""
    # All three took this syntax from Pandoc.
    is_pandoc = any(state.env.get(dialect) for dialect in ("is_quarto", "is_myst", "is_obsidian"))
    if not (is_pandoc or _follows_a_link_or_image(state)):  # MkDocs has those attributes as well.
        return False
    pattern = {"[": _SPAN, "^": _NOTE, "{": _AFTER_AN_ELEMENT}.get(state.src[state.pos])
    if not pattern or not (found := pattern.match(state.src, state.pos, state.posMax)):
        return False
    if not silent and pattern is not _AFTER_AN_ELEMENT:
        if pattern is _SPAN and is_hidden(found[2]):
            state.env["account"].drop("hidden text", found[1])
        else:
            outer = state.posMax
            state.pending += " (" if pattern is _NOTE else ""
            state.pos, state.posMax = found.span(1)
            state.md.inline.tokenize(state)
            state.posMax = outer
            state.pending += ")" if pattern is _NOTE else ""
    state.pos = found.end()
    return True


def _follows_a_link_or_image(state: StateInline) -> bool:
    if state.src[state.pos] != "{" or state.pending or not state.tokens:
        return False
    return state.tokens[-1].type in ("image", "link_close")


def is_hidden(attributes: str) -> bool:
    """Say whether a span or a div with these attributes is left out of a web page."""
    if re.search(r"\.hidden(?![\w-])", attributes):
        return True
    conditions = re.findall(r"""(when|unless)-(\w+)=["']?([\w:]+)""", attributes)
    if any(subject != "format" for _, subject, _ in conditions):
        return False
    holds = all(value.startswith("html") == (word == "when") for word, _, value in conditions)
    return holds if ".content-hidden" in attributes else ".content-visible" in attributes and not holds
