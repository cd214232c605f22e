"""The check boxes and option buttons that float above the cells of an .xlsx sheet."""

from lxml import etree

from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.sheets.grid import Sheet

_HALF_A_ROW = 10
"""In pixels. A box that begins lower than this in its cell lies mostly on the row below."""


def add_check_boxes(sheet: Sheet, package: Package, part: str) -> None:
    """Write each box, with its state and its label, into the cell that it lies on."""
    for drawing in package.related(part, "vmlDrawing"):
        # Excel writes this part as it would HTML, with tags that are never closed.
        parser = etree.XMLParser(recover=True, resolve_entities=False)
        root = etree.fromstring(package.read_whole(drawing).replace(b"<br>", b" ") or b"<empty/>", parser)
        for shape in () if root is None else root.iter("{*}shape"):
            control = shape.find("{*}ClientData")
            if control is None or control.get("ObjectType") not in ("Checkbox", "Radio"):
                continue
            left, _, top, down = map(int, (control.findtext("{*}Anchor") or "0,0,0,0").split(",")[:4])
            row, column = top + 1 + (down > _HALF_A_ROW), left + 1
            is_checked = (control.findtext("{*}Checked") or "").strip() == "1"
            label = " ".join(str(text) for box in shape.iterfind("{*}textbox") for text in box.itertext())
            sheet.prefix(row, column, " ".join(["☒" if is_checked else "☐", *label.split()]))
