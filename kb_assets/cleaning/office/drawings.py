"""Pictures, charts and SmartArt, which are stored alike in documents, slides and sheets."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.office.drawing_text import drawing_runs
from kb_assets.cleaning.office.number_formats import shown
from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.runs import drawn_text, styled_text
from kb_assets.cleaning.office.xml import A, C, Element, R, attribute
from kb_assets.cleaning.pictures import Piece
from kb_assets.model.blocks import Block, ListBlock, Paragraph, Span, Table, literal, plain

EMBEDDED_FILE = "embedded file"

_NEWER_CHARTS = "{http://schemas.microsoft.com/office/drawing/2014/chartex}"  # Such as a waterfall.
_SAYS_NOTHING = re.compile(
    r"automatically generated|AI-generated|\.(?:png|jpe?g|gif|svg|[ew]mf|tiff?|bmp)\b|^\w+://"
    r"|^(?:image|picture|graphic|screenshot|chart|logo|icon)?[\W\d]*$",
    re.IGNORECASE,
)


class Drawings:
    def __init__(self, package: Package, account: Account) -> None:
        self._account = account
        self._package = package
        self._read: dict[str, list[Piece]] = {}

    def within(self, element: Element, part: str) -> Iterator[Piece]:
        """The alt text of an element of this part, and what it draws."""
        for named in element.iter("{*}docPr", "{*}cNvPr", "{urn:schemas-microsoft-com:vml}shape"):
            if alt := alt_text(named.get("descr") or named.get("alt") or named.get("title") or ""):
                yield from alt
                break
        for embedded in element.iter("{*}OLEObject", "{*}oleObj"):
            self._account.add_unread(EMBEDDED_FILE, embedded.get("ProgID") or embedded.get("progId") or "")
        for chart in element.iter(f"{_NEWER_CHARTS}chart"):
            self._account.add_unread(
                "chart", self._package.relations(part).get(chart.get(f"{R}id", ""), ("", ""))[1]
            )
        for link in element.iter(f"{A}blip", "{*}imagedata", f"{C}chart", "{*}relIds"):
            key = link.get(f"{R}embed") or link.get(f"{R}id") or link.get(f"{R}dm") or ""
            kind, target = self._package.relations(part).get(key, ("", ""))
            if target in self._package:
                if target not in self._read:
                    self._read[target] = self._part(kind, target)
                yield from self._read[target]

    def _part(self, kind: str, name: str) -> list[Piece]:
        if kind == "image":
            return [self._package.picture(name)]
        root = self._package.xml(name)
        return [*(_chart(root) if kind == "chart" else _diagram(root))]


def alt_text(text: str) -> list[Piece]:
    """Return a picture's description as a paragraph, if a person wrote it."""
    text = " ".join(text.split())
    return [] if _SAYS_NOTHING.search(text) else [Paragraph(literal(text))]


def words(element: Element | None) -> str:
    """Return a drawing's text on one line."""
    lines = () if element is None else element.iter(f"{A}p")
    return " ".join(" ".join(plain(styled_text(drawing_runs(line, {}))) for line in lines).split())


def visible_text(root: Element) -> str:
    """Return the text of every paragraph in a slide or a drawing, wherever it lies."""
    return "\n".join(drawn_text(drawing_runs(line, {})) for line in root.iter(f"{A}p"))


def _chart(root: Element) -> Iterator[Block]:
    """Its title, and the values that it keeps a copy of: one table for the series that share categories."""
    if title := _name(root.find(f"{C}chart/{C}title")):
        yield Paragraph((Span(title, strong=True),))
    across = _name(root.find(f".//{C}catAx/{C}title")) or _name(root.find(f".//{C}dateAx/{C}title"))
    if up := ", ".join(filter(None, map(_name, root.iterfind(f".//{C}valAx/{C}title")))):
        yield Paragraph(literal(up))
    groups: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = defaultdict(list)
    for series in root.iter(f"{C}ser"):
        categories = _points(series.find(f"{C}cat")) or _points(series.find(f"{C}xVal"))
        values = _points(series.find(f"{C}val")) or _points(series.find(f"{C}yVal"))
        groups[tuple(categories.items())].append((_name(series.find(f"{C}tx")), values))
    for labels, members in groups.items():
        columns = [(across, dict(labels)), *members] if labels else members
        indexes = sorted({index for _, points in columns for index in points})
        rows = tuple(tuple(literal(points.get(index, "")) for _, points in columns) for index in indexes)
        yield Table(tuple(literal(name) for name, _ in columns), rows)


def _name(element: Element | None) -> str:
    return "" if element is None else words(element) or " ".join(v.text or "" for v in element.iter(f"{C}v"))


def _points(element: Element | None) -> dict[int, str]:
    points: dict[int, str] = {}
    if element is not None:
        code = element.findtext(f".//{C}formatCode")
        for point in element.iter(f"{C}pt"):
            index, value = int(point.get("idx", 0)), point.findtext(f"{C}v") or ""
            # Of several levels of categories, the innermost comes first.
            points[index] = f"{shown(value, code) if code else value} {points.get(index, '')}".strip()
    return points


def _diagram(root: Element) -> Iterator[Block]:
    """SmartArt's text, nested as in its text pane."""
    texts = {point.get("modelId"): words(point) for point in root.iter("{*}pt")}
    links = [link for link in root.iter("{*}cxn") if link.get("type", "parOf") == "parOf"]
    children: dict[str | None, list[str | None]] = defaultdict(list)
    for link in sorted(links, key=lambda link: int(link.get("srcOrd", 0))):
        children[link.get("srcId")].append(link.get("destId"))

    def items(keys: list[str | None], depth: int) -> Iterator[tuple[Block, ...]]:
        for key in keys:
            if (text := texts.pop(key, None)) is not None:
                inner = tuple(items(children[key], depth + 1)) if depth < 8 else ()
                if text:
                    yield (Paragraph(literal(text)), *([ListBlock(inner)] if inner else []))
                else:
                    yield from inner

    top = attribute(root, ".//{*}pt[@type='doc']", "modelId")
    yield ListBlock(tuple(items([top, *texts], 0)))
