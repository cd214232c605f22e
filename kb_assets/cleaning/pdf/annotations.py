"""Reads what lies on top of a page: links, fields, tick boxes, text typed with a viewer, and lines through words."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from kb_assets.cleaning.pdf.frame import finite

Rectangle = tuple[float, float, float, float]
"""Left, bottom, right and top, in the PDF's own coordinates."""

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKABLE = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_COMB = 1 << 24  # The flag of a text field that has a box for each character.
_NO_FIELD = -1  # The type of a widget that was parted from its field, or whose field has no name.
_FLATTENED = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_FREETEXT)
_PAINTED = (
    *(raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_CIRCLE, raw.FPDF_ANNOT_POLYGON),
    *(raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_REDACT),
)


class Field(NamedTuple):
    """A field of a form that holds text."""

    place: Rectangle
    answer: str
    """Empty if the field draws its answer well enough, and is flattened."""


@dataclass
class Annotations:
    fields: list[Field] = field(default_factory=list)
    links: list[tuple[Rectangle, str]] = field(default_factory=list)
    tick_boxes: list[tuple[Rectangle, bool]] = field(default_factory=list)
    typed: list[tuple[Rectangle, str]] = field(default_factory=list)
    struck: list[Rectangle] = field(default_factory=list)
    paints: list[Rectangle] = field(default_factory=list)
    """The places of those that could cover text, such as a black box."""
    has_unknown_choice: bool = False
    """A list was left out, since its field is lost and its drawing shows every option."""
    is_flattened: bool = False
    """Fields or stamps were made part of the page, which has to be loaded again before their text shows."""


def take_annotations(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Annotations:
    """Reads a page's annotations, and makes filled-in fields and stamps part of the page's own text."""
    found = Annotations()
    with _form_of(pdf, page) as form:
        for annotation in _last_to_first(page):
            is_shown = not raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            is_read = is_shown and _add(found, pdf, form, annotation, kind)
            if is_read and kind != raw.FPDF_ANNOT_LINK:  # Flattening would add it a second time.
                raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
            elif is_shown and kind in _FLATTENED:
                found.is_flattened = True
            elif is_shown and kind in _PAINTED:
                found.paints.append(_place(annotation))
    if found.is_flattened:
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return found


def _last_to_first(page: pdfium.PdfPage) -> Iterator[Any]:
    for index in reversed(range(raw.FPDFPage_GetAnnotCount(page))):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            yield annotation
            raw.FPDFPage_CloseAnnot(annotation)


@contextmanager
def _form_of(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[Any]:
    """Yield PDFium's handle on the page's fields, if it has any.

    The document has one only for an ordinary form. A page of a static XFA form, or one taken out of its form,
    gets its own, so that pages from several forms do not share the answers of fields of one name.
    """
    if pdf.formenv or raw.FPDF_ANNOT_WIDGET not in list(map(raw.FPDFAnnot_GetSubtype, _last_to_first(page))):
        yield pdf.formenv
        return
    settings = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(pdf, settings)
    raw.FORM_OnAfterLoadPage(page, form)
    try:
        yield form
    finally:
        raw.FORM_OnBeforeClosePage(page, form)
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def _add(found: Annotations, pdf: pdfium.PdfDocument, form: Any, annotation: Any, kind: int) -> bool:
    """Adds the annotation if it is of a kind that is read here, and returns whether it was."""
    place = _place(annotation)
    if kind == raw.FPDF_ANNOT_LINK and (address := _address(pdf, annotation)):
        found.links.extend((area, address) for area in list(_areas(annotation)) or [place])
    elif kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.struck.extend(list(_areas(annotation)) or [place])
    elif kind == raw.FPDF_ANNOT_FREETEXT and (text := _typed(annotation)):
        found.typed.insert(0, (place, text))
    elif kind == raw.FPDF_ANNOT_WIDGET and _is_tickable(form, annotation):
        found.tick_boxes.append((place, _string(annotation, b"AS") not in ("", "Off")))
    elif kind == raw.FPDF_ANNOT_WIDGET and _is_list_without_field(form, annotation):
        found.has_unknown_choice = True
    elif kind == raw.FPDF_ANNOT_WIDGET:
        answer = _answer(form, annotation)
        found.fields.append(Field(place, answer or ""))
        return answer is not None
    else:
        return False
    return True


def _is_tickable(form: Any, widget: Any) -> bool:
    """Say whether it is a tick box or a radio button. Of a widget that has lost its field, a state tells."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    return bool(_string(widget, b"AS")) if kind == _NO_FIELD else kind in _TICKABLE


def _is_list_without_field(form: Any, widget: Any) -> bool:
    if raw.FPDFAnnot_GetFormFieldType(form, widget) != _NO_FIELD or _string(widget, b"FT") != "Ch":
        return False
    flags = ctypes.c_float()
    raw.FPDFAnnot_GetNumberValue(widget, b"Ff", flags)
    return not int(flags.value) & raw.FPDF_FORMFLAG_CHOICE_COMBO  # A drop-down draws only its answer.


def _answer(form: Any, widget: Any) -> str | None:
    """Return the answer of a field whose drawing would mislead, and None for any other field.

    A list draws the options that were not chosen too, and a comb draws each digit of a number apart.
    """
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind == raw.FPDF_FORMFIELD_LISTBOX:
        return ", ".join(
            _text_from(raw.FPDFAnnot_GetOptionLabel, form, widget, index)
            for index in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, index)
        )
    flags = raw.FPDFAnnot_GetFormFieldFlags(form, widget)
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD and flags & _COMB and not flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return " ".join(_text_from(raw.FPDFAnnot_GetFormFieldValue, form, widget).split()) or None
    return None


def _typed(annotation: Any) -> str:
    """Its text, which a viewer may have stored only as rich text: a little XHTML.

    It is empty if only its drawing can say what it shows.
    """
    opacity = ctypes.c_float()
    if raw.FPDFAnnot_GetNumberValue(annotation, b"CA", opacity) and opacity.value == 0:
        return ""
    rich = _string(annotation, b"RC")
    if "line-through" in rich and raw.FPDFAnnot_HasKey(annotation, b"AP"):
        return ""
    if plain := _string(annotation, b"Contents").strip():
        return plain
    from kb_assets.cleaning.html.visible import visible_text

    return " ".join(visible_text(rich).split())


def _place(annotation: Any) -> Rectangle:
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    return finite((box.left, box.bottom, box.right, box.top))


def _areas(annotation: Any) -> Iterator[Rectangle]:
    """A rectangle for each line of text that it covers."""
    corners = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners):
            xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
            yield min(xs), min(ys), max(xs), max(ys)


def _address(pdf: pdfium.PdfDocument, annotation: Any) -> str:
    """Where a link leads. Empty for one that stays inside the file."""
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    if not action or raw.FPDFAction_GetType(action) != raw.PDFACTION_URI:
        return ""
    buffer = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(pdf, action, None, 0))
    raw.FPDFAction_GetURIPath(pdf, action, buffer, len(buffer))
    return buffer.value.decode(errors="replace").strip()


def _string(annotation: Any, key: bytes) -> str:
    return _text_from(raw.FPDFAnnot_GetStringValue, annotation, key)


def _text_from(function: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's functions that give their text's size, and then fill a buffer of that size."""
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, raw.FPDF_WIDESTRING), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
