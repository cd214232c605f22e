"""Images, by OCR. Most images beside documents are not documents, and those are skipped."""

import re

from PIL import Image

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.ocr.pixels import grey, legible_frames, opened
from kb_assets.cleaning.ocr.scans import OcrUnavailable, Scan
from kb_assets.cleaning.pages.binding import bind, note_illegible_tables, without_margins
from kb_assets.model.blocks import Document
from kb_assets.model.errors import Skip
from kb_assets.model.items import Metadata
from kb_assets.model.render import to_text

NO_TEXT = "image with no text"
NO_OCR = "image, with no OCR to read it"
_FEWEST_LETTERS = 16  # A logo has fewer.


def _convert(job: Job) -> Document:
    with opened(job.capture) as image:
        frames = legible_frames(image)
        try:
            (pages,) = job.readings.of([Scan(job.capture, frames)])
        except OcrUnavailable:
            if _is_a_scan(image, frames):
                raise
            raise Skip(NO_OCR) from None
    note_illegible_tables(pages, job.account)
    blocks = (
        bind(without_margins(pages, job.account))
        if len(pages) > 1
        else [b for page in pages.values() for b in page]
    )
    if len(re.findall(r"\w", to_text(blocks))) < _FEWEST_LETTERS:
        raise Skip(NO_TEXT)
    return document(blocks, Metadata(), job.name)


def _is_a_scan(image: Image.Image, frames: tuple[int, ...]) -> bool:
    from kb_assets.cleaning.ocr.paper import has_print, is_page_shaped

    return len(frames) > 1 or (is_page_shaped(image) and has_print(grey(image)))


CONVERTER = Converter(_convert)
