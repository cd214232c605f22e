"""Rich Text Format. See docs/formats.md."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.office.flow import Flow
from kb_assets.cleaning.office.flow_blocks import flow_document
from kb_assets.cleaning.office.package import content
from kb_assets.cleaning.rtf.reader import Reader
from kb_assets.cleaning.rtf.syntax import parse
from kb_assets.model.blocks import Document


def read(data: bytes, account: Account) -> Flow:
    return Reader(parse(data), account).read()


def _convert(job: Job) -> Document:
    return flow_document(read(content(job), job.account), job)


CONVERTER = Converter(_convert)
