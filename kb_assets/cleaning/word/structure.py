"""Decides what each paragraph is, and tells mammoth by giving it a style that maps to just that HTML."""

import re
from collections.abc import Callable, Sequence

from lxml import etree

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.office import conventions
from kb_assets.cleaning.office.drawings import Drawings
from kb_assets.cleaning.office.headings import Appearance, manual_headings
from kb_assets.cleaning.office.lists import Label
from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.runs import CONTENTS
from kb_assets.cleaning.office.xml import Element, R, W, attribute, swap
from kb_assets.cleaning.pictures import Piece
from kb_assets.cleaning.word.numbering import Numbering
from kb_assets.cleaning.word.revisions import child, is_on, text_of, text_of_part, text_run
from kb_assets.cleaning.word.styles import Styles
from kb_assets.model.blocks import Heading, ListBlock, Paragraph, Span, Text

INSERT = "\ufdd0"
"""Opens a paragraph that stands for drawings. Unicode keeps this character out of real text."""
FILLER = "\ufdd1"
"""Keeps a blank line of code from being dropped as an empty paragraph."""

_CODE = r"pre:separator('\n')"
_RUN_STYLES = ["r.Code => code", "r.Strong => strong", "r.Emphasis => em"]


class Structure:
    def __init__(
        self, package: Package, styles: Styles, account: Account, read_chunk: Callable[[str], list[Piece]]
    ) -> None:
        """`read_chunk` reads a part that holds more of the body in another format."""
        self._package = package
        self._account = account
        self._read_chunk = read_chunk
        self._manual_headings: dict[Element, int] = {}
        self._styles = styles
        self._numbering = Numbering(package.related_xml(package.main, "numbering"))
        self._drawings = Drawings(package, account)
        self._paths: dict[str, str] = {}
        self._lists: list[tuple[int, str, int | None]] = []
        """Each open list's level, element and last number."""
        self._is_typed = False
        self.inserts: list[list[Piece]] = []

    def style_map(self) -> str:
        return "\n".join([*(f"p.{style} => {path}" for path, style in self._paths.items()), *_RUN_STYLES])

    def mark(self, root: Element, part: str) -> None:
        paragraphs = list(root.iter(f"{W}p"))
        # Where everything is in a typewriter's font, the font does not mean code.
        self._is_typed = len(paragraphs) > 3 and all(self._is_monospaced(p) for p in paragraphs if text_of(p))
        shift = conventions.heading_shift((self._styles.heading_level(p), text_of(p)) for p in paragraphs)
        body = root.find(f"{W}body")
        if body is not None:
            self._manual_headings = self._find_manual_headings(paragraphs, body)
        waiting: list[Piece] = []
        for block in list(root if body is None else body):
            if block.tag != f"{W}p":
                self._lists.clear()
            for table in block.iter(f"{W}tbl"):
                self._mark_header(table)
            path = None
            for paragraph in list(block.iter(f"{W}p")):
                path = self._path(paragraph, shift)
                properties = child(paragraph, "pPr")
                for old in list(properties.iterchildren(f"{W}pStyle", f"{W}numPr")):
                    properties.remove(old)
                if path:
                    child(properties, "pStyle").set(
                        f"{W}val", self._paths.setdefault(path, f"S{len(self._paths)}")
                    )
            if block.tag != f"{W}p":
                self._lists.clear()
            # Drawings wait for the end of a list, which they would cut in two.
            if body is not None and waiting and (block.tag != f"{W}p" or (path and "li" not in path)):
                block.addprevious(self._insert(waiting))
            for drawing in list(block.iter(f"{W}drawing", f"{W}pict", f"{W}object")):
                waiting += self._drawings.within(drawing, part)
                swap(drawing)
            for chunk in list(block.iter(f"{W}altChunk")):
                _, target = self._package.relations(part).get(chunk.get(f"{R}id", ""), ("", ""))
                pieces = self._read_chunk(target)
                if next(chunk.iterancestors(f"{W}tc"), None) is not None and (lines := _cell_lines(pieces)):
                    for line in lines:
                        chunk.addprevious(_paragraph_of(line))
                else:
                    waiting += pieces
                swap(chunk)
        if body is not None and waiting:
            body.append(self._insert(waiting))

    def _find_manual_headings(self, paragraphs: list[Element], body: Element) -> dict[Element, int]:
        styles = self._styles
        filled = [paragraph for paragraph in paragraphs if text_of(paragraph).strip()]
        appearances = []
        for paragraph in filled:
            looks = [styles.look(run) for run in paragraph.iter(f"{W}r") if text_of(run).strip()]
            stands_alone = (
                paragraph.getparent() is body
                and styles.setting(paragraph, f"{W}pPr/{W}numPr/{W}numId") in (None, "0")
                and all(map(conventions.is_plain_style, styles.names(paragraph)))
            )
            size = min((look.size for look in looks), default=0)
            is_bold = all(look.bold for look in looks)
            level = styles.heading_level(paragraph)
            appearances.append(Appearance(text_of(paragraph).strip(), size, is_bold, level, stands_alone))
        return {filled[index]: level for index, level in manual_headings(appearances).items()}

    def _insert(self, waiting: list[Piece]) -> Element:
        paragraph = etree.Element(f"{W}p")
        paragraph.append(text_run(f"{INSERT}{len(self.inserts)}"))
        self.inserts.append(waiting.copy())
        waiting.clear()
        return paragraph

    def _path(self, paragraph: Element, shift: int) -> str | None:
        """None for a paragraph with nothing in it."""
        styles, text = self._styles, text_of(paragraph).strip()
        style_name = next(iter(styles.names(paragraph)), "")
        level = self._manual_headings.get(paragraph, styles.heading_level(paragraph))
        if not text and paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            return None
        depth = min(max(int(styles.setting(paragraph, f"{W}pPr/{W}numPr/{W}ilvl") or 0), 0), 8)
        label = self._numbering.next(styles.setting(paragraph, f"{W}pPr/{W}numPr/{W}numId"), depth)
        if conventions.is_contents_style(style_name):
            self._account.drop(CONTENTS, text)
            for part in list(paragraph.iter(f"{W}t", f"{W}tab")):
                swap(part)
            return None
        if level is None and not label and self._is_code(paragraph, text):
            self._lists.clear()
            for properties in paragraph.findall(f".//{W}r/{W}rPr"):
                swap(properties)
            paragraph.append(text_run(FILLER))
            return _CODE
        if not (conventions.is_sentence(text) and self._is_monospaced(paragraph)):
            self._mark_runs(paragraph)
        if not text:
            return None
        if "\t" in text:
            _keep_figures_apart(paragraph)
        if label and (level is None or len(text) > conventions.LONGEST_HEADING):
            return self._item(paragraph, label)
        self._lists.clear()
        if level is not None and len(text) <= conventions.LONGEST_HEADING:
            if label and label.text:
                _prefix(paragraph, label.text)
            return f"h{min(max(level + shift, 1), 6)}:fresh"
        return "blockquote > p:fresh" if conventions.is_quotation_style(style_name) else "p:fresh"

    def _item(self, paragraph: Element, label: Label) -> str:
        """Markdown counts only 1, 2, 3. Any other label becomes part of a bullet's text."""
        number = label.number
        if label.text and number is None:
            _prefix(paragraph, label.text)
        element = "ul" if number is None else f"ol[start='{number}']"
        while self._lists and self._lists[-1][0] >= label.level:
            level, before, last = self._lists.pop()
            if level == label.level and last is not None and number == last + 1:
                element = before
            elif element == before and number is not None:
                element = f"ol[start='{number}'][data-again='1']"  # mammoth joins lists that look the same.
        self._lists.append((label.level, element, number))
        return " > ".join(f"{element} > li" for _, element, _ in self._lists) + ":fresh"

    def _is_code(self, paragraph: Element, text: str) -> bool:
        """By its font alone, a cell's text is only inline code, so that its table stays one."""
        if self._styles.has_code_style(paragraph):
            return True
        in_cell = next(paragraph.iterancestors(f"{W}tc"), None) is not None
        return not (self._is_typed or in_cell or conventions.is_sentence(text)) and self._is_monospaced(
            paragraph
        )

    def _is_monospaced(self, paragraph: Element) -> bool:
        runs = [run for run in paragraph.iter(f"{W}r") if text_of(run).strip()]
        if not runs:
            return self._styles.is_monospaced(child(paragraph, "pPr"), paragraph)
        return all(self._styles.is_monospaced(run, paragraph) for run in runs)

    def _mark_runs(self, paragraph: Element) -> None:
        for run in paragraph.iterfind(f".//{W}r[{W}rPr]"):
            if self._styles.has_code_style(run) or (
                not self._is_typed and self._styles.is_monospaced(run, run)
            ):
                child(child(run, "rPr"), "rStyle").set(f"{W}val", "Code")

    def _mark_header(self, table: Element) -> None:
        """Few people mark the header row, so it is the first, unless the table lays out the page."""
        rows = table.findall(f"{W}tr")
        is_layout = any(
            len(text_of(cell)) > conventions.LONGEST_HEADING for cell in table.iterfind(f"{W}tr[1]/{W}tc")
        ) or any(
            self._styles.heading_level(paragraph) is not None
            for row in rows[1:]
            for paragraph in row.iter(f"{W}p")
        )
        has_header = attribute(table, f"{W}tblPr/{W}tblLook", f"{W}firstRow") not in ("0", "false")
        for index, row in enumerate(rows):
            is_header = is_on(row, f"{W}trPr/{W}tblHeader")
            for flag in row.findall(f"{W}trPr/{W}tblHeader"):
                swap(flag)
            if index < len(rows) - 1 and (is_header or (index == 0 and has_header and not is_layout)):
                child(child(row, "trPr"), "tblHeader")
            for _ in range(min(int(attribute(row, f"{W}trPr/{W}gridBefore", f"{W}val") or 0), 63)):
                row.insert(0, etree.Element(f"{W}tc"))
            _merge_across(row)


