"""Captures that a source composes from several answers, and their media types. The structs are stored as JSON."""

from msgspec import Struct

from kb_assets.model import media
from kb_assets.model.items import Capture

LONE_PAGE = "text/x-html-page"
"""A whole HTML page that shares no site, and so no template, with the source's others."""
EXPORTED_PAGE = "text/x-html-export"
"""HTML that a program gave an office file's suffix. It is content throughout."""
MISNAMED_PAGE = "text/x-html-misnamed"
"""A web page under a suffix that no program exports one with."""
BOOKMARK = "application/x-bookmark+json"
TRANSCRIPT = "application/x-transcript+json"

BOOKMARKED_TYPES = (media.HTML, media.MARKDOWN, media.PDF, media.TEXT)


class Highlight(Struct, frozen=True, omit_defaults=True):
    text: str
    note: str = ""


class Bookmark(Struct, frozen=True, omit_defaults=True):
    address: str
    """As it was saved, which may be any text."""
    note: str = ""
    highlights: tuple[Highlight, ...] = ()
    page: Capture | None = None
    page_url: str | None = None
    """After redirects."""
    replaces_a_page: bool = False


class Transcript(Struct, frozen=True, omit_defaults=True):
    chapters: tuple[tuple[int, str], ...] = ()
    """The second at which each starts, and its title."""
    snippets: tuple[tuple[float, float, str], ...] = ()
    """Start, duration and text, as YouTube gives them."""
    file: Capture | None = None
    """A caption file, in their place."""
    language: str | None = None
