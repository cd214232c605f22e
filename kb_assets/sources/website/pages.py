"""One request for one address, and what is remembered of the answer."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from kb_assets.model import media
from kb_assets.model.errors import ItemError, ItemRefusedError
from kb_assets.model.hashing import digest
from kb_assets.model.items import Capture, Item
from kb_assets.model.media import HTML, MARKDOWN, TEXT, UNKNOWN, UNSUPPORTED, media_type_of
from kb_assets.sources.base import Previous
from kb_assets.sources.website.browser import Browser
from kb_assets.sources.website.content import NO_WORDS, Content
from kb_assets.sources.website.endings import Ending, ending_of, is_cut_off
from kb_assets.sources.website.markup import Markup, directives, read_markup, refresh_target
from kb_assets.sources.website.purposes import is_named_for_signing_in
from kb_assets.sources.website.style_sheets import StyleSheets, Versions, lost_sheets
from kb_assets.sources.website.urls import bare, normalize, path_on, resolve, split
from kb_assets.support.http import Client, Deadline, HttpError, LongPauseError, Response, http_date

_SYNONYMS = {
    "application/xhtml+xml": HTML,
    "text/x-markdown": MARKDOWN,
    "text/prs.fallenstein.rst": media.RST,
    "application/csv": media.CSV,
    "text/rtf": media.RTF,
    "application/x-rtf": media.RTF,
    "multipart/related": media.MHTML,
    **dict.fromkeys(["text/yaml", "text/x-yaml", "application/x-yaml"], media.YAML),
    **dict.fromkeys(["application/openapi+yaml", "application/vnd.oai.openapi"], media.YAML),
    **dict.fromkeys(["application/openapi+json", "application/vnd.oai.openapi+json"], media.JSON),
    "text/srt": media.SRT,
    "application/vnd.ms-word.document.macroenabled.12": media.DOCX,
    "application/vnd.ms-excel.sheet.macroenabled.12": media.XLSX,
    "application/vnd.ms-powerpoint.presentation.macroenabled.12": media.PPTX,
    "application/vnd.openxmlformats-officedocument.presentationml.slideshow": media.PPTX,
}
# What servers say of a file whose suffix they do not know.
_VAGUE = {"", UNKNOWN, TEXT, "binary/octet-stream", "application/zip", "application/force-download"}
_CANONICAL = re.compile(r"""<([^<>]*)>[^<]*?\brel\s*=\s*["']?canonical\b""", re.I)
_FILE_NAME = re.compile(r"""filename\*?\s*=\s*"?([^";]+)""", re.I)


class Page(msgspec.Struct, frozen=True, omit_defaults=True):
    """An item's memo: all that a 304 leaves unsaid. No setting affects it, so settings may change."""

    media_type: str | None = None
    validator: tuple[str, str] | None = None
    """The header that makes the next request conditional."""
    modified: datetime | None = None
    redirect: str | None = None
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    fingerprint: str | None = None
    translations: dict[str, str] = {}
    """Their paths, by `hreflang`."""
    has_scripts: bool = False
    is_sparse: bool = False
    is_blank: bool = False
    """It has scripts, and no content without them."""
    is_empty: bool = False
    """Its body had nothing but white space."""
    content: Content = Content()
    size: int = 0
    ending: Ending = Ending.ABRUPT
    """Unless it is known, only the plainest signs of a cut are held against the next version."""
    packed_links: bytes = b""
    """Compressed, since on many sites every page links to every other."""
    style_sheets: Versions | None = None
    """None if they have not been looked for."""

    @property
    def links(self) -> list[str]:
        """Paths on the same site, in order."""
        return zlib.decompress(self.packed_links).decode().split() if self.packed_links else []


@dataclass(frozen=True)
class Visit:
    url: str
    page: Page
    """As it is now or, if the request failed, as it last was."""
    status: int | None = None
    failed: str | None = None
    revision: str | None = None
    capture: Capture | None = None
    is_refused: bool = False
    """It failed because we may not read it."""
    has_lost_links: bool = False
    """It looks like a notice in place of the page, whose links have been added to its own."""
    pause: float = 0
    """The seconds for which the site asked to be left alone, if that is why it failed."""
    awaits_styles: str | None = None
    """The page answered, so its links can be followed. This is why its content is not to be read yet."""

    @property
    def is_temporary(self) -> bool:
        return self.status in (302, 303, 307)

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)


