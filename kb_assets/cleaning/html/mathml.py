"""Writes MathML on one line. Its characters alone would make 34 of three quarters."""

import re

from selectolax.lexbor import LexborNode

_LAYOUTS = {
    ("mfrac", 2): "{}/{}",
    ("msup", 2): "{}^{}",
    ("msub", 2): "{}_{}",
    ("msubsup", 3): "{}_{}^{}",
    ("munder", 2): "{}_{}",
    ("mover", 2): "{}^{}",
    ("munderover", 3): "{}_{}^{}",
    ("mroot", 2): "{}^(1/{})",
}
_ROWS = {
    "msqrt": ("√(", "", ")"),
    "mfenced": ("(", ", ", ")"),
    "mtable": ("[", "; ", "]"),
    "mtr": ("", ", ", ""),
}
"""What comes before, between and after the parts of each."""
_TOKENS = ("-text", "mi", "mn", "mo", "ms", "mtext")
_UNSEEN = ("-comment", "annotation", "annotation-xml", "mphantom")
_ONE_TERM = re.compile(r"[\d.,]+|[^\W\d]+|.|\([^()]*\)")
_DEEPEST = 50


def on_one_line(node: LexborNode, depth: int = 0) -> str:
    tag = node.tag or ""
    if tag in _TOKENS or depth > _DEEPEST:
        return node.text().strip()
    children = (child for child in node.iter(include_text=True) if child.tag not in _UNSEEN)
    written = ((child.tag, on_one_line(child, depth + 1)) for child in children)
    parts = [text for kind, text in written if text or kind != "-text"]
    if layout := _LAYOUTS.get((tag, len(parts))):
        return layout.format(
            *(part if not part or _ONE_TERM.fullmatch(part) else f"({part})" for part in parts)
        )
    opening, separator, closing = _ROWS.get(tag, ("", "", ""))
    return opening + (separator.join(parts) if separator else _side_by_side(parts)) + closing


def _side_by_side(parts: list[str]) -> str:
    """Join the parts, with a space wherever two would read as one term."""
    pieces: list[str] = []
    for part in filter(None, parts):
        if pieces and pieces[-1][-1].isalnum() and part[0].isalnum():
            are_digits = pieces[-1][-1].isdigit() and part[0].isdigit()
            if are_digits or len(part) > 1 or not _ONE_TERM.fullmatch(pieces[-1]):
                pieces.append(" ")
        pieces.append(part)
    return "".join(pieces)
