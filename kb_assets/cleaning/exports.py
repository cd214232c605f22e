"""Web pages that come as files: MHTML archives, and HTML under the suffix of an office file. See docs/formats.md."""

import dataclasses
import email
import email.policy
import re
from contextlib import suppress
from email.message import Message
from itertools import takewhile
from urllib.parse import urljoin

from msgspec.structs import replace

from kb_assets.cleaning import Converter, html
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job, Template
from kb_assets.cleaning.html.parsing import parse
from kb_assets.cleaning.html.visible import visible_text
from kb_assets.cleaning.pictures import Piece, with_pictures
from kb_assets.model import media
from kb_assets.model.blocks import Block, Document, Paragraph, Table
from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.items import Capture, Metadata
from kb_assets.model.render import to_text
from kb_assets.support import style_sheets

MAX_PARTS = 10_000

_LONGEST_NOTICE = 600
_NOTICE = re.compile(
    r"\b(?:(?:sign|log) ?(?:in|on)|denied|forbidden|unauthori[sz]ed|unavailable|error|expired|not found|bad gateway"
    r"|timed? ?out|too many requests|try again|just a moment|redirecting|under maintenance)\b",
    re.IGNORECASE,
)


def exported_blocks(page: str, job: Job) -> list[Block]:
    """Return all of a page that a program exported, which has no site around it."""
    job.account.add_visible(visible_text(page))
    blocks = html.fragment_blocks(page, job.base_url, job.account)
    return [part for block in blocks for part in _with_header(block)]


def _with_header(block: Block) -> list[Block]:
    """Exports seldom mark a table's header, so it is the first row below any title, as on a sheet."""
    if not isinstance(block, Table) or any(block.header) or len(block.rows) < 2:
        return [block]
    titles = list(takewhile(lambda row: len(row) > 1 and row[0] and len(set(row)) == 1, block.rows[:-2]))
    header, *rows = block.rows[len(titles) :]
    return [*(Paragraph(row[0]) for row in titles), Table(header, tuple(rows))]


def _title(page: str) -> Metadata:
    title = parse(page).css_first("head > title")
    return Metadata(title=title.text() if title else None)


def _exported_page(job: Job) -> Document:
    page = job.text()
    return _unless_a_notice(document(exported_blocks(page, job), _title(page), job.name))


def _misnamed_page(job: Job) -> Document:
    try:
        return _unless_a_notice(_web_page(job, job.capture))
    except Skip as reason:
        raise _failed_download(str(reason)) from None


def _unless_a_notice(page: Document) -> Document:
    text = to_text(page.blocks[page.untitled :])
    has_table = any(isinstance(block, Table) for block in page.blocks)
    if len(text) < _LONGEST_NOTICE and _NOTICE.search(text) and not has_table:
        raise _failed_download("sign-in or error page")
    return page


def _failed_download(what: str) -> ItemError:
    """A page under a document's name is often a download that went wrong, which must not replace the document."""
    return ItemError(
        f"is a web page ({what}), not the file that its name promises; download it again, or exclude it"
    )


def _web_page(job: Job, page: Capture) -> Document:
    return html.CONVERTER.convert(dataclasses.replace(job, capture=page, template=Template()))


def archive_document(job: Job) -> Document:
    """Read an MHTML file. A browser's snapshot is cleaned as a page of a site, and any other is kept whole."""
    archive = _parse_archive(job.capture.data)
    parts = [part for part in archive.walk() if not part.is_multipart()]
    pages = [part for part in parts if part.get_content_type() in (media.HTML, "application/xhtml+xml")]
    if not pages:
        raise ItemError("is not a web archive with a page in it; save it again, or exclude it")
    if archive.defects and archive.is_multipart():
        raise ItemError("is cut short, as when a download did not finish; save it again, or exclude it")
    if "Snapshot-Content-Location" in archive or "saved by" in str(archive.get("From", "")).lower():
        address = str(pages[0].get("Content-Location", "")).strip()
        base_url = address if address.startswith(("http://", "https://")) else job.base_url
        data = _data(pages[0])
        page = Capture(data, media.HTML, pages[0].get_content_charset(), _styles(data, address, parts))
        return _web_page(dataclasses.replace(job, base_url=base_url), page)
    texts = [_text(page, job) for page in pages]
    pieces: list[Piece] = [block for text in texts for block in exported_blocks(text, job)]
    pieces += (Capture(_data(p), p.get_content_type()) for p in parts if p.get_content_maintype() == "image")
    blocks, unread = with_pictures(pieces, job)
    return replace(document(blocks, _title(texts[0]), job.name), unread_pictures=unread)


def _styles(page: bytes, address: str, parts: list[Message]) -> str:
    """Return the rules that matter. A browser saves every style sheet as a part, even one that was in the page."""
    sheets = {
        str(part.get("Content-Location", "")).strip(): part
        for part in parts
        if part.get_content_type() == "text/css"
    }

    def load(referrer: str, address: str) -> tuple[str, style_sheets.Sheet] | None:
        with suppress(ValueError):  # It is no address.
            place = urljoin(referrer, address)
            if place not in sheets:
                return place, style_sheets.NO_SHEET
            if len(data := _data(sheets[place])) <= style_sheets.MAX_BYTES:
                return place, style_sheets.read_sheet(data)
        return None

    _, links = style_sheets.links_in(page)
    return style_sheets.rules_for(page, style_sheets.load_sheets(links, address, load))


def _parse_archive(data: bytes) -> Message:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    nested = len(re.findall(rb"(?im)^content-type:\s*(?:multipart|message)/", data))
    if (
        nested > 30
        or data.count(b"\n--") > 10 * MAX_PARTS
        or len(re.findall(rb"(?im)^content-type:", data)) > MAX_PARTS
    ):
        raise ItemError(f"has over {MAX_PARTS:,} parts, or nests them over 30 deep; split or exclude it")
    return email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.compat32)


def _text(part: Message, job: Job) -> str:
    return job.decode(Capture(_data(part), media.HTML), part.get_content_charset())


def _data(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


EXPORTED_PAGE = Converter(_exported_page)
MISNAMED_PAGE = Converter(_misnamed_page)
MHTML = Converter(archive_document)