@dataclass(frozen=True)
class Visitor:
    client: Client
    previous: Previous
    respect_robots: bool
    style_sheets: StyleSheets
    browser: Browser | None = None
    renders_all: bool = False

    def visit(self, url: str, deadline: Deadline | None = None) -> Visit:
        """Follows no redirect: its target is an address like any other, checked and requested once."""
        stored = self.stored(url)
        try:
            response = self._request(url, stored, deadline or self.client.deadline())
        except LongPauseError as error:
            return Visit(url, stored, failed=str(error), pause=error.seconds)
        except HttpError as error:
            return Visit(url, stored, failed=str(error))
        status = response.status
        if status == 304 and self._condition(url, stored):
            return Visit(url, _with_header_directives(stored, response), status, revision=self.revision(url))
        if response.location is not None and (target := resolve(url, response.location)):
            return Visit(url, Page(redirect=target), status)
        if status not in (200, 203):
            return Visit(url, stored, status, failed=response.summary, is_refused=response.is_refusal)
        try:
            return self._read(url, response, stored)
        except ItemError as error:
            return Visit(
                url, stored, status, failed=str(error), is_refused=isinstance(error, ItemRefusedError)
            )

    def skip_reason(self, page: Page) -> str | None:
        if page.redirect:
            return "redirect"
        if page.media_type and not self.previous.readable(page.media_type):
            return UNSUPPORTED
        return "noindex" if page.noindex and self.respect_robots else None

    def stored(self, url: str) -> Page:
        item = self.previous.items.get(url)
        return msgspec.convert(item.memo, Page) if item and item.memo else Page()

    def revision(self, url: str) -> str | None:
        """Of the content that is stored for this address, if any is."""
        item = self.previous.items.get(url)
        return item.revision if item and not item.skipped else None

    def had_page(self, redirect: Visit) -> bool:
        """Whether something that is indexed depends on an address that now redirects."""
        stored = self.stored(redirect.url)
        if stored.redirect and stored.redirect != redirect.page.redirect:
            return self.revision(stored.redirect) is not None
        return bool(self.revision(redirect.url) or stored.packed_links)

    def _condition(self, url: str, stored: Page) -> dict[str, str]:
        # A 304 is of use only if the content is stored, or still not wanted.
        trusted = not self.previous.full and (self.revision(url) or self.skip_reason(stored))
        lacks_styles = (
            stored.media_type == HTML and stored.style_sheets is None and not self.skip_reason(stored)
        )
        # That a shell has not changed says nothing of what its scripts load.
        if not (trusted and stored.validator) or lacks_styles or self._renders(stored):
            return {}
        return dict([stored.validator])

    def _request(self, url: str, stored: Page, deadline: Deadline) -> Response:
        request = partial(self.client.request, url=url, follow=lambda target: False, deadline=deadline)
        condition = self._condition(url, stored)
        response = request("GET", headers=condition, wanted=self._wanted)
        if response.status == 304 and self.style_sheets.have_changed(url, stored.style_sheets or {}):
            return request("GET", wanted=self._wanted)
        if response.status != 304 or "If-Modified-Since" not in condition:
            return response
        # This 304 means only "no newer". A page that was restored from a backup is older, so compare the dates.
        dated = response if "Last-Modified" in response.headers else request("HEAD")
        if dated.status not in (200, 203, 304):
            dated = request("GET", wanted=lambda answer: False)
        if http_date(dated.headers.get("Last-Modified")) in (None, stored.modified):
            return response
        return request("GET", wanted=self._wanted)

    def _read(self, url: str, response: Response, stored: Page) -> Visit:
        """Raises `ItemError` for a body that is not the page, although its status says so."""
        capture = Capture(response.body, _media_type(response), response.charset)
        page = _with_header_directives(_describe(url, response, capture), response)
        if not self._has_stored(url, capture) and self._wanted(response) and not page.redirect:
            page = self._checked(url, response, page, stored)
        if self.browser and self._renders(page) and not page.redirect:
            page, capture = _rendered(self.browser, url, response, capture)
        if lost := _lost_links(url, page, stored):
            page = replace(page, packed_links=_packed([*page.links, *lost]))
        visit = partial(Visit, url, status=response.status, has_lost_links=bool(lost))
        if self.skip_reason(page):
            return visit(page)
        if page.media_type == HTML:
            styles, versions = self.style_sheets.rules_for(url, capture.data)
            outage = self.style_sheets.outage(url, versions)
            if self._keeps_styles(url, capture, stored, versions, is_down=bool(outage)):
                # With no validator, it is read again once the sheet is back.
                validator = None if outage else page.validator
                page = replace(page, style_sheets=stored.style_sheets, validator=validator)
                capture = replace(capture, styles=None)
            elif outage:  # Text that the sheet hides would be indexed.
                page = replace(page, style_sheets=stored.style_sheets, validator=None)
                return visit(page, awaits_styles=outage)
            else:
                page, capture = replace(page, style_sheets=versions), replace(capture, styles=styles)
        return visit(page, revision=self._revision_of(url, capture), capture=capture)

    def _keeps_styles(
        self, url: str, capture: Capture, stored: Page, versions: Versions, *, is_down: bool
    ) -> bool:
        """Whether an unchanged page keeps the rules that it was read with, since one of its sheets is missing.

        If that is gone, refused or on another host, which may be for good, it keeps them only until it has to
        be read again anyway.
        """
        if stored.media_type != HTML or not self._has_stored(url, capture):
            return False
        if is_down:
            return True
        before = stored.style_sheets or {}
        if self.previous.full or not lost_sheets(before, versions):
            return False
        return not self.style_sheets.have_changed(url, before)

    def _revision_of(self, url: str, capture: Capture) -> str:
        """Return the hash of its bytes, and after a `+` that of its styles, if it has any."""
        if capture.styles is None:
            of_styles = (self.revision(url) or "").partition("+")[2]
        else:
            of_styles = digest(capture.styles) if capture.styles else ""
        return f"{hashlib.sha256(capture.data).hexdigest()}+{of_styles}".removesuffix("+")

    def _has_stored(self, url: str, capture: Capture) -> bool:
        """Whether these are the bytes that are stored for the address, whatever has become of their styles."""
        return (self.revision(url) or "").startswith(hashlib.sha256(capture.data).hexdigest())

    def _checked(self, url: str, response: Response, page: Page, stored: Page) -> Page:
        is_indexed = self.revision(url) is not None
        if page.is_empty and (is_indexed or stored.packed_links):
            raise ItemError("answered with an empty body")
        is_new_form = page.content.is_sign_in_form and not stored.content.asks_password
        if is_indexed and is_new_form and not is_named_for_signing_in(url):
            raise ItemRefusedError("answered with a sign-in form")
        if "Content-Length" in response.headers:
            return page
        if is_cut_off(page.ending, page.size, stored.ending if is_indexed else None, stored.size):
            raise ItemError("was cut off before its end, in a reply that stated no length")
        # If this is a fragment after all, a 304 must not preserve it.
        return replace(page, validator=None) if page.ending == Ending.OPEN else page

    def _renders(self, page: Page) -> bool:
        return self.browser is not None and page.has_scripts and (page.is_sparse or self.renders_all)

    def _wanted(self, response: Response) -> bool:
        # The body of an error or a redirect is read so that the connection can be used again.
        return response.status not in (200, 203) or self.previous.readable(_media_type(response))


