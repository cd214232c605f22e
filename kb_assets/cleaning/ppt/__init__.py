"""PowerPoint's binary format, of 1997 to 2003, as Microsoft's [MS-PPT] describes it. See docs/formats.md."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.office.compound import opened_compound
from kb_assets.cleaning.ppt.reader import Reader
from kb_assets.cleaning.ppt.records import Presentation
from kb_assets.cleaning.slides.sections import deck_document
from kb_assets.model.blocks import Document


def _convert(job: Job) -> Document:
    with opened_compound(job, ".ppt") as compound:
        slides = Reader(Presentation(compound), job.account).slides()
        metadata = compound.metadata()
    return deck_document(slides, metadata, job)


CONVERTER = Converter(_convert)
