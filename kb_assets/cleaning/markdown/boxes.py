"""Admonitions, tabs and other labelled boxes, in the generators' several syntaxes.

Each becomes a flat pair of tokens, `box_start` and `box_end`, so that one left open swallows nothing.
"""

import re

from markdown_it.rules_block import StateBlock

from kb_assets.cleaning.sphinx import VERSION_NOTICES

ADMONITIONS = frozenset(
    {"note", "tip", "hint", "info", "important", "warning", "caution", "danger", "attention", "error"}
    | {"success", "check", "question", "example", "bug", "failure", "abstract", "seealso", "todo"}
    | {"admonition", "callout", "aside", "alert", "notice"}
)
_UNNAMED = frozenset({"admonition", "callout", "aside", "alert", "notice"})
LAYOUTS = frozenset(
    {"tab", "tabs", "tabpane", "details", "expand", "steps", "code-group", "tab-set", "tab-item"}
)
_MKDOCS_BLOCKS = frozenset({"html", "define", "caption", "figure-caption", "table-caption"})
"""What follows these names an element or a place, and is no title."""

_FENCE = re.compile(r"(?P<fence>:{3,}|/{3,})\s*(?:\{?\.?(?:callout-)?(?P<kind>[\w-]+)(?P<rest>.*)|\{.*)?")
_INDENTED = re.compile(r"""(?:!!!|\?\?\?\+?)\s*(?P<kind>[\w-]+)(?P<rest>.*)|===[+!]*\s+(?P<tab>["'].*["'])""")
_TITLE = re.compile(r"""\b(?:title|label|name|header|filename)=(["'])(.*?)\1""")


def label_of(kind: str, title: str) -> str:
    """An admonition's kind says something that its title may not: "Warning: Data loss"."""
    kind = kind.lower()
    if kind not in ADMONITIONS - _UNNAMED or title.lower().startswith(kind):
        return title
    name = "See also" if kind == "seealso" else kind.capitalize()
    return f"{name}: {title}" if title else name


def title_in(attributes: str) -> str:
    return named[2] if (named := _TITLE.search(attributes)) else ""


def start_box(
    state: StateBlock, name: str, label: str, is_admonition: bool, *, scope: str = "", attributes: str = ""
) -> None:
    """Open a box. `scope` names the platform or version that its headings apply to."""
    token = state.push("box_start", "", 0)
    token.info, token.content = name, label
    token.meta = {"is_admonition": is_admonition, "scope": scope, "attributes": attributes}


def end_box(state: StateBlock, name: str) -> None:
    state.push("box_end", "", 0).info = name


def line_at(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def fenced(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`:::note` and `/// tip | Title`, and the lines that close them."""
    line = line_at(state, start).rstrip()
    found = _FENCE.fullmatch(line)
    if not found or state.is_code_block(start) or (found["kind"] and re.search(r'"\s*:::$', line)):
        return False
    name, kind, rest = found["fence"][0], found["kind"] or "", found["rest"] or ""
    closes = line == found["fence"]
    if name == "/" and not (state.env.get("has_slash_box") if closes else _opens_with_slashes(kind, rest)):
        return False  # Three slashes also open a comment.
    if silent:
        return True
    state.line = start + 1
    if closes:
        end_box(state, name)
        return True
    if name == "/":
        state.env["has_slash_box"] = True
    if callout := re.search(r"\.callout-(\w+)", line):  # It may follow an id.
        kind = callout[1]
    # `::: package.module` names its subject, and has no title.
    title = kind + rest if rest.startswith(".") else _title(rest) or title_in(line)
    if name == "/" and kind in _MKDOCS_BLOCKS:
        title = ""
    if kind.lower() in VERSION_NOTICES:
        label, is_admonition = (
            f"{VERSION_NOTICES[kind.lower()]} {title}" if title else kind.capitalize(),
            True,
        )
    else:
        label, is_admonition = label_of(kind, title), kind.lower() in ADMONITIONS
    start_box(state, name, label, is_admonition, attributes=line)
    return True


def _opens_with_slashes(kind: str, rest: str) -> bool:
    """Say whether this is a known kind alone, as in `/// note`, or any kind with a bar before its title."""
    is_known = kind.lower() in ADMONITIONS | LAYOUTS | _MKDOCS_BLOCKS
    return rest.startswith(" | ") or (is_known and rest.lstrip()[:1] in ("", "|"))


def indented(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`!!! note "Title"`, `??? tip` and `=== "Tab"`, whose content is indented under them."""
    found = _INDENTED.fullmatch(line_at(state, start).rstrip())
    if not found or state.is_code_block(start):
        return False
    if silent:
        return True
    stop = start + 1
    while stop < end and (state.isEmpty(stop) or state.sCount[stop] > state.sCount[start]):
        stop += 1
    indents = [state.sCount[line] for line in range(start + 1, stop) if not state.isEmpty(line)]
    kind, rest = found["kind"] or "", found["tab"] or found["rest"]
    title = _title(re.sub(r"^\s*inline(?: end)?\b", "", rest))
    start_box(state, "indented", label_of(kind, title) or kind.capitalize(), bool(kind))
    outer = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax = min([state.sCount[start] + 4, *indents]), stop
    state.push("indented_open", "", 1)  # It counts towards the limit on nesting.
    state.md.block.tokenize(state, start + 1, stop)
    state.push("indented_close", "", -1)
    state.blkIndent, state.lineMax = outer
    end_box(state, "indented")
    state.line = stop
    return True


def _title(rest: str) -> str:
    if named := title_in(rest):
        return named
    title = re.sub(r"""\{[^{}]*\}|\b[\w-]+=(?:"[^"]*"|'[^']*'|\S+)|^[^{}]*\}""", "", rest).strip(" \t|")
    return title[1:-1] if title[:1] + title[-1:] in ("[]", '""', "''") else title