def _rendered(browser: Browser, url: str, response: Response, shell: Capture) -> tuple[Page, Capture]:
    rendering = browser.render(url, shell)
    if (target := resolve(url, rendering.url)) and (
        target != url and (rendering.left or bare(target) != bare(url))
    ):
        return Page(redirect=target), shell
    capture = Capture(rendering.html.encode(errors="replace"), HTML, "utf-8")
    page = _with_header_directives(_describe(url, response, capture), response)
    if rendering.denials and page.is_sparse:
        error = ItemRefusedError if rendering.is_denied_data else ItemError
        raise error(f"could not be rendered: {min(rendering.denials)}")
    if rendering.refused and page.is_blank:
        hosts = ", ".join(sorted(rendering.refused))
        raise ItemError(f"stays empty without {hosts}; to allow that, add it to `render_hosts`")
    return replace(page, validator=None), capture


def _media_type(response: Response) -> str:
    stated = _SYNONYMS.get(response.media_type, response.media_type)
    if stated not in _VAGUE and stated != media.JSON:
        return stated
    attached = _FILE_NAME.search(response.headers.get("Content-Disposition", ""))
    by_name = media_type_of(attached[1] if attached else unquote(bare(response.url)))
    if stated == media.JSON:
        return by_name if by_name == media.NOTEBOOK else stated
    return by_name if by_name != UNKNOWN else stated or HTML


