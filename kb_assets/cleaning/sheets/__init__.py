"""Workbooks and delimited text: the tables on each sheet, as they are shown. See docs/formats.md."""

from contextlib import suppress
from dataclasses import replace as replace_job

from lxml import etree
from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.office.compound import opened_compound
from kb_assets.cleaning.office.package import content, damaged, opened
from kb_assets.cleaning.office.properties import properties
from kb_assets.cleaning.pictures import with_pictures
from kb_assets.cleaning.sheets import delimited, ods, xls, xlsx, xml_workbook
from kb_assets.cleaning.sheets.grid import HIDDEN_SHEET, Sheet
from kb_assets.cleaning.sheets.layout import workbook_pieces
from kb_assets.cleaning.signatures import OLE
from kb_assets.model import media
from kb_assets.model.blocks import Document
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture, Metadata


def _document(sheets: list[Sheet], metadata: Metadata, job: Job) -> Document:
    for sheet in sheets:
        if sheet.is_hidden:
            job.account.drop(HIDDEN_SHEET, sheet.name)
        else:
            job.account.add_visible(sheet.as_text)
    blocks, unread = with_pictures(workbook_pieces(sheets), job)
    return replace(document(blocks, metadata, job.name), unread_pictures=unread)


def _delimited(job: Job) -> Document:
    return _document([delimited.read(job)], Metadata(), job)


def _xlsx(job: Job) -> Document:
    with opened(job, ".xlsx") as package:
        sheets, metadata = list(xlsx.read(package, job.account)), properties(package)
    return _document(sheets, metadata, job)


def _ods(job: Job) -> Document:
    with opened(job, ".ods") as package:
        sheets, metadata = list(ods.read(package, job.account)), properties(package)
    return _document(sheets, metadata, job)


def _xls(job: Job) -> Document:
    # Windows, and servers and mail programs on it, give a CSV file Excel's media type.
    data = content(job)
    if not data.startswith(OLE) and (named := media.media_type_of(job.name)) in (media.CSV, media.TSV):
        return _delimited(replace_job(job, capture=Capture(data, named)))
    sheets, metadata = list(xls.read(data, job.account)), Metadata()
    if data.startswith(OLE):
        with suppress(ItemError), opened_compound(job, ".xls") as compound:
            metadata = compound.metadata()
    return _document(sheets, metadata, job)


def _xml_workbook(job: Job) -> Document:
    try:
        sheets = list(xml_workbook.read(job.text(), job.account))
    except (etree.XMLSyntaxError, ValueError) as cause:
        raise damaged(cause) from None
    return _document(sheets, Metadata(), job)


DELIMITED = Converter(_delimited)
ODS = Converter(_ods)
XLS = Converter(_xls)
XLSX = Converter(_xlsx)
XML_WORKBOOK = Converter(_xml_workbook)
