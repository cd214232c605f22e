"""What MkDocs' extensions add to Markdown: icons, keys, references, abbreviations and attributes."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from kb_assets.cleaning.markdown.boxes import ADMONITIONS, LAYOUTS, end_box, line_at, start_box
from kb_assets.cleaning.markdown.comments import with_code_masked

_SIGNS = re.compile(
    r"""^(?:(?:!!!|\?\?\?\+?) [a-z]|/// [a-z][\w-]*+(?: \||$)|=== ")|\{\{ *(?:config|extra)\.""", re.MULTILINE
)
_ICON = re.compile(
    r":(?:material|octicons|simple|fontawesome-(?:solid|regular|brands))-([a-z\d-]{1,80}?)(?:-\d\d)?:"
    r"(?:\{[^{}\n]{0,200}\})?"
)
_BRANDS = (":simple-", ":fontawesome-brands-")
_EMOJI = re.compile(r"(?<![\w:]):(?:(white_check_mark|heavy_check_mark)|x|heavy_multiplication_x):(?![\w:])")
_KEY = r"""(?:[A-Za-z\d-]{1,30}+|"[^"\n]{1,30}+")"""
_KEYS = re.compile(rf"(?<![\w+])\+\+({_KEY}(?:\+{_KEY}){{0,5}})\+\+(?![\w+])")
_SHORTCUT = re.compile(r"(?i)(?:ctrl|control|alt|option|shift|cmd|command|meta|super|win|windows|fn)\+")
_CROSS_REFERENCE = re.compile(
    r"(?<![\w\]])\[([^\[\]]{0,300}+)\]\[(?:[A-Za-z_][\w. -]{1,200}+)?\](?:\{[: ]*+\.[^{}\n]{0,200}+\})?"
)
_API_REFERENCE = re.compile(r"::: ++([A-Za-z_]\w*+(?:\.\w++)*+)")
_BOXES = ADMONITIONS | LAYOUTS
_TICK = re.compile(r"(?:yes|check|checkmark|tick)(?![a-z])")
_CROSS = re.compile(r"(?:no|close|cross|x|xmark)(?![a-z])")
_ABBREVIATION = re.compile(r"\*\[([^\]]{1,100})\]: *(.*)")
_ATTRIBUTES = re.compile(r"""\{:? *+[.#][\w-]++(?: *+(?:[.#][\w-]++|[\w-]++="[^"]*"))*+ *\}""")


def is_its_page(source: str, parser: MarkdownIt) -> bool:
    """Say whether a page has, outside its code, syntax that only MkDocs has."""
    return bool(_SIGNS.search(source) and _SIGNS.search(with_code_masked(source, parser)))


def sign_of(icon_name: str) -> str:
    """Return a tick or a cross for an icon that is named as one, and nothing for any other."""
    if _TICK.match(icon_name):
        return "✓"
    return "✗" if _CROSS.match(icon_name) else ""


def icon(state: StateInline, silent: bool) -> bool:
    """Read `:material-check:` as a tick. Another icon gives its name if it stands alone, as in a cell."""
    if not (found := _ICON.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        sign = "" if found[0].startswith(_BRANDS) else sign_of(found[1])  # The logo of X is no cross.
        state.pending += sign or (found[1] if found[0] == state.src else "")
    state.pos = found.end()
    return True


def emoji(state: StateInline, silent: bool) -> bool:
    """Read `:white_check_mark:` as a tick and `:x:` as a cross. Any other emoji's name says what it is."""
    if not (found := _EMOJI.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += "✓" if found[1] else "✗"
    state.pos = found.end()
    return True


def keys(state: StateInline, silent: bool) -> bool:
    """Read `++ctrl+c++` as `Ctrl+C`. Outside a page of MkDocs, it must open with a modifier key."""
    found = _KEYS.match(state.src, state.pos, state.posMax)
    if not found or not (_SHORTCUT.match(found[1]) or state.env.get("is_mkdocs")):
        return False
    if not silent:
        names = (
            key[1:-1] if key[0] == '"' else key.replace("-", " ").title()
            for key in re.findall(_KEY, found[1])
        )
        state.push("code_inline", "", 0).content = "+".join(names)
    state.pos = found.end()
    return True


def cross_reference(state: StateInline, silent: bool) -> bool:
    """Read `[text][name]` as its text, where another file of the site defines the name.

    Elsewhere `[ERROR][main]` is text, so it needs a page of MkDocs, or code in the first brackets.
    """
    found = _CROSS_REFERENCE.match(state.src, state.pos, state.posMax)
    # The parser looks ahead for the end of a link's text silently, and must then see these as plain brackets.
    if silent or not found or not (state.env.get("is_mkdocs") or "`" in found[1]):
        return False
    outer = state.posMax
    state.pos, state.posMax = found.span(1)
    state.md.inline.tokenize(state)
    state.pos, state.posMax = found.end(), outer
    return True


def api_reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read `::: package.module`, which mkdocstrings replaces with that code's documentation, as its name.

    A name with no dot, as in `::: columns`, may open a box, so it counts only on a page that closes none.
    """
    found = _API_REFERENCE.fullmatch(line_at(state, start).rstrip())
    if not found or state.is_code_block(start):
        return False
    name = found[1]
    if "." not in name and (name.lower() in _BOXES or _closes_a_box(state.src)):
        return False
    if silent:
        return True
    stop = start + 1
    while stop < end and not state.isEmpty(stop) and state.sCount[stop] > state.sCount[start]:
        stop += 1
    if options := state.getLines(start + 1, stop, 0, False):
        state.env["account"].drop("not shown", options)
    state.env["account"].add_unread("API reference", name)
    start_box(state, "api", f"`{name}`", False)
    end_box(state, "api")
    state.line = stop
    return True


@lru_cache(2)
def _closes_a_box(source: str) -> bool:
    return bool(re.search(r"(?m)^[ \t>]*+:{3,}+[ \t]*+$", source))


def block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read an abbreviation that the page uses, and skip `{: .class}`, which Hugo and Jekyll write too.

    A class such as `.warning` is all that marks its paragraph as one, so it stays.
    """
    line = line_at(state, start).rstrip()
    abbreviation = _ABBREVIATION.fullmatch(line)
    is_markup = _ATTRIBUTES.fullmatch(line) and ADMONITIONS.isdisjoint(re.findall(r"\.(\w+)", line))
    if not (abbreviation or is_markup) or state.is_code_block(start):
        return False
    if silent:
        return True
    state.line = start + 1
    if abbreviation and _is_used(abbreviation[1], state):
        state.push("literal", "", 0).content = f"{abbreviation[1]}: {abbreviation[2]}"
    elif abbreviation:  # A site adds its whole list to every page.
        state.env["account"].drop("not shown", line)
    return True


def _is_used(abbreviation: str, state: StateBlock) -> bool:
    if "words" not in state.env:
        state.env["words"] = set(re.findall(r"\w+", _ABBREVIATION.sub("", state.src)))
    return all(word in state.env["words"] for word in re.findall(r"\w+", abbreviation))
