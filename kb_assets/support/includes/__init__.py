"""Fills in the includes, snippets and partials of a page. See docs/includes.md.

It runs twice for a page: in the source, to learn which files to capture with it, and in the converter, over those.
"""

from kb_assets.model import media
from kb_assets.support.includes import asciidoc, markdown, rst
from kb_assets.support.includes.expansion import Expansion
from kb_assets.support.includes.variables import SiteVariables, site_variables

_SYNTAXES = {
    media.MARKDOWN: (markdown.SIGNS, markdown.expand),
    media.MDX: (markdown.SIGNS, markdown.expand),
    media.QUARTO: (markdown.SIGNS, markdown.expand),
    media.RST: (rst.SIGNS, rst.expand),
    media.ASCIIDOC: (asciidoc.SIGNS, asciidoc.expand),
}
PAGE_TYPES = frozenset(_SYNTAXES)
"""The media types that can include other files."""


def may_include(data: bytes, media_type: str) -> bool:
    """Say quickly, without decoding it, whether a page could include anything."""
    ascii_only = data.replace(b"\0", b"").decode("ascii", "ignore")
    return any(sign in ascii_only for sign in _SYNTAXES[media_type][0])


def expand(text: str, media_type: str, expansion: Expansion) -> tuple[str, SiteVariables | None]:
    """Return the text with its includes filled in, and the site's variables if a Markdown page uses any.

    A cycle, or too much of them, raises `ItemError`.
    """
    signs, expand_text = _SYNTAXES[media_type]
    if any(sign in text for sign in signs):
        text = expand_text(text, expansion)
    return text, site_variables(text, expansion) if media_type == media.MARKDOWN else None
