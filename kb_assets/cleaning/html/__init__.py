"""HTML: a page's main content as typed blocks. See docs/html.md."""

from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.html import template, tree, verdicts
from kb_assets.cleaning.html.controls import remove_controls
from kb_assets.cleaning.html.inline import resolve
from kb_assets.cleaning.html.metadata import declared_language
from kb_assets.cleaning.html.page import read_page
from kb_assets.cleaning.html.parsing import parse
from kb_assets.cleaning.html.walker import blocks_of, heading_of
from kb_assets.model.blocks import Block, Document, plain


def fragment_blocks(html: str, base_url: str | None, account: Account | None = None) -> tuple[Block, ...]:
    """All of a piece of HTML, with no search for its main content.

    What is dropped, such as hidden text, goes into the account. The visible text is for the caller to add.
    """
    root = tree.build([parse(html).body])
    remove_controls(root)
    return blocks_of(root, base_url)


def _convert(job: Job) -> Document:
    page = read_page(job.capture, job.settings, job.template.site_names)
    template.remove_repeated(page, job.template)
    verdicts.check(page)
    base_url = resolve(page.head.base, job.base_url) or job.base_url
    top = heading_of(page.heading) if page.heading else None
    if page.heading and top:
        page.heading.drop()
    blocks = blocks_of(page.content, base_url)
    language = declared_language(page.parsed, job.base_url, page.head.metadata.language)
    metadata = replace(page.head.metadata, title=plain(top.text) if top else page.title, language=language)
    return document([replace(top, level=1), *blocks] if top else blocks, metadata, job.name)


CONVERTER = Converter(_convert, version=3)
