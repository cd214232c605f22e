"""EPUB books: each chapter, in reading order. See docs/formats.md."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.html import fragment_blocks
from kb_assets.cleaning.html.visible import visible_text
from kb_assets.cleaning.office import xml
from kb_assets.cleaning.office.package import Package, opened
from kb_assets.cleaning.office.properties import xml_properties
from kb_assets.cleaning.office.runs import CONTENTS
from kb_assets.cleaning.office.xml import attribute
from kb_assets.cleaning.pictures import Piece, with_pictures
from kb_assets.model import media
from kb_assets.model.blocks import Document, Heading
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture
from kb_assets.support import style_sheets

_PAGES = ("application/xhtml+xml", media.HTML)
# In XHTML `<title/>` is complete. To a parser of HTML it would open a title that takes in the whole chapter.
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([a-z][\w:-]*+)([^<>]*)/>", re.IGNORECASE)
_LINK_INSIDE = re.compile(r"""(<a\s[^<>]*?)href\s*=\s*(?:"[^":]*"|'[^':]*')""", re.IGNORECASE)
_PICTURE = re.compile(r"""<(?:img|image)\s[^<>]*?(?:src|href)\s*=\s*["']([^"']+)""", re.IGNORECASE)
_DOCTYPE = re.compile(rb"<!DOCTYPE[^<>\[]*>")


def _convert(job: Job) -> Document:
    with opened(job, ".epub") as package:
        listing = attribute(package.xml("META-INF/container.xml"), ".//{*}rootfile", "full-path") or ""
        root = xml.parse(_DOCTYPE.sub(b"", package.read_whole(listing), count=1))
        encrypted = _encrypted_parts(package)
        items = {item.get("id"): item for item in root.iterfind("{*}manifest/{*}item")}
        load = _sheet_loader(package)
        pieces: list[Piece] = []
        for key in dict.fromkeys(entry.get("idref") for entry in root.iterfind("{*}spine/{*}itemref")):
            item = items.get(key)
            part = "" if item is None else _part(listing, item.get("href", ""))
            if part in encrypted:
                raise ItemError("is protected by DRM; use a copy without it, or exclude it")
            if item is None or part not in package or item.get("media-type") not in _PAGES:
                job.account.add_unread("chapter", part or str(key))
                continue
            page = job.decode(Capture(package.read_whole(part), media.HTML))
            if "nav" in item.get("properties", "").split():
                job.account.drop(CONTENTS, visible_text(_as_html(page)))
            else:
                pieces += _chapter(_as_html(page), part, package, load, job)
        metadata = xml_properties(root)
    blocks, unread = with_pictures(pieces, job)
    return replace(document(blocks, metadata, job.name), unread_pictures=unread)


def _as_html(page: str) -> str:
    """Links between chapters lead nowhere outside the book, so only their text is kept."""
    return _LINK_INSIDE.sub(r"\1", _EMPTY_ELEMENT.sub(r"<\1\2></\1>", page))


def _chapter(page: str, part: str, package: Package, load: style_sheets.Load, job: Job) -> Iterator[Piece]:
    job.account.add_visible(visible_text(page))
    _, links = style_sheets.links_in(data := page.encode())
    styles = style_sheets.rules_for(data, style_sheets.load_sheets(links, part, load))
    for block in fragment_blocks(page, None, job.account, styles):
        yield Heading(block.level, block.text) if isinstance(block, Heading) else block
    for name in dict.fromkeys(_part(part, address) for address in _PICTURE.findall(page)):
        if name in package and media.media_type_of(name) in media.IMAGES.values():
            yield package.picture(name)


def _sheet_loader(package: Package) -> style_sheets.Load:
    """Books hide text, strike it out and letter their lists by rules that are in other parts."""

    @cache
    def read(name: str) -> tuple[str, style_sheets.Sheet] | None:
        if name not in package:
            return name, style_sheets.NO_SHEET
        data = package.read_whole(name)
        return (name, style_sheets.read_sheet(data)) if len(data) <= style_sheets.MAX_BYTES else None

    return lambda referrer, address: read(_part(referrer, address.partition("?")[0]))


def _part(referrer: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(referrer), unquote(address.partition("#")[0])))


def _encrypted_parts(package: Package) -> set[str]:
    """Books with no DRM list their fonts here too."""
    if "META-INF/encryption.xml" not in package:
        return set()
    references = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    return {_part("", reference.get("URI", "")) for reference in references}


CONVERTER = Converter(_convert)
