"""Reads a PDF's pages, and decides which of them only OCR can read."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.ocr.pixels import MAX_PIXELS, is_legible
from kb_assets.cleaning.pages.tables.continuation import rest_of
from kb_assets.cleaning.pages.tables.finder import find_tables, without
from kb_assets.cleaning.pages.tables.grid import Found, Grid
from kb_assets.cleaning.pages.words import Box, Word
from kb_assets.cleaning.pdf.annotations import Annotations, take_annotations
from kb_assets.cleaning.pdf.frame import Frame
from kb_assets.cleaning.pdf.layout import Piece, arrange, find_regions, is_in_order, with_typed_text
from kb_assets.cleaning.pdf.line_numbers import line_numbers
from kb_assets.cleaning.pdf.tags import Tags
from kb_assets.cleaning.pdf.words import PageText, read_text
from kb_assets.model.items import Capture
from kb_assets.support.batches import batched

_OFF_PAGE = "outside the page"
_PAGES_AT_ONCE = 100  # Words take far more memory than the lines that they become.
_LONGEST_STAMP = 200  # Characters, such as a scanner's or a court's line on a scanned page.
_FEWEST_OUTLINES = 20
_FEWEST_UNMAPPED = 8  # Characters. Fewer are symbols.

Kind = Literal["text", "partial", "image", "unmapped"]


@dataclass
class Page:
    number: int
    kind: Kind
    """OCR adds to a `partial` page and to an `image`, and replaces the text of an `unmapped` one."""
    height: float
    aslant: str
    pieces: list[Piece] = field(default_factory=list)
    pictures: list[Capture | None] = field(default_factory=list)
    """None for one that was not extracted."""


class _Unarranged(NamedTuple):
    """A page whose parts are not yet in reading order."""

    page: Page
    words: list[Word]
    """The upright ones that are in no table."""
    tables: list[Found]
    typed: list[tuple[Box, str]]
    needs_regions: bool


def read_pages(pdf: pdfium.PdfDocument, job: Job) -> Iterator[Page]:
    seen: set[bytes] = set()
    tags, unfinished = Tags(pdf), None
    for numbers in batched(range(1, len(pdf) + 1), _PAGES_AT_ONCE):
        read = []
        for number in numbers:
            read.append(_read(pdf, number, tags, unfinished, seen, job))
            unfinished = _table_at_the_end(read[-1])
        regions = find_regions(job.capture.data, [each.page.number for each in read if each.needs_regions])
        for page, words, tables, typed, _ in read:
            page.pieces = with_typed_text(arrange(words, tables, regions.get(page.number, ())), typed)
            yield page


def _read(
    pdf: pdfium.PdfDocument, number: int, tags: Tags, unfinished: Grid | None, seen: set[bytes], job: Job
) -> _Unarranged:
    source = pdf[number - 1]
    annotations = take_annotations(pdf, source)
    if annotations.has_unknown_choice:
        job.account.add_unread("choice in a form", f"page {number}")
    if annotations.is_flattened:
        source.close()
        source = pdf[number - 1]
    with closing(source):
        text = read_text(source, annotations)
        words = _body_words(text, job.account)
        tables = tags.tables(source, words, text.drawing)
        tables += find_tables(without(words, tables), text.drawing)
        if unfinished and (rest := rest_of(unfinished, without(words, tables), text.drawing)):
            tables.append(rest)
        for table in tables:
            if not table.grid:
                job.account.add_unread("table layout", f"page {number}: {_text(table.words[:6])} …")
        typed = _typed_on_the_page(annotations, text.frame, job.account)
        loose = without(words, tables)
        aslant = _text([word for word in loose if word.angle] + text.slanted)
        characters = sum(len(word.text) for word in (*text.words, *text.slanted))
        images = list(source.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        covered = sum(map(_area, images)) / max(source.get_width() * source.get_height(), 1)
        page = Page(number, _kind(source, characters, text.unmapped, covered), text.frame.height, aslant)
        if page.kind != "unmapped":  # Its text layer is not what a person sees.
            job.account.add_visible("\n".join([text.plain, *(note for _, note in typed)]))
        # A picture that fills the page is its background, or the scan that its text was read from.
        if page.kind == "text" and covered < 0.9:
            page.pictures = list(_pictures(images, seen, job.settings.pictures))
    upright = [word for word in loose if not word.angle]
    return _Unarranged(
        page, upright, tables, typed, needs_regions=not text.turned and not is_in_order(upright)
    )


def _table_at_the_end(read: _Unarranged) -> Grid | None:
    """The table that may go on on the next page."""
    grids = [
        table.grid for table in read.tables if table.grid and table.grid.box.bottom > 0.75 * read.page.height
    ]
    return max(grids, key=lambda grid: grid.box.bottom, default=None)


def _body_words(text: PageText, account: Account) -> list[Word]:
    """The page's words without its line numbers. What is left out goes into the account."""
    if text.off_page:
        account.drop(_OFF_PAGE, _text(text.off_page))
    if text.hidden:
        account.drop("hidden text", _text(text.hidden))
    if numbers := line_numbers(text.words):
        account.drop("line number", _text(numbers))
        return [word for word in text.words if word not in numbers]
    return text.words


def _typed_on_the_page(annotations: Annotations, frame: Frame, account: Account) -> list[tuple[Box, str]]:
    """The notes that were typed with a viewer, without those that lie wholly beside the page."""
    typed = []
    for place, note in annotations.typed:
        box = frame.box(*place)
        if box.right < 0 or box.bottom < 0 or box.left > frame.width or box.top > frame.height:
            account.drop(_OFF_PAGE, note)
        else:
            typed.append((box, note))
    return typed


def _text(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)


def _pictures(images: Sequence[pdfium.PdfImage], seen: set[bytes], extract: bool) -> Iterator[Capture | None]:
    """The images that are large enough to hold text, and that no earlier page had."""
    for image in images:
        width, height = image.get_px_size()
        if is_legible(width, height) and (key := hashlib.sha256(image.get_data()).digest()) not in seen:
            seen.add(key)
            yield _extracted(image) if extract and width * height <= MAX_PIXELS else None


def _kind(page: pdfium.PdfPage, characters: int, unmapped: int, covered: float) -> Kind:
    if unmapped > characters:
        return "unmapped"
    if characters <= _LONGEST_STAMP and covered >= (0.7 if characters else 0.02):
        return "image"
    if unmapped >= _FEWEST_UNMAPPED:
        return "partial"
    if characters > _LONGEST_STAMP:
        return "text"
    # Lettering may have been turned into outlines.
    paths = sum(raw.FPDFPath_CountSegments(path) > 8 for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]))
    if not characters:
        return "image" if paths else "text"
    return "partial" if paths > characters + _FEWEST_OUTLINES else "text"


def _area(image: pdfium.PdfImage) -> float:
    """On the page. Its own bounds are those inside the forms that hold it."""
    area, holder = 1.0, image
    while holder is not None:
        matrix = holder.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        holder = holder.container
    return area


def _extracted(image: pdfium.PdfImage) -> Capture | None:
    try:
        pixels = image.get_bitmap(render=True).to_pil()
    except pdfium.PdfiumError:
        return None
    data = io.BytesIO()
    pixels.convert("RGBA").save(data, "PNG", compress_level=1)
    return Capture(data.getvalue(), "image/png")
