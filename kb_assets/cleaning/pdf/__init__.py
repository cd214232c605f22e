"""PDF: the text layer where there is one, and OCR page by page where there is not."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.base import Job
from kb_assets.model.blocks import Document


def _convert(job: Job) -> Document:
    # A refresh with nothing to clean should not load two PDF libraries.
    from kb_assets.cleaning.pdf.reading import read

    return read(job)


CONVERTER = Converter(_convert)
