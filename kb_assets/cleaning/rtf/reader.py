"""Walks an RTF file's groups, and keeps track of the formatting that its control words set."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.colours import CLEAR, UNKNOWN, agreed
from kb_assets.cleaning.html.tables import Allowance
from kb_assets.cleaning.office import conventions
from kb_assets.cleaning.office.drawings import EMBEDDED_FILE
from kb_assets.cleaning.office.flow import Content, Flow, Line, lines_in
from kb_assets.cleaning.office.lists import DEEPEST_LEVEL, Label, bullet
from kb_assets.cleaning.office.runs import COMMENT, HIDDEN, Look, Run, drawn_text
from kb_assets.cleaning.office.stories import CellShape, RowShape, Story
from kb_assets.cleaning.rtf import colours
from kb_assets.cleaning.rtf.header import Header, TextDecoder
from kb_assets.cleaning.rtf.syntax import Group, Word
from kb_assets.model import media
from kb_assets.model.items import Capture
from kb_assets.support.surrogates import joined_surrogates

_SWITCHES = {
    "b": "bold",
    "i": "italic",
    "strike": "struck",
    "striked": "struck",
    "v": "hidden",
    "deleted": "deleted",
}
_POSITIONS = {"super": 1, "sub": -1, "nosupersub": 0}
_MARGINS = re.compile(r"(?:header|footer)[lrf]?")
_NOT_TEXT = {
    *("fonttbl", "colortbl", "stylesheet", "info", "listtable", "listoverridetable", "revtbl", "filetbl"),
    *("nonshppict", "nonesttables", "shprslt", "xe", "tc", "pn", "fldinst", "ftnsep", "ftnsepc", "sn"),
}
_OPTIONAL_WITH_TEXT = {"shppict", "shpinst", "nesttableprops", "do", "cs", "shpgrp", "shp"}
_FORM_DEFAULT = 25
"""The result of a form field that was left as it came."""


@dataclass(slots=True)
class _State:
    """What a group inherits, and what ends with it."""

    look: Look
    encoding: str
    decoder: TextDecoder
    style: int = 0
    outline_level: int | None = None
    list_level: int = 0
    table_depth: int = 0
    text_colours: colours.Stated = field(default_factory=dict)
    shading: colours.Stated = field(default_factory=lambda: {"s": 0})
    """The paragraph's. Both are replaced and never changed, since inner groups share them."""


@dataclass
class _Target:
    """A story, and the paragraph and the table row that are under way in it."""

    story: Story
    line: Line = field(default_factory=Line)
    mark: list[Run] = field(default_factory=list)
    """The number or the bullet before the paragraph, as it is shown."""
    boxes: Content = field(default_factory=list)
    row: RowShape = field(default_factory=RowShape)
    cells: list[CellShape] = field(default_factory=list)
    next_cell: CellShape = field(default_factory=lambda: CellShape(0))
    row_shading: dict[str, int | None] = field(default_factory=dict)
    cell_shading: dict[str, int | None] = field(default_factory=dict)


