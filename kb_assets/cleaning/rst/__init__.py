"""reStructuredText, with Sphinx's directives and roles. See docs/formats.md."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.html import fragment_blocks
from kb_assets.model.blocks import Document
from kb_assets.model.errors import ItemError
from kb_assets.model.limits import too_large

MAX_BYTES = 10_000_000


def _convert(job: Job) -> Document:
    from kb_assets.cleaning.rst.parsing import parse
    from kb_assets.cleaning.rst.writing import take_metadata, to_html

    if len(job.capture.data) > MAX_BYTES:
        raise too_large(len(job.capture.data), MAX_BYTES)
    try:
        tree = parse(job.text())
        metadata = take_metadata(tree)
        html = to_html(tree)
    except RecursionError:
        raise ItemError("nests its blocks too deeply; flatten or exclude it") from None
    return document(fragment_blocks(html, job.base_url), metadata, job.name)


CONVERTER = Converter(_convert)
