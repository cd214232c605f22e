"""PowerPoint: a section for each slide, cited by its number. See docs/formats.md."""

from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.office.package import damaged, opened
from kb_assets.cleaning.office.properties import properties
from kb_assets.cleaning.slides.sections import deck_document
from kb_assets.model.blocks import Document


def _convert(job: Job) -> Document:
    from pptx.exc import PythonPptxError

    from kb_assets.cleaning.slides.deck import read_deck

    with opened(job, ".pptx") as package:
        try:
            slides, language = read_deck(package, job.account)
        except (PythonPptxError, AttributeError, TypeError) as cause:  # python-pptx trusts what it reads.
            raise damaged(cause) from None
        metadata = properties(package)
    return deck_document(slides, replace(metadata, language=metadata.language or language), job)


CONVERTER = Converter(_convert)
