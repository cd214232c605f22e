"""All the text of a page, taken straight from the parser, to check the converter's result against."""

import re
from html import unescape

from kb_assets.cleaning.html.tree import BLOCK_TAGS

_NOT_SHOWN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|svg|select|textarea|datalist)\b.*?(?:</\1\s*>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTES = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>"""
_ENDS_A_LINE = re.compile(rf"</?(?:br|{'|'.join(sorted(BLOCK_TAGS))})\b{_ATTRIBUTES}", re.IGNORECASE)
_TAG = re.compile(rf"<[a-zA-Z/!?]{_ATTRIBUTES}")


def visible_text(html: str) -> str:
    """The text of a piece of HTML, with a line for each block. Hidden elements are included."""
    one_line = " ".join(_NOT_SHOWN.sub("", html).split())
    return unescape(_TAG.sub("", _ENDS_A_LINE.sub("\n", one_line)))
