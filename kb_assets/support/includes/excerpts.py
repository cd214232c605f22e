"""The ways to include only a part of a file. Each gives None if the file has no such part.

The whole file is never given in its place, since the rest may not be meant for readers.
"""

import ast
import re
import textwrap
import warnings
from collections.abc import Mapping

CODE = r"^[ \t]*+(?P<fence>```++|~~~++)(?s:.*?)(?:^[ \t]*+(?P=fence)|\Z)|`[^`\n]++`"
"""A pattern for the code in Markdown, to pass over it. It needs `re.MULTILINE`."""

_RANGE = re.compile(r"(\d{0,9})\s*(?:(-|\.\.|:)\s*(-?\d{1,9})?)?")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=(?:#[^\n]*+\n)*+ *[\w.-]+ *[:=]).*?^\1[ \t]*$", re.DOTALL | re.MULTILINE
)
_MARKER = re.compile(
    r"-8<-+ *\[ *(?P<snippet_edge>start|end) *: *(?P<snippet>[\w-]+) *\]"  # MkDocs.
    r"|\bANCHOR(?P<anchor_end>_END)?: *(?P<anchor>[\w-]+)"  # mdBook.
    r"|#(?P<region_end>end)?region\b *(?P<region>[\w-]*)"  # VitePress and Microsoft Learn.
    r"|^\s*(?://|#|'|--|<!--) *<(?P<tag_end>/)?(?P<tag>[\w-]+)>"  # Microsoft Learn.
)


def numbered_lines(text: str, ranges: str) -> str | None:
    """Return the lines that `1,3-5`, `3..5;9` or `3:5` name, counted from 1."""
    lines, chosen = text.removesuffix("\n").split("\n"), list[str]()
    for written in re.split("[,;]", ranges):
        if not (found := _RANGE.fullmatch(written.strip())):
            return None
        first = max(int(found[1] or 1), 1)
        last = int(found[3] or -1) if found[2] else first
        chosen += lines[first - 1 : last if last >= 0 else len(lines) + last + 1]
        if len(chosen) > 2 * len(lines):
            return None
    return "\n".join(chosen) or None


def region(text: str, name: str) -> str | None:
    """Return the lines between the markers of a named region, without any markers."""
    chosen: list[str] | None = None
    depth = 0
    for line in text.split("\n"):
        if not (marker := _MARKER.search(line)):
            if chosen is not None:
                chosen.append(line)
            continue
        label = marker["snippet"] or marker["anchor"] or marker["region"] or marker["tag"] or ""
        ends = marker["snippet_edge"] == "end" or any(marker.group("anchor_end", "region_end", "tag_end"))
        is_named = label.lower() in (name.lower(), f"snippet{name.lower()}")
        if chosen is None:
            chosen = [] if is_named and not ends else None
        elif ends and (is_named or (not label and not depth)):
            break
        elif marker["region"] is not None:
            depth += -1 if ends else 1
    return None if chosen is None else "\n".join(chosen)


def between(text: str, after: str, before: str) -> str | None:
    """Return what follows the first `after`, up to the next `before`. Either may be empty."""
    if after not in text:
        return None
    text = text.partition(after)[2] if after else text
    if before not in text:
        return None
    return text.partition(before)[0] if before else text


def by_sphinx_options(text: str, options: Mapping[str, str], *, is_literal: bool) -> str | None:
    """Return the part that the options of `include`, or of `literalinclude`, choose."""
    if not is_literal:
        first, last = (options.get(key, "") for key in ("start-line", "end-line"))
        if not all(re.fullmatch(r"(-?\d{1,9})?", number) for number in (first, last)):
            return None
        text = "\n".join(text.removesuffix("\n").split("\n")[int(first or 0) : int(last) if last else None])
        part = between(text, options.get("start-after", ""), options.get("end-before", ""))
        return part and with_headings_lowered(part, options.get("heading-offset", ""))
    chosen = _python_object(text, options["pyobject"]) if "pyobject" in options else text
    for key in ("start-after", "start-at", "end-before", "end-at"):
        if chosen is not None and options.get(key):
            chosen = _cut_at_line(chosen, key, options[key])
    if chosen is not None and "lines" in options:
        chosen = numbered_lines(chosen, options["lines"])
    return textwrap.dedent(chosen) if chosen and "dedent" in options else chosen


def with_headings_lowered(text: str, levels: str) -> str:
    """Return Markdown with its headings so many levels deeper."""
    if not re.fullmatch(r"[1-5]", levels):
        return text
    marks = re.compile(rf"{CODE}|^(?P<marks>#+)(?= )", re.MULTILINE)
    body = without_front_matter(text.lstrip("\n"))
    return marks.sub(lambda found: (found[0] + "#" * int(levels))[:6] if found["marks"] else found[0], body)


def without_front_matter(text: str) -> str:
    found = _FRONT_MATTER.match(text)
    return text[found.end() :] if found else text


def _cut_at_line(text: str, option: str, words: str) -> str | None:
    lines = text.split("\n")
    index = next((index for index, line in enumerate(lines) if words in line), None)
    if index is None:
        return None
    index += option in ("start-after", "end-at")
    return "\n".join(lines[index:] if option.startswith("start") else lines[:index])


def _python_object(text: str, name: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    lines = range(0)
    for part in name.split("."):
        definitions = (
            n for n in body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        )
        if not (found := next((node for node in definitions if node.name == part), None)):
            return None
        body = found.body
        lines = range(min(node.lineno for node in (found, *found.decorator_list)) - 1, found.end_lineno or 0)
    return "\n".join(text.split("\n")[lines.start : lines.stop])