def _describe(url: str, response: Response, capture: Capture) -> Page:
    markup = read_markup(url, capture) if capture.media_type == HTML else Markup()
    site = f"{split(url)[0]}/"
    redirect = markup.refresh or refresh_target(url, response.headers.get("Refresh", ""))
    linked = _CANONICAL.search(response.headers.get("Link", ""))
    return Page(
        media_type=UNKNOWN if media.is_other_data(capture.media_type, capture.data) else capture.media_type,
        validator=_validator(response),
        modified=http_date(response.headers.get("Last-Modified")),
        redirect=None if redirect == url else redirect,
        canonical=markup.canonical or (resolve(url, linked[1]) if linked else None),
        noindex="noindex" in markup.directives,
        nofollow="nofollow" in markup.directives,
        fingerprint=markup.fingerprint,
        translations={
            locale: path for locale, link in markup.translations.items() if (path := path_on(site, link))
        },
        has_scripts=markup.has_scripts,
        is_sparse=markup.is_sparse,
        is_blank=markup.is_blank,
        is_empty=not capture.data.strip(),
        content=markup.content,
        size=len(response.body),
        ending=ending_of(Capture(response.body, capture.media_type)),
        packed_links=_packed(path for link in markup.links if (path := path_on(site, link))),
    )


def _packed(links: Iterable[str]) -> bytes:
    text = "\n".join(sorted(set(links)))
    return zlib.compress(text.encode()) if text else b""


def _lost_links(url: str, page: Page, stored: Page) -> set[str]:
    """The links that a page no longer has, if it looks like a notice that stands in its place."""
    if not page.content.is_short:
        return set()
    trivial = {"/", split(url)[1]}
    links = set(page.links) - trivial
    lost = set(stored.links) - trivial - links
    # A page may well drop its only link, but seldom all of several.
    has_lost_all = not links and (len(lost) > 1 or page.content.wording == NO_WORDS)
    return lost if page.content.is_notice or has_lost_all else set()


def _with_header_directives(page: Page, response: Response) -> Page:
    said = directives(response.headers.get_list("X-Robots-Tag"))
    if not said & {"noindex", "nofollow"}:
        return page
    noindex, nofollow = page.noindex or "noindex" in said, page.nofollow or "nofollow" in said
    # The header can be dropped with no change to the file, which a 304 would hide for ever.
    return replace(page, noindex=noindex, nofollow=nofollow, validator=None)


def _validator(response: Response) -> tuple[str, str] | None:
    etag, modified = response.headers.get("ETag", ""), response.headers.get("Last-Modified", "")
    if etag and etag.isascii():
        # Apache adds this suffix when it compresses, and then does not recognize its own tag.
        plain = etag.replace('-gzip"', '"')
        return "If-None-Match", etag if plain == etag else f"{etag}, {plain}"
    # A file saved in the second in which it was served can change again under the same time.
    if modified and modified.isascii() and modified != response.headers.get("Date"):
        return "If-Modified-Since", modified
    return None


def unlinked(items: Iterable[Item]) -> set[str]:
    pages = {item.id: msgspec.convert(item.memo or {}, Page) for item in items}
    linked = {page.redirect for page in pages.values()}
    for url, page in pages.items():
        linked |= {resolve(url, path) for path in page.links} - {url}
    return {url for url in pages if url not in linked}


def download(url: str) -> tuple[str, Capture, str | None]:
    """Return a page's address after redirects, the page, and what is to be said of a style sheet that is down."""
    outage = None
    with Client() as client:
        try:
            response = client.request("GET", url)
        except HttpError as error:
            raise ItemError(f"{error}; check the address") from None
        if response.status not in (200, 203):
            raise ItemError(f"{response.summary}; check the address")
        capture = Capture(response.body, _media_type(response), response.charset)
        if capture.media_type == HTML and (final := normalize(response.url)):
            sheets = StyleSheets(client)
            styles, versions = sheets.rules_for(final, capture.data)
            capture, outage = replace(capture, styles=styles), sheets.outage(final, versions)
    return response.url.partition("#")[0], capture, outage
