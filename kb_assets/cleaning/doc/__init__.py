"""Word's binary format, of 1997 to 2003, as Microsoft's [MS-DOC] describes it. See docs/formats.md."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.doc.file import WordFile
from kb_assets.cleaning.doc.reader import Reader
from kb_assets.cleaning.office.compound import opened_compound
from kb_assets.cleaning.office.flow_blocks import flow_document
from kb_assets.model.blocks import Document


def _convert(job: Job) -> Document:
    with opened_compound(job, ".doc") as compound:
        flow = Reader(WordFile(compound), job.account).read()
        flow.metadata = compound.metadata()
    return flow_document(flow, job)


CONVERTER = Converter(_convert)
