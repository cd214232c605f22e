"""Puts a PDF's text, its scanned pages and its pictures together."""

import re
from collections.abc import Sequence

import pypdfium2 as pdfium
from msgspec.structs import replace

from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.ocr.scans import OcrUnavailable, Reading, Scan
from kb_assets.cleaning.pages.binding import bind, note_illegible_tables, without_margins
from kb_assets.cleaning.pages.wrapping import vocabulary
from kb_assets.cleaning.pdf.file import DAMAGED, metadata, open_pdf, outline, refuse_dynamic_form
from kb_assets.cleaning.pdf.pages import Page, read_pages
from kb_assets.cleaning.pdf.structure import lines_of, structure
from kb_assets.model.blocks import Block, Document
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_text


def read(job: Job) -> Document:
    try:
        with open_pdf(job.capture.data) as pdf:
            refuse_dynamic_form(pdf)
            pages = list(read_pages(pdf, job))
            scanned = [page for page in pages if page.kind != "text"]
            readings = _readings(job, pdf, scanned, has_text=any(page.pieces for page in pages))
            for index in range(pdf.count_attachments()):
                job.account.add_unread("attachment", pdf.get_attachment(index).get_name())
            stated, bookmarks = metadata(pdf), outline(pdf)
    except pdfium.PdfiumError:
        raise ItemError(DAMAGED) from None
    for page in pages:
        if page.kind == "unmapped" and not readings[page.number]:
            raise ItemError(
                f"page {page.number} has a font with no Unicode map, and OCR could not read it; "
                "set `cleaning.ocr.languages`, or export it again"
            )
        if page.kind == "partial" and page.number not in readings:
            job.account.add_unread("text that needs OCR", f"page {page.number}")
    known = vocabulary(line.text for line in lines_of(pages))
    blocks = structure(pages, bookmarks, known, job.account)
    note_illegible_tables(readings, job.account)
    for number, reading in without_margins(readings, job.account).items():
        if pages[number - 1].kind == "unmapped":
            blocks[number] = reading
        else:
            blocks[number] += _beyond(blocks[number], reading)
    pictures = [(page.number, picture) for page in pages for picture in page.pictures if picture]
    for (number, _), text in zip(pictures, job.read_pictures([p for _, p in pictures]) or (), strict=False):
        blocks[number] += text
    unread = (
        sum(picture is None for page in pages for picture in page.pictures) + len(scanned) - len(readings)
    )
    return replace(document(bind(blocks, known), stated, job.name), unread_pictures=unread)


def _readings(
    job: Job, pdf: pdfium.PdfDocument, scanned: Sequence[Page], has_text: bool
) -> dict[int, Reading]:
    """Without OCR, a page of print fails the file. A photograph among pages of text does not."""
    try:
        (readings,) = job.readings.of([Scan(job.capture, tuple(page.number for page in scanned))])
    except OcrUnavailable as cause:
        for page in scanned:
            if page.kind == "unmapped":
                raise ItemError(f"page {page.number} has a font with no Unicode map and {cause}") from None
            if page.kind == "image" and (not has_text or _is_print(pdf, page)):
                raise ItemError(f"page {page.number} is scanned and {cause}") from None
        return {}
    if not has_text and not any(readings.values()) and any(_is_print(pdf, page) for page in scanned):
        raise ItemError("has print that OCR could not read; set `cleaning.ocr.languages`, or scan it again")
    return readings


def _is_print(pdf: pdfium.PdfDocument, page: Page) -> bool:
    """Print that the page's own text does not account for."""
    from kb_assets.cleaning.ocr.paper import has_print

    source = pdf[page.number - 1]
    if page.pieces:
        for text in list(source.get_objects([pdfium.raw.FPDF_PAGEOBJ_TEXT], max_depth=1)):
            source.remove_obj(text)
            text.close()
    return has_print(source.render(scale=1600 / max(source.get_size()), grayscale=True).to_pil())


def _beyond(own: Sequence[Block], reading: Sequence[Block]) -> list[Block]:
    """What OCR found besides the page's own text, which is exact."""
    words = set(re.findall(r"\w+", to_text(own).lower()))

    def is_new(block: Block) -> bool:
        found = re.findall(r"\w+", to_text([block]).lower())
        return sum(word in words for word in found) < 0.8 * len(found)

    return list(filter(is_new, reading))
