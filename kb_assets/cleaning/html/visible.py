"""All the text in a page's markup, found without the parser, to check the converter's result against."""

import re
from html import unescape

from kb_assets.cleaning.html.names import BLOCK_TAGS

_NOT_SHOWN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|desc|metadata|datalist|xml|template(?![^<>]*shadowroot))(?=[\s>])"
    r".*?(?:</\1\s*>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTES = r"""(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+(?:>|\Z)"""
_LINE_TAGS = "|".join(sorted(BLOCK_TAGS | {"br", "option", "text", "textarea"}))
_ENDS_A_LINE = re.compile(rf"</?(?:{_LINE_TAGS})(?=[\s/>])", re.IGNORECASE)
_TAG = re.compile(rf"<[a-zA-Z/!?]{_ATTRIBUTES}")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def visible_text(html: str) -> str:
    """The text of a piece of HTML, with a line for each block. Hidden elements are included."""
    one_line = " ".join(_NOT_SHOWN.sub("", html).split())
    text = _TAG.sub(lambda tag: "\n" if _ENDS_A_LINE.match(tag[0]) else "", one_line)
    return _INVISIBLE.sub("", unescape(text))
