"""Opens a PDF, and reads what it says about itself."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from kb_assets.model.errors import ItemError
from kb_assets.model.items import Metadata

MAX_PAGES = 5000
_LONGEST_PLACEHOLDER = 1500  # Characters.
DAMAGED = "is not a PDF, or is damaged; download or export it again, or exclude it"

Outline = dict[int, list[tuple[str, int]]]
"""By page, each bookmark's title and its depth, from 0."""

# What programs fill in when the author did not.
_NO_TITLE = re.compile(
    r"microsoft \w+ - .*|.*\.(?:docx?|pptx?|xlsx?|pdf|od[tps]|rtf|txt|tex|dvi|indd|html?|tiff?|jpe?g|png)"
    r"|\(?(?:untitled|unknown|unspecified|anonymous|none|title|(?:scanned )?document|scan|slide|about:blank)[ \d-]*\)?"
    r"|powerpoint presentation|\W*",
    re.IGNORECASE,
)
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{0,6})(?:([+-])(\d\d)'?(\d\d)?)?")


def open_pdf(data: bytes) -> pdfium.PdfDocument:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as cause:
        if cause.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ItemError(
                "is encrypted; save a copy that opens without a password, or exclude it"
            ) from None
        raise ItemError(DAMAGED) from None
    if (pages := len(pdf)) > MAX_PAGES:
        pdf.close()
        raise ItemError(f"has {pages:,} pages, over the limit of {MAX_PAGES:,}; split or exclude it")
    if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    return pdf


def refuse_dynamic_form(pdf: pdfium.PdfDocument) -> None:
    """A dynamic XFA form is laid out by Adobe's viewer. Its only real page asks the reader to get that."""
    kind = pdf.get_formtype()
    if kind not in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
        return
    if (kind == raw.FORMTYPE_XFA_FULL and len(pdf) == 1) or all(map(_is_placeholder, pdf)):
        raise ItemError(
            "is a dynamic XFA form, which only Adobe's viewer can show; print it to PDF from there, or exclude it"
        )


def _is_placeholder(page: pdfium.PdfPage) -> bool:
    """Whether it has no fields, and only a short text that names the viewer, in whatever language."""
    text = page.get_textpage().get_text_range()
    return not raw.FPDFPage_GetAnnotCount(page) and len(text) < _LONGEST_PLACEHOLDER and "Adobe" in text


def metadata(pdf: pdfium.PdfDocument) -> Metadata:
    def stated(key: str) -> str:
        value = " ".join(pdf.get_metadata_value(key).replace("\0", "").split())
        return "" if _NO_TITLE.fullmatch(value) else value

    return Metadata(
        title=stated("Title") or None,
        author=stated("Author") or None,
        modified=_date(stated("ModDate")) or _date(stated("CreationDate")),
        tags=tuple(filter(None, map(str.strip, re.split("[,;]", stated("Keywords"))))),
    )


def outline(pdf: pdfium.PdfDocument) -> Outline:
    found: Outline = defaultdict(list)
    for bookmark in pdf.get_toc():
        if (destination := bookmark.get_dest()) and (index := destination.get_index()) is not None:
            found[index + 1].append((bookmark.get_title(), bookmark.level))
    return found


def _date(text: str) -> datetime | None:
    if not (parts := _DATE.match(text)):
        return None
    day, time, sign, hours, minutes = parts.groups("0")
    try:
        zone = timezone(timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1))
        return (
            datetime.strptime(day + time.ljust(6, "0"), "%Y%m%d%H%M%S").replace(tzinfo=zone).astimezone(UTC)
        )
    except (ValueError, OverflowError):
        return None
