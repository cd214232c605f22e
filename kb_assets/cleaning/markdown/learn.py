"""Microsoft Learn's additions: images, zones, monikers, columns, tabs and cross-references."""

import re
from urllib.parse import unquote

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from kb_assets.cleaning.markdown.boxes import end_box, line_at, start_box
from kb_assets.cleaning.markdown.mkdocs import sign_of
from kb_assets.cleaning.markdown.spans import attribute

_SCOPE = re.compile(r":::\s*(zone|moniker)(?:(-end)|\s+((?:pivot|range|target)\s*=.*))\s*")
_LAYOUT = re.compile(r":::\s*(?:row|column|image-end|row-end|column-end)\b[^:]*:::\s*|\[!div\b[^\]]*\]\s*")
_TAB = re.compile(r"#{1,6}\s+\[([^\]]+)\]\(#tab/[^)]*\)\s*")
_INLINE = re.compile(r""":::(image|no-loc|video|code)((?:\s+[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'))+)\s*:::""")
_XREF = re.compile(r"<xref:([^\s<>?]{1,500})[^\s<>]{0,200}>")
_VIDEO = re.compile(r"\[!VIDEO\s+([^\s\]]{1,2000})\]", re.IGNORECASE)


def block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read the lines that open and close a zone, a moniker, a tab or a column."""
    line = line_at(state, start)
    found = _SCOPE.fullmatch(line) or _TAB.fullmatch(line) or _LAYOUT.fullmatch(line)
    # Columns are indented as deeply as code is.
    if not found or (state.is_code_block(start) and not state.env.get("in_row")):
        return False
    if silent:
        return True
    state.line = start + 1
    if found.re is _TAB:
        start_box(state, "learn tab", found[1], False)
    elif found.re is _SCOPE and found[2]:
        end_box(state, found[1])
    elif found.re is _SCOPE:
        scope = attribute(line, "pivot") or attribute(line, "range") or attribute(line, "target")
        scope = ", ".join(part.strip() for part in scope.split(","))
        start_box(state, found[1], f"Applies to: {scope}", False, scope=scope)
    elif "row" in line[:10]:
        state.env["in_row"] = "row-end" not in line
    elif "column" in line[:12] and "column-end" not in line:
        _column(state, start + 1, end)
    return True


def _column(state: StateBlock, start: int, end: int) -> None:
    """Read a column's content as Markdown, however far it is indented."""
    stop = start
    while stop < end and not line_at(state, stop).startswith((":::column", ":::row")):
        stop += 1
    indent = min((state.sCount[line] for line in range(start, stop) if not state.isEmpty(line)), default=0)
    state.push("markdown", "", 0).content = state.getLines(start, stop, indent, True)
    state.line = stop


def inline(state: StateInline, silent: bool) -> bool:
    """Read `:::image … :::` as its alt text, and `<xref:…>` as the name that it links to."""
    pattern = {":": _INLINE, "<": _XREF, "[": _VIDEO}.get(state.src[state.pos])
    if not pattern or not (found := pattern.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        if pattern is _XREF:
            state.push("code_inline", "", 0).content = unquote(found[1]).rstrip("*")
        elif pattern is _VIDEO:
            state.push("text", "", 0).content = found[1]
        else:
            key = {"image": "alt-text", "no-loc": "text"}.get(found[1], "source")
            file = attribute(found[2], "source").rpartition("/")[2].lower()
            sign = sign_of(file) if attribute(found[2], "type") == "icon" else ""  # An icon has no alt text.
            state.push("text", "", 0).content = attribute(found[2], key) or sign
    state.pos = found.end()
    return True
