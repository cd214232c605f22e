"""MyST's labels, comments, roles and directives, as Sphinx and Jupyter Book read them."""

import re
from typing import NamedTuple

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from kb_assets.cleaning.markdown.boxes import line_at
from kb_assets.cleaning.markdown.mkdocs import sign_of
from kb_assets.cleaning.sphinx import ROLE_TAGS, role_text

SIGNS = re.compile(
    r"^\([\w:./-]+\)=$|^:{3,}\{[a-z]|^```\{(?:toctree|note|eval-rst|code-cell|figure)"
    r"|(?<![\w/`])\{(?:ref|doc|term|func|class|meth|mod)\}`(?![\s,;:)|]|\.(?!\w))",
    re.M,
)
"""What only a file in MyST has."""

_LABEL = re.compile(r"\([\w:./ -]+\)=")
_ATTRIBUTES = re.compile(r"\{[.#][^{}]*\}")
_ROLE = re.compile(r"(?<![${])\{([A-Za-z][\w:+.-]{0,60})\}(`{1,3})(?!`)(.{1,1000}?)(?<!`)\2(?!`)", re.DOTALL)
_ICON_ROLE = re.compile(r"octicon|fa[bsr]?|material-\w+")
_BARE_LINK = re.compile(r"\[\]\(([^\s():]{1,500})\)|<project:([^\s<>]{1,500})>")
_PAGE_SUFFIX = re.compile(r"\.(?:md|rst|ipynb)(?![^#])")
_COLON_FENCE = re.compile(r"(:{3,})\s*(\{[A-Za-z][\w:-]*\}.*)")
_DIRECTIVE = re.compile(r"\{([A-Za-z][\w:-]*)\}\s*(.*)")
_OPTION = re.compile(r"\s*:([\w-]+):(?:\s+(.*))?")
_YAML_OPTION = re.compile(r"([\w-]+):\s*(.*)")
_MOST_UNCLOSED = 50


class Directive(NamedTuple):
    name: str
    argument: str
    options: dict[str, str]
    body: str


def directive_of(info: str, content: str) -> Directive | None:
    """Return the directive that a fence holds, if it holds one."""
    if not (found := _DIRECTIVE.match(info)):
        return None
    lines, options, start = content.split("\n"), {}, 0
    if lines[0].strip() == "---" and "---" in lines[1:]:
        start = lines.index("---", 1) + 1
        stated = filter(None, map(_YAML_OPTION.fullmatch, lines[1:start]))
        options = {option[1]: option[2].strip("\"'") for option in stated}
    else:
        while start < len(lines) and (option := _OPTION.fullmatch(lines[start])):
            options[option[1]] = (option[2] or "").strip()
            start += 1
    body = "\n".join(lines[start:])
    return Directive(found[1], found[2], options, body.lstrip("\n") if start else body)


def hidden_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Skip a `(label)=`, a `% comment`, a block's `{.class}`, or the mark between cells or the parts of a card."""
    line = line_at(state, start).rstrip()
    is_markup = state.env.get("is_myst") and (
        line.startswith(("%", "+++", "^^^")) or _ATTRIBUTES.fullmatch(line)
    )
    if not (is_markup or _LABEL.fullmatch(line)) or state.is_code_block(start):
        return False
    if not silent:
        state.line = start + 1
        if line.startswith("%"):
            state.push("comment", "", 0).content = line
    return True


def colon_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read `:::{name}` as a fence. One that is never closed is left to the rule for boxes."""
    found = _COLON_FENCE.fullmatch(line_at(state, start).rstrip())
    if not found or state.is_code_block(start) or state.env.get("open_fences", 0) > _MOST_UNCLOSED:
        return False
    depth = 1
    for stop in range(start + 1, end):
        line = line_at(state, stop).rstrip()
        if line.startswith(found[1]):
            depth += 1 if line.strip(":") else -1
        if not depth:
            if not silent:
                token = state.push("fence", "code", 0)
                token.info, token.markup, token.map = found[2], found[1], None
                token.content = state.getLines(start + 1, stop, state.sCount[start], True)
                state.line = stop + 1
            return True
    state.env["open_fences"] = state.env.get("open_fences", 0) + 1  # Each costs a scan to the end.
    return False


def bare_link(state: StateInline, silent: bool) -> bool:
    """Read `[](page.md)` as its target, whose title Sphinx would show. Elsewhere `[](#id)` shows nothing."""
    if not (found := _BARE_LINK.match(state.src, state.pos, state.posMax)):
        return False
    target = found[1] or found[2]
    if not (found[2] or state.env.get("is_myst") or _PAGE_SUFFIX.search(target)):
        return False
    if not silent:
        state.pending += _PAGE_SUFFIX.sub("", target).lstrip("#./")
    state.pos = found.end()
    return True


def role(state: StateInline, silent: bool) -> bool:
    """Read a role, such as {ref}`text <target>`, as the text that Sphinx shows."""
    if not (found := _ROLE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent and (tag := ROLE_TAGS.get(found[1])):
        for kind, content in (("html_inline", f"<{tag}>"), ("text", found[3]), ("html_inline", f"</{tag}>")):
            state.push(kind, "", 0).content = content
    elif not silent and _ICON_ROLE.fullmatch(found[1]):
        state.pending += sign_of(found[3])
    elif not silent:
        text, is_code = role_text(found[1], " ".join(found[3].split()))
        state.push("code_inline" if is_code else "text", "", 0).content = text
    state.pos = found.end()
    return True