def _merge_across(row: Element) -> None:
    """Turn the older way to merge cells, which report generators still write, into a span."""
    origin = None
    for cell in row.findall(f"{W}tc"):
        merge = cell.find(f"{W}tcPr/{W}hMerge")
        if origin is None or merge is None or merge.get(f"{W}val") == "restart" or text_of(cell).strip():
            origin = cell
        else:
            span = child(child(origin, "tcPr"), "gridSpan")
            span.set(f"{W}val", str(int(span.get(f"{W}val", 1)) + 1))
            row.remove(cell)


def _keep_figures_apart(paragraph: Element) -> None:
    parts = [part for run in paragraph.iter(f"{W}r") for part in run]
    texts = list(map(text_of_part, parts))
    for part, before, after in zip(parts, texts, conventions.with_figures_apart(texts), strict=True):
        if after != before:
            part.tag, part.text = f"{W}t", after


def _prefix(paragraph: Element, label: str) -> None:
    paragraph.insert(0, text_run(f"{label} "))


def _cell_lines(pieces: Sequence[Piece]) -> list[Text]:
    """Return the lines of paragraphs and lists. There are none if a piece is more than a cell can hold."""
    lines: list[Text] = []
    for piece in pieces:
        if isinstance(piece, Paragraph | Heading):
            lines.append(piece.text)
        elif isinstance(piece, ListBlock):
            for index, item in enumerate(piece.items):
                if not (own := _cell_lines(item)):
                    return []
                mark = "• " if piece.start is None else f"{piece.start + index}. "
                lines += [(Span(mark), *own[0]), *own[1:]]
        else:
            return []
    return lines


def _paragraph_of(text: Text) -> Element:
    """Return a paragraph that keeps what is struck out, and has the address of a link after its words."""
    paragraph = etree.Element(f"{W}p")
    for span in text:
        words = f"{span.text} ({span.link})" if span.link and span.link != span.text else span.text
        for index, line in enumerate(words.split("\n")):
            run = text_run("".join(filter(str.isprintable, re.sub(r"\s", " ", line))))
            if index:
                run.insert(0, etree.Element(f"{W}br"))
            if span.struck:
                run.insert(0, properties := etree.Element(f"{W}rPr"))
                etree.SubElement(properties, f"{W}strike")
            paragraph.append(run)
    return paragraph
