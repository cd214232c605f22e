"""What MkDocs' extensions add to Markdown: icons, abbreviations and the attributes of blocks."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from kb_assets.cleaning.markdown.boxes import ADMONITIONS, line_at

_ICON = re.compile(
    r":(?:material|octicons|simple|fontawesome-(?:solid|regular|brands))-([a-z\d-]{1,80}?)(?:-\d\d)?:"
    r"(?:\{[^{}\n]{0,200}\})?"
)
_TICK = re.compile(r"(?:yes|check|checkmark|tick)(?![a-z])")
_CROSS = re.compile(r"(?:no|close|cross|x|xmark)(?![a-z])")
_ABBREVIATION = re.compile(r"\*\[([^\]]{1,100})\]: *(.*)")
_ATTRIBUTES = re.compile(r"""\{:? *+[.#][\w-]++(?: *+(?:[.#][\w-]++|[\w-]++="[^"]*"))*+ *\}""")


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
        state.pending += sign_of(found[1]) or (found[1] if found[0] == state.src else "")
    state.pos = found.end()
    return True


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