class Reader:
    def __init__(self, root: Group, account: Account) -> None:
        self._root = root
        self._account = account
        self._header = Header(root)
        self._allowance = Allowance()
        self._colours = colours.Colours(root)
        self._flow = Flow(metadata=self._header.metadata, paper=self._colours.paper)

    def read(self) -> Flow:
        self._flow.body = self._story(self._root)
        return self._flow

    def _story(self, group: Group) -> Content:
        target = _Target(Story(self._allowance))
        state = _State(Look(), self._header.encoding, TextDecoder())
        self._set(Word("plain"), state)
        self._walk(group, state, target)
        if target.line.runs or target.line.floating or target.boxes:
            self._end_paragraph(state, target)
        return target.story.finish()

    def _walk(self, group: Group, state: _State, target: _Target) -> None:
        for child in group.children:
            if isinstance(child, Group):
                inner = replace(state, decoder=TextDecoder(state.decoder.stand_in_length))
                self._group(child, inner, target)
            elif (text := state.decoder.text(child, state.encoding)) is not None:
                target.line.runs.append(Run(text, state.look))
            elif isinstance(child, Word):
                self._set(child, state)
                self._act(child, state, target)
                self._paint(child, state, target)

    def _group(self, group: Group, state: _State, target: _Target) -> None:
        name = group.name
        if name in ("listtext", "pntext"):
            mark = _Target(Story(self._allowance))
            self._walk(group, state, mark)
            target.mark = mark.line.runs
        elif name == "field":
            self._field(group, state, target)
        elif name == "footnote":
            target.line.runs.append(self._note_mark(self._story(group), state))
        elif _MARGINS.fullmatch(name):
            self._flow.margins += self._story(group)
        elif name in ("shptxt", "dptxbxtext"):
            target.boxes += self._story(group)
        elif name == "annotation":
            self._account.drop(COMMENT, self._header.text_of(group))
        elif name in ("pict", "sp"):
            target.line.floating += map(_picture, [group] if name == "pict" else group.find("pict"))
        elif name in ("object", "mmath"):
            kinds = (self._header.text_of(kind) for kind in group.find("objclass"))
            self._account.add_unread("equation" if name == "mmath" else EMBEDDED_FILE, next(kinds, ""))
            for result in group.find("result"):
                self._walk(result, state, target)
        elif name in _OPTIONAL_WITH_TEXT or not (group.is_optional or name in _NOT_TEXT):
            self._walk(group, state, target)

    def _note_mark(self, note: Content, state: _State) -> Run:
        """A note in hidden or deleted text is not seen either."""
        if state.look.hidden or state.look.deleted:
            self._account.drop(HIDDEN, " ".join(drawn_text(line.runs) for line in lines_in(note)))
            return Run("")
        return self._flow.add_note(note)

    def _field(self, group: Group, state: _State, target: _Target) -> None:
        instruction = " ".join(
            self._header.text_of(each) for each in group.groups() if each.name == "fldinst"
        )
        target.line.has_page_number |= conventions.is_page_field(instruction)
        if link := conventions.link_of_field(instruction):
            state.look = state.look._replace(link=link)
        answers = (self._answer(form) for each in group.groups()[:1] for form in each.find("formfield"))
        if shown := conventions.text_of_field(instruction) or next(answers, ""):
            target.line.runs.append(Run(shown, state.look._replace(font="")))
        else:
            self._walk(group, state, target)

    def _answer(self, form: Group) -> str:
        """What a form's check box or drop-down list shows."""
        words = {name: value for each in (form, *form.groups()) for name, value in each.words().items()}
        result = words.get("ffres", _FORM_DEFAULT)
        chosen = (words.get("ffdefres") if result == _FORM_DEFAULT else result) or 0
        if words.get("fftype") == 1:
            return "☒" if chosen else "☐"
        return dict(enumerate(map(self._header.text_of, form.find("ffl")))).get(chosen, "")

    def _set(self, word: Word, state: _State) -> None:
        """Obey a control word that formats text or a paragraph."""
        name, value = word
        if name in _SWITCHES:
            state.look = state.look._replace(**{_SWITCHES[name]: value != 0})  # type: ignore[arg-type]
        elif name in _POSITIONS:
            state.look = state.look._replace(position=0 if value == 0 else _POSITIONS[name])
        elif name == "up":
            state.look = state.look._replace(position=int(value is None or value > 3))
        elif name == "fs":
            state.look = state.look._replace(size=(value or 24) / 2)
        elif name == "f":
            font, state.encoding = self._header.font(value or 0)
            state.look = state.look._replace(font=font)
        elif name == "plain":
            font, state.encoding = self._header.font(self._header.default_font)
            state.look = Look(font, size=12, link=state.look.link)
        elif name == "pard":
            state.style, state.outline_level, state.list_level, state.table_depth = 0, None, 0, 0
        elif name == "s":
            state.style = value or 0
        elif name == "outlinelevel":
            state.outline_level = value + 1 if value is not None and 0 <= value < 9 else None
        elif name == "ilvl":
            state.list_level = min(max(value or 0, 0), DEEPEST_LEVEL)
        elif name == "intbl":
            state.table_depth = max(state.table_depth, 1)
        elif name == "itap":
            state.table_depth = value or 0

    def _act(self, word: Word, state: _State, target: _Target) -> None:
        """Obey a control word that ends something, or that describes a table's row."""
        name, value = word
        if name in ("par", "sect"):
            self._end_paragraph(state, target)
        elif name in ("cell", "nestcell"):
            depth = 1 if name == "cell" else max(state.table_depth, 2)
            self._end_paragraph(replace(state, table_depth=depth), target)
            target.story.end_cell(depth)
        elif name in ("row", "nestrow"):
            depth = 1 if name == "row" else max(state.table_depth, 2)
            target.story.end_row(depth, target.row._replace(cells=target.cells))
            if name == "nestrow":  # The row around it may not be described again.
                target.cells = [cell._replace(fill=UNKNOWN) for cell in target.cells]
        elif name == "trowd":
            target.row, target.cells = RowShape(), []
        elif name == "trleft":
            target.row = target.row._replace(left=value or 0)
        elif name == "trhdr":
            target.row = target.row._replace(is_header=True)
        elif name == "clvmrg":
            target.next_cell = target.next_cell._replace(joins_above=True)
        elif name == "clmrg":
            target.next_cell = target.next_cell._replace(joins_left=True)
        elif name == "cellx":
            is_row_clear = self._colours.fill(target.row_shading) is CLEAR
            fill = self._colours.fill(target.cell_shading) if is_row_clear else UNKNOWN
            target.cells.append(target.next_cell._replace(right=value or 0, fill=fill))
            target.next_cell, target.cell_shading = CellShape(0), {}
        elif name == "chpgn":
            target.line.has_page_number = True

    def _paint(self, word: Word, state: _State, target: _Target) -> None:
        """Obey a control word that colours or shades something, or that ends that."""
        name, value = word
        match colours.what_it_paints(name):
            case "text":
                state.text_colours = {} if name == "plain" else {**state.text_colours, name: value}
                state.look = state.look._replace(ink=self._colours.ink(state.text_colours))
            case "paragraph":
                state.shading = {"s": 0} if name == "pard" else {**state.shading, name: value}
                target.line.fill = self._colours.fill(state.shading)
            case "cell":
                target.cell_shading[name] = value
            case "row":
                target.row_shading = {} if name == "trowd" else {**target.row_shading, name: value}

    def _end_paragraph(self, state: _State, target: _Target) -> None:
        line = target.line
        alike = groupby(line.runs, lambda run: run.look)
        line.runs = [Run(joined_surrogates("".join(run.text for run in runs)), look) for look, runs in alike]
        # Shading that was set in a group which has ended is shown by some programs, and not by others.
        fill = self._colours.fill(state.shading)
        line.fill = fill if line.fill is CLEAR else agreed([line.fill, fill])
        line.style = self._header.styles.get(state.style, "")
        level = conventions.heading_level_of_style(line.style)
        line.level = state.outline_level if level is None else level
        line.label = _label(target.mark, state.list_level)
        self._account.add_visible(drawn_text(line.runs))
        target.story.add([line, *target.boxes], state.table_depth)
        target.line, target.mark, target.boxes = Line(), [], []


def _label(mark: list[Run], level: int) -> Label | None:
    if not (text := drawn_text(mark).strip()):
        return None
    is_number = len(text) > 1 or text.isdigit() or (text.isascii() and text.isalpha() and text != "o")
    return Label(level, text) if is_number else bullet(level, text, "")


def _picture(group: Group) -> Capture:
    words = group.words()
    kind = "image/png" if "pngblip" in words else "image/jpeg" if "jpegblip" in words else media.UNKNOWN
    digits = re.sub(
        rb"[^0-9a-fA-F]", b"", b"".join(each for each in group.children if isinstance(each, bytes))
    )
    return Capture(bytes.fromhex(digits[: len(digits) // 2 * 2].decode()), kind)
