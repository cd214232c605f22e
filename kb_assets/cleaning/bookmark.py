"""A bookmark: its note, its highlights, and its page's text. See docs/sources/goodlinks.md."""

import dataclasses
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from kb_assets.cleaning import Converter, clean
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job, Template
from kb_assets.model.blocks import Block, Document, Heading, Paragraph, Quote, Span, literal
from kb_assets.model.captures import Bookmark
from kb_assets.model.errors import ItemError, Skip


def _convert(job: Job) -> Document:
    bookmark = msgspec.json.decode(job.capture.data, type=Bookmark)
    try:
        page = _page(bookmark, job)
    except (Skip, ItemError) as cause:
        if bookmark.replaces_a_page:
            raise ItemError(
                f"keeps the text that it had, since its page can no longer be read: {cause}"
            ) from None
        job.account.add_unread("page", f"{bookmark.address}: {cause}")
        page = Document((Heading(1, ()), _labelled("Page not read", str(cause))), untitled=True)
    title = job.title or ("" if page.untitled else page.title) or bookmark.address
    # The address is text so that a bookmark with nothing else is found, and is no copy of a namesake.
    blocks = [Heading(1, literal(title)), _labelled("Link", bookmark.address), *_notes(bookmark)]
    has_own_title = not page.untitled and page.title.casefold() not in title.casefold()
    whole = document(
        [*blocks, *page.blocks[0 if has_own_title else 1 :]], replace(page.metadata, title=title), title
    )
    return replace(whole, unread_pictures=page.unread_pictures)


def _page(bookmark: Bookmark, job: Job) -> Document:
    if bookmark.page is None:
        return Document((), untitled=True)
    account = Account()  # A page that is not read is named once, and not passage by passage.
    page = clean(
        dataclasses.replace(
            job,
            capture=bookmark.page,
            base_url=bookmark.page_url,
            template=Template(),
            title=None,
            account=account,
        )
    )
    job.account.include(account)
    return page


def _notes(bookmark: Bookmark) -> Iterator[Block]:
    if bookmark.note:
        yield _labelled("Note", bookmark.note)
    for highlight in bookmark.highlights:
        yield Quote((_labelled("Highlight", highlight.text),))
        if highlight.note:
            yield _labelled("Note", highlight.note)


def _labelled(label: str, text: str) -> Paragraph:
    lines = filter(None, (" ".join(line.split()) for line in text.splitlines()))
    return Paragraph((Span(f"{label}:", strong=True), Span(" " + "\n".join(lines))))


CONVERTER = Converter(_convert)
