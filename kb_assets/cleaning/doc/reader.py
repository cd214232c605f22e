"""Walks the text of a .doc file, in which control characters end paragraphs and cells, and stand for the rest."""

import re
from dataclasses import dataclass, field
from functools import cache

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.colours import UNKNOWN
from kb_assets.cleaning.doc.file import Part, Stretch, WordFile
from kb_assets.cleaning.doc.formatting import (
    Formatting,
    Property,
    fill_of_paragraph,
    properties_in,
    row_shape,
    value_of,
)
from kb_assets.cleaning.doc.forms import answer_in
from kb_assets.cleaning.doc.numbering import Numbering
from kb_assets.cleaning.doc.shading import paper_of
from kb_assets.cleaning.html.tables import Allowance
from kb_assets.cleaning.office import conventions
from kb_assets.cleaning.office.compound import number_at, picture_in
from kb_assets.cleaning.office.drawings import EMBEDDED_FILE
from kb_assets.cleaning.office.flow import Content, Flow, Line
from kb_assets.cleaning.office.runs import COMMENT, HIDDEN, Look, Run
from kb_assets.cleaning.office.stories import Story
from kb_assets.cleaning.symbols import as_drawn
from kb_assets.support.surrogates import joined_surrogates

_PICTURE, _NOTE_MARK, _CELL_END, _SHAPE = "\x01", "\x02", "\x07", "\x08"
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_PARAGRAPH = re.compile(r"[^\r\x07]*+[\r\x07]|[^\r\x07]+")
_TOKEN = re.compile("[\x01\x02\x08\x13-\x15]|[^\x01\x02\x08\x13-\x15]+")
_CHARACTERS = str.maketrans({"\x0b": "\n", "\x0e": "\n", "\x1e": "-", "\r": None, "\x07": None})
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_SHAPE_SIZE, _BOX_SIZE = 26, 22
_MAX_FIELD_DEPTH = 100


@dataclass
class _Field:
    instruction: str = ""
    has_result: bool = False
    link: str | None = None


@dataclass
class _Paragraph:
    """The one that is being read. Its fields may have begun in an earlier one."""

    fields: list[_Field]
    line: Line = field(default_factory=Line)
    boxes: Content = field(default_factory=list)


