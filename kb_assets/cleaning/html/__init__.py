"""HTML: a page's main content as typed blocks. See docs/html.md."""

import re
from functools import partial

from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.html import template, tree, verdicts
from kb_assets.cleaning.html.content import drop_outside, safety_notices_above
from kb_assets.cleaning.html.controls import remove_controls
from kb_assets.cleaning.html.inline import resolve
from kb_assets.cleaning.html.metadata import declared_language
from kb_assets.cleaning.html.page import Page, read_page
from kb_assets.cleaning.html.parsing import parse
from kb_assets.cleaning.html.visible import visible_text
from kb_assets.cleaning.html.walker import blocks_of, heading_of
from kb_assets.model.blocks import Block, Document, plain
from kb_assets.support.collector import collector_paused

_DOCUMENT_ADDRESS = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?)(?:$|[?#&])|docs\.google\.com/(?:document|spreadsheets|presentation)/"
    r"|\.sharepoint\.com/.*action=embedview",
    re.IGNORECASE,
)
_LITTLE_TEXT = 300


def fragment_blocks(
    html: str, base_url: str | None, account: Account | None = None, styles: str = ""
) -> tuple[Block, ...]:
    """All of a piece of HTML, with no search for its main content.

    What is dropped, such as hidden text, goes into the account. The visible text is for the caller to add.
    `styles` are the rules of its linked style sheets.
    """
    account = account or Account()
    root = tree.build([parse(html, account, styles).body], account)
    remove_controls(root)
    return blocks_of(root, base_url)


@collector_paused()
def _convert(job: Job) -> Document:
    page = read_page(job.capture, job.settings, job.template.site_names, job.account, job.on_page)
    template.remove_repeated(page, job.template)
    try:
        _note_embedded_documents(page, job.account)
        verdicts.check(page)
        return _document(page, job)
    finally:
        drop_outside(page.content)
        # The tree knows its own size, but not what never reached it. That is worth a look if little is left.
        own_size = page.content.root.own_size if page.content.size > _LITTLE_TEXT else None
        job.account.add_visible(partial(visible_text, page.html), own_size=own_size)
        page.content.root.take_apart()


def _note_embedded_documents(page: Page, account: Account) -> None:
    """A PDF or an office file in a frame is part of the page to its readers."""
    for node in page.parsed.css("iframe[src], embed[src], object[data]"):
        address = node.attrs.get("src") or node.attrs.get("data") or ""
        if _DOCUMENT_ADDRESS.search(address):
            account.add_unread("embedded document", address)


def _document(page: Page, job: Job) -> Document:
    base_url = resolve(page.head.base, job.base_url) or job.base_url
    top = heading_of(page.heading) if page.heading else None
    if page.heading and top:
        page.heading.remove()
    notices = safety_notices_above(page.content)
    blocks = [block for part in (*notices, page.content) for block in blocks_of(part, base_url)]
    for notice in notices:
        notice.remove()
    language = declared_language(page.parsed, job.base_url, page.head.metadata.language)
    metadata = replace(page.head.metadata, title=plain(top.text) if top else page.title, language=language)
    return document([replace(top, level=1), *blocks] if top else blocks, metadata, job.name)


CONVERTER = Converter(_convert)
