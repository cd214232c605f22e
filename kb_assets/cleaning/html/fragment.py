"""HTML that is all content, such as a field of a CMS. Nothing in it is taken for a site's chrome."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.html import fragment_blocks
from kb_assets.cleaning.html.visible import visible_text
from kb_assets.model.blocks import Document
from kb_assets.model.items import Metadata


def _convert(job: Job) -> Document:
    html = job.capture.data.decode(errors="replace")
    job.account.add_visible(lambda: visible_text(html))
    return document(fragment_blocks(html, job.base_url, job.account), Metadata(title=job.title), job.name)


CONVERTER = Converter(_convert)