class Reader:
    def __init__(self, file: WordFile, account: Account) -> None:
        self._file = file
        self._account = account
        self._formatting = Formatting(file)
        self._numbering = Numbering(file, self._formatting)
        self._allowance = Allowance()
        self._flow = Flow(paper=paper_of(file))
        self._record = cache(self._record_at)
        self._notes = {
            **self._notes_by_mark(Part.FOOTNOTE_MARKS, Part.FOOTNOTES, "footnotes"),
            **self._notes_by_mark(Part.ENDNOTE_MARKS, Part.ENDNOTES, "endnotes"),
        }
        self._shapes = {
            start: number_at(entry, 0) for start, _, entry in file.entries(Part.SHAPES, _SHAPE_SIZE)
        }
        boxes = self._parts_of("boxes", Part.BOXES, _BOX_SIZE)
        self._boxes = {(number_at(entry, 14) or -index): text for index, (text, entry) in enumerate(boxes)}

    def read(self) -> Flow:
        stories, flow = self._file.stories, self._flow
        flow.body = self._story(stories["body"])
        while self._boxes:  # Those in a group of shapes, which has only one anchor.
            flow.body += self._story(self._boxes.pop(next(iter(self._boxes))))
        flow.margins = [*self._story(stories["margins"]), *self._story(stories["boxes in margins"])]
        for name, story in stories.items():
            text = self._plain_text(story)
            if name == "comments":
                self._account.drop(COMMENT, text)
            else:
                self._account.add_visible(text)
        return flow

    def _plain_text(self, story: range) -> str:
        """All of a story's characters but the instructions of its fields, with no regard to its structure."""
        text = "".join(
            as_drawn(self._file.text[start:end], self._formatting.look(0, properties).font)
            for start, end, properties in self._file.stretches(story.start, story.stop)
        )
        text = _FIELD_CODE.sub("", _FIELD_CODE.sub("", text))
        return joined_surrogates(re.sub("[\x00-\x1e]", "\n", text.replace("\x1f", "")))

    def _notes_by_mark(self, marks: Part, texts: Part, story: str) -> dict[int, range]:
        positions = [start for start, _, _ in self._file.entries(marks, 2)]
        return dict(zip(positions, (text for text, _ in self._parts_of(story, texts, 0)), strict=False))

    def _parts_of(self, name: str, part: Part, size: int) -> list[tuple[range, bytes]]:
        """The notes or the boxes of a story, each with its entry. No two of them overlap."""
        story, parts, last_end = self._file.stories[name], [], 0
        for start, end, entry in self._file.entries(part, size):
            parts.append((story[max(start, last_end) : end], entry))
            last_end = max(end, last_end)
        return parts

    def _story(self, positions: range) -> Content:
        story = Story(self._allowance)
        fields: list[_Field] = []
        for found in _PARAGRAPH.finditer(self._file.text, positions.start, positions.stop):
            style, stored = self._file.paragraph_properties(found.end() - 1)
            listed = self._formatting.paragraph(style, stored)
            properties = dict(listed)
            depth = value_of(properties, Property.TABLE_DEPTH) or value_of(properties, Property.IN_TABLE)
            if value_of(properties, Property.ENDS_ROW) or value_of(properties, Property.ENDS_INNER_ROW):
                story.end_row(
                    depth, row_shape(listed, is_plain=self._formatting.is_in_plain_table(properties))
                )
                continue
            paragraph, look = _Paragraph(fields), Look()
            for stretch in self._file.stretches(*found.span()):
                look = self._formatting.look(style, stretch.properties)
                self._read_stretch(stretch, look, paragraph)
            line = paragraph.line
            line.fill = fill_of_paragraph(listed)
            if Property.FRAME_PLACE in properties:
                self._flow.paper = UNKNOWN
            line.style = self._formatting.style_name(style)
            line.level = conventions.heading_level_of_style(line.style)
            if line.level is None and (outline := value_of(properties, Property.OUTLINE_LEVEL, 9)) < 9:
                line.level = outline + 1
            if not look.deleted:  # The look of the mark that ends the paragraph.
                list_level = value_of(properties, Property.LIST_LEVEL)
                line.label = self._numbering.next(value_of(properties, Property.LIST), list_level)
            ends_cell = found[0].endswith(_CELL_END) or value_of(properties, Property.ENDS_INNER_CELL)
            story.add([line, *paragraph.boxes], max(depth, 1) if ends_cell else depth)
            if ends_cell:
                story.end_cell(depth)
        return story.finish()

    def _read_stretch(self, stretch: Stretch, look: Look, paragraph: _Paragraph) -> None:
        properties = dict(properties_in(stretch.properties))
        fields, line = paragraph.fields, paragraph.line
        for token in _TOKEN.finditer(self._file.text, stretch.start, stretch.end):
            text = token[0]
            if text in (_FIELD_START, _FIELD_RESULT, _FIELD_END):
                self._field_mark(text, look, paragraph)
            elif text == _PICTURE and Property.DATA_OFFSET in properties:
                offset = value_of(properties, Property.DATA_OFFSET)
                if value_of(properties, Property.HAS_FORM_DATA):
                    is_form = bool(fields) and "FORM" in fields[-1].instruction
                    line.runs.append(
                        Run(answer_in(self._record(offset)) if is_form else "", look._replace(font=""))
                    )
                elif not (look.hidden or look.deleted) and (record := self._record(offset)):
                    line.floating.append(picture_in(record))
            elif unfinished := next((each for each in reversed(fields) if not each.has_result), None):
                unfinished.instruction += text
            elif note := self._notes.pop(token.start(), None):
                if look.hidden or look.deleted:
                    self._account.drop(HIDDEN, self._plain_text(note))
                else:
                    line.runs.append(self._flow.add_note(self._story(note)))
            elif text == _SHAPE:
                paragraph.boxes += self._story(self._boxes.pop(self._shapes.get(token.start(), 0), range(0)))
            elif symbol := properties.get(Property.SYMBOL):
                font = self._formatting.font(number_at(symbol, 0, "H"))
                line.runs.append(
                    Run(text.replace("(", chr(number_at(symbol, 2, "H"))), look._replace(font=font))
                )
            else:
                link = next((each.link for each in fields if each.link), None)
                line.runs.append(
                    Run(joined_surrogates(text.translate(_CHARACTERS)), look._replace(link=link))
                )

    def _field_mark(self, mark: str, look: Look, paragraph: _Paragraph) -> None:
        """A field is its instruction, and then perhaps the result that Word last showed for it."""
        fields, line = paragraph.fields, paragraph.line
        if mark == _FIELD_START:
            if len(fields) == _MAX_FIELD_DEPTH:
                raise ValueError("its fields are never closed")
            fields.append(_Field())
        elif fields and mark == _FIELD_RESULT:
            fields[-1].has_result, fields[-1].link = True, conventions.link_of_field(fields[-1].instruction)
        elif fields:
            ended = fields.pop()
            line.has_page_number |= conventions.is_page_field(ended.instruction)
            if ended.instruction.split()[:1] == ["EMBED"]:
                self._account.add_unread(EMBEDDED_FILE, " ".join(ended.instruction.split()[1:2]))
            if not ended.has_result:
                line.runs.append(Run(conventions.text_of_field(ended.instruction), look._replace(font="")))

    def _record_at(self, offset: int) -> bytes:
        data = self._file.data
        return data[offset : offset + number_at(data, offset)] if 0 <= offset < len(data) - 4 else b""
