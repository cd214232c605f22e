"""Workbooks and delimited text: the tables on each sheet, as they are shown. See docs/formats.md."""

from collections.abc import Iterable
from dataclasses import replace as replace_job

from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.office.package import content, opened
from kb_assets.cleaning.office.properties import properties
from kb_assets.cleaning.pictures import with_pictures
from kb_assets.cleaning.sheets import delimited, ods, xls, xlsx
from kb_assets.cleaning.sheets.grid import Sheet
from kb_assets.cleaning.sheets.layout import workbook_pieces
from kb_assets.model import media
from kb_assets.model.blocks import Document
from kb_assets.model.items import Capture, Metadata


def _document(sheets: Iterable[Sheet], metadata: Metadata, job: Job) -> Document:
    blocks, unread = with_pictures(workbook_pieces(sheets), job)
    return replace(document(blocks, metadata, job.name), unread_pictures=unread)


def _delimited(job: Job) -> Document:
    return _document([delimited.read(job.capture, job.settings.encoding)], Metadata(), job)


def _xlsx(job: Job) -> Document:
    with opened(job, ".xlsx") as package:
        sheets, metadata = list(xlsx.read(package)), properties(package)
    return _document(sheets, metadata, job)


def _ods(job: Job) -> Document:
    with opened(job, ".ods") as package:
        sheets, metadata = list(ods.read(package)), properties(package)
    return _document(sheets, metadata, job)


def _xls(job: Job) -> Document:
    # Windows, and servers and mail programs on it, give a CSV file Excel's media type.
    if (named := media.media_type_of(job.name)) in (media.CSV, media.TSV):
        return _delimited(replace_job(job, capture=Capture(job.capture.data, named)))
    return _xlsx(job) if named == media.XLSX else _document(xls.read(content(job)), Metadata(), job)


DELIMITED = Converter(_delimited, version=1)
ODS = Converter(_ods, version=1)
XLS = Converter(_xls, version=1)
XLSX = Converter(_xlsx, version=1)
