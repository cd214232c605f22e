"""AsciiDoc's blocks as plain HTML: the header, sections, lists, listings, admonitions and the rest."""

import re
import textwrap
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.asciidoc.inline import Inline, alt_text
from kb_assets.cleaning.asciidoc.tables import Cell, table_rows
from kb_assets.cleaning.html.parsing import parse
from kb_assets.model.blocks import check_box
from kb_assets.model.errors import ItemError
from kb_assets.support.includes.asciidoc import Attributes

MAX_DEPTH = 40

Lines = deque[str]
Options = dict[str, str]
"""What the lines above a block say of it: its `style`, `id`, `title`, and its attributes by name or position."""

_ADMONITIONS = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t]+(\S.*)")
_DELIMITER = re.compile(r"-{4,}|\.{4,}|={4,}|\*{4,}|_{4,}|\+{4,}|/{4,}|--|[|,:!]={3,}|```[^`]*")
_ANCHOR = re.compile(r"\[\[([^\s\[\],]+)(?:,.*)?\]\]")
_OPTIONS = re.compile(r"""\[(?:[\w.#%{,"'].*)?\]""")
_OPTION = re.compile(r"""\s*(?:([\w-]++)\s*=\s*)?(?:"([^"]*)"|'([^']*)'|([^,]*))\s*(?:,|$)""")
_TITLE = re.compile(r"\.(\.?[^\s.].*)")
_MACRO = re.compile(r"(image|video|audio|toc)::([^\[]*)\[(.*)\]")
_ITEM = re.compile(r"\s*+(-|\*{1,5}|\.{1,5}|\d{1,9}\.|[a-z]\.|<(?:\d{1,3}|\.)>)[ \t]+(\S.*)")
_TERM = re.compile(r"\s*+(?!//)(\S.{0,500}?)(:{2,4}|;;)(?:[ \t]+(.*))?")
_CHECK_BOX = re.compile(r"^\[([ x*])\] ")
_BREAK = re.compile(r"'{3,}|<{3,}|---|\*\*\*|\+")
_NAME = r"[^\W\d][\w.'-]*+(?: +[^\W\d][\w.'-]*+){0,2}(?: +<[^<>]+>)?"
_AUTHORS = re.compile(rf"{_NAME}(?:; *{_NAME})*")
_UNDERLINES = "=-~^+"
_NUMBERING = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
_TITLED = re.compile(r"^\[[\[#]([\w:.-]+)\]\]?\n=+ +(.+)", re.MULTILINE)


class Reader:
    """Reads one document."""

    def __init__(self, account: Account) -> None:
        self.attributes = Attributes()
        self._account = account
        self._titles: dict[str, str] = {}
        self._inline = Inline(self.attributes, self._titles, account)
        self._depth = self._level_offset = 0
        self._ids: dict[str, int] = {}

    def document(self, source: str) -> str:
        self._titles.update(_TITLED.findall(source))
        lines = deque(source.split("\n"))
        html = self._header(lines) + self._blocks(lines)
        notes = (f"<p>[{number}] {note}</p>" for number, note in enumerate(self._inline.footnotes, 1))
        return html + "".join(notes)

    def _header(self, lines: Lines) -> str:
        """Read the title, and the author, revision and attributes that follow it."""
        options = self._options(lines)
        _join_underlined_heading(lines)
        if not lines or not lines[0].startswith("= "):
            return self._block(lines, options) if lines else ""
        title, stated, shown = lines.popleft()[2:].strip(), self.attributes.values, list[str]()
        while lines and (line := lines[0].rstrip()):
            if self._skip_unshown(lines):
                continue
            if not shown and _AUTHORS.fullmatch(line) and not line.endswith("."):
                stated["author"] = re.sub(r" *<[^<>]*>", "", line).replace(";", ",")
            elif len(shown) == 1 and re.match(r"v?\d", line):
                stated["revdate"] = re.sub(r"^v?[\d.]+, *|: .*", "", line)
            else:
                break
            shown.append(lines.popleft())
        shown += filter(None, [stated.get("description")])
        paragraphs = "".join(f"<p>{self._inline.html(line)}</p>" for line in shown)
        return f"<h1>{self._inline.html(title)}</h1>{paragraphs}"

    def _blocks(self, lines: Lines) -> str:
        html = []
        with self._deeper():
            while lines:
                options = self._options(lines)
                html.append(self._block(lines, options) if lines else "")
        return "".join(html)

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        if self._depth >= MAX_DEPTH:
            raise ItemError(f"nests its blocks {MAX_DEPTH} deep, the limit; flatten it")
        self._depth += 1
        yield
        self._depth -= 1

    def _skip_unshown(self, lines: Lines) -> bool:
        """Take a comment or an attribute's definition, and say whether there was one."""
        line = lines[0].rstrip()
        if re.fullmatch("/{4,}", line):
            self._account.drop("comment", "\n".join(_until(lines, lines.popleft().rstrip())))
        elif _is_comment(line):
            self._account.drop("comment", lines.popleft())
        elif re.match(r":!?\w[\w-]*!?:(?!\S)", line):
            parts = [lines.popleft().rstrip()]
            while parts[-1].endswith(" \\") and lines:
                parts[-1:] = [parts[-1][:-2], lines.popleft().strip()]
            self.attributes.define(" ".join(parts))
            if offset := re.fullmatch(r":leveloffset: *([+-]?)(\d)", line):
                self._level_offset = int(offset[1] + offset[2]) + (self._level_offset if offset[1] else 0)
        else:
            return False
        return True

    def _options(self, lines: Lines) -> Options:
        """Take all that comes before the next block."""
        options: Options = {}
        while lines:
            line = lines[0].rstrip()
            if self._skip_unshown(lines):
                continue
            if anchor := _ANCHOR.fullmatch(line):
                options["id"] = anchor[1]
            elif _OPTIONS.fullmatch(line):
                options |= _listed(self.attributes.substitute(line[1:-1]))
            elif title := _TITLE.fullmatch(line):
                options["title"] = title[1]
            elif line:
                break
            lines.popleft()
        return options

    def _block(self, lines: Lines, options: Options) -> str:
        _join_underlined_heading(lines)
        line = lines[0].rstrip()
        title = f"<p><strong>{self._inline.html(options['title'])}</strong></p>" if "title" in options else ""
        if heading := _HEADING.fullmatch(line):
            lines.popleft()
            return title + self._heading(len(heading[1]), heading[2].removesuffix(f" {heading[1]}"), options)
        if _DELIMITER.fullmatch(line):
            lines.popleft()
            if line.startswith("```"):
                options |= {"style": "source", "2": line[3:]}
            content = _until(lines, "```" if line.startswith("```") else line)
            return self._styled(content, options, title, line)
        if macro := _MACRO.fullmatch(line):
            lines.popleft()
            alt = self.attributes.substitute(alt_text(macro[3])) if macro[1] == "image" else ""
            return f"{title}<p>{escape(alt)}</p>"
        if _BREAK.fullmatch(line):
            lines.popleft()
            return title
        if _marker(line) and options.get("1") not in ("source", "listing", "literal"):
            return title + self._list(lines, options, ())
        return self._paragraph(lines, options, title)

    def _heading(self, level: int, text: str, options: Options) -> str:
        html = self._inline.html(text)
        if inline_anchor := re.search(r"\[\[([\w:.-]+)\]\]", text):
            options["id"] = inline_anchor[1]
        stated, words = (
            self.attributes.values,
            re.findall(r"\w+", re.sub(r"<[^<>]*>|&\w+;|'", "", html).lower()),
        )
        id = options.get("id") or stated.get("idprefix", "_") + stated.get("idseparator", "_").join(words)
        self._ids[id] = self._ids.get(id, 0) + 1
        id += f"{stated.get('idseparator', '_')}{self._ids[id]}" if self._ids[id] > 1 else ""
        self._titles.setdefault(id, text)
        level = min(max(level + self._level_offset, 1), 6)
        return f'<h{level} id="{escape(id)}">{html}</h{level}>'

    def _paragraph(self, lines: Lines, options: Options, title: str) -> str:
        content = [lines.popleft(), *self._rest_of_paragraph(lines, is_in_list="in list" in options)]
        label, colon, rest = content[0].partition(": ")
        if colon and label in _ADMONITIONS:
            options["1"], content[0] = label, rest
        elif content[0][0] in " \t" and "1" not in options:
            options["1"], content = "literal", textwrap.dedent("\n".join(content)).split("\n")
        elif content[0].startswith("> "):
            return self._styled(
                [line.removeprefix(">").removeprefix(" ") for line in content], options, title, "____"
            )
        return self._styled(content, options, title, "")

    def _rest_of_paragraph(self, lines: Lines, is_in_list: bool) -> Iterator[str]:
        while lines and (line := lines[0].rstrip()):
            if _DELIMITER.fullmatch(line) or _OPTIONS.fullmatch(line) or _ANCHOR.fullmatch(line):
                break
            if is_in_list and (line == "+" or _marker(line)):
                break
            if _is_comment(line):
                self._account.drop("comment", lines.popleft())
            else:
                yield lines.popleft()

    def _styled(self, content: list[str], options: Options, title: str, delimiter: str) -> str:
        """Return a paragraph or a delimited block, as its style or its delimiter has it."""
        style, text, mark = (
            options.get("1", ""),
            "\n".join(content),
            delimiter[:1] if delimiter != "--" else "",
        )
        if style == "comment":
            self._account.drop("comment", text)
            return ""
        if delimiter[1:2] == "=" and mark != "=":
            rows = [line for line in content if not _is_comment(line)]
            self._account.drop("comment", "\n".join(filter(_is_comment, content)))
            return f"{title}<table>{table_rows(rows, mark, options, self._cell)}</table>"
        if style in ("stem", "latexmath", "asciimath"):
            return title + _code(text, "math")
        if mark == "+" or style == "pass":  # Parsed alone, so that a tag left open swallows nothing.
            body = parse(text).body
            return title + ((body and body.inner_html) or "")
        if mark in ("-", ".", "`") or style in ("source", "listing", "literal"):
            usual = self.attributes.values.get("source-language", "") if style == "source" else ""
            text = self.attributes.substitute(text) if "attributes" in options.get("subs", "") else text
            return title + _code(text, options.get("2", usual).strip())
        if delimiter and style != "verse":
            html = self._blocks(deque(content))
        else:
            everywhere = not self.attributes.values.keys().isdisjoint(["hardbreaks", "hardbreaks-option"])
            keeps_lines = everywhere or style == "verse" or "hardbreaks" in options.get("style", "")
            html = f"<p>{self._inline.html(text)}</p>".replace("\n", "<br>" if keeps_lines else "\n")
        if style in _ADMONITIONS:
            label = ": ".join(filter(None, [style.capitalize(), self._inline.html(options.get("title", ""))]))
            return f"<blockquote><p><strong>{label}</strong></p>{html}</blockquote>"
        if mark == "_" or style in ("quote", "verse"):
            credit = self._inline.html(", ".join(filter(None, [options.get("2"), options.get("3")])))
            return f"{title}<blockquote>{html}{f'<p>— {credit}</p>' if credit else ''}</blockquote>"
        return title + html

    def _cell(self, cell: Cell) -> str:
        if cell.style == "a":
            return self._blocks(deque(cell.text.split("\n")))
        if cell.style == "l":
            return _code(cell.text, "")
        return "<br>".join(map(self._inline.html, cell.text.split("\n\n")))

    def _list(self, lines: Lines, options: Options, outer: tuple[str, ...]) -> str:
        """Read a list. `outer` has the markers of those around it, any of which ends it."""
        marker, first, items = _marker(lines[0].rstrip()), lines[0].strip(), []
        with self._deeper():
            while lines and _marker(line := lines[0].rstrip()) == marker:
                lines.popleft()
                if item := _ITEM.fullmatch(line):
                    text = _CHECK_BOX.sub(lambda box: f"{check_box(box[1] != ' ')} ", item[2])
                    items.append(f"<li>{self._item(text, lines, (*outer, marker))}</li>")
                elif term := _TERM.fullmatch(line):
                    name = self._inline.html(term[1])
                    items.append(
                        f"<dt>{name}</dt><dd>{self._item(term[3] or '', lines, (*outer, marker))}</dd>"
                    )
        if marker[0] in ":;":
            return f"<dl>{''.join(items)}</dl>"
        if marker[0] in "*-":
            return f"<ul>{''.join(items)}</ul>"
        start = re.match(r"\d{1,9}", options.get("start") or first)
        kind = _NUMBERING.get(options.get("1", ""), "a" if marker in ("a.", "..") else "1")
        return f'<ol start="{start[0] if start else 1}" type="{kind}">{"".join(items)}</ol>'

    def _item(self, text: str, lines: Lines, markers: tuple[str, ...]) -> str:
        """Read the rest of an item: its text, the blocks that `+` attaches, and the lists inside it."""
        while not text and lines and not lines[0].strip():  # A term's text may stand apart.
            lines.popleft()
        has_text = text or (lines and not _HEADING.fullmatch(lines[0]))
        rest = self._rest_of_paragraph(lines, is_in_list=True) if has_text else ()
        html = [f"<p>{self._inline.html(chr(10).join([text, *rest]))}</p>"]
        while True:
            is_adjacent = bool(lines and lines[0].strip())
            while lines and not lines[0].strip():
                lines.popleft()
            line = lines[0].rstrip() if lines else ""
            if line == "+":
                lines.popleft()
                options = self._options(lines) | {"in list": ""}
                with self._deeper():
                    html.append(self._block(lines, options) if lines else "")
            elif (marker := _marker(line)) and marker not in markers:
                html.append(self._list(lines, {}, markers))
            elif is_adjacent and _styles_a_list(lines, markers):
                html.append(self._list(lines, self._options(lines), markers))
            else:
                return "".join(html)


def _join_underlined_heading(lines: Lines) -> None:
    """Rewrite a heading in the old style, if one comes next, in the new."""
    title, rule = (lines[0].rstrip(), lines[1].rstrip()) if len(lines) > 1 else ("", "")
    is_rule = len(rule) > 1 and rule[0] in _UNDERLINES and not rule.strip(rule[0])
    if is_rule and title[:1].isalnum() and abs(len(title) - len(rule)) < 2:
        lines.popleft()
        lines[0] = f"{'=' * (_UNDERLINES.index(rule[0]) + 1)} {title}"


def _marker(line: str) -> str:
    """Return what the items of one list share, or "" for a line that opens no item."""
    if item := _ITEM.fullmatch(line):
        return re.sub(r"^[a-z]", "a", re.sub(r"\d+|(?<=<)\.", "1", item[1]))
    term = _TERM.fullmatch(line) if ("::" in line or ";;" in line) and not _HEADING.fullmatch(line) else None
    return term[2] if term else ""


def _styles_a_list(lines: Lines, outer: tuple[str, ...]) -> bool:
    """Say whether a line such as `[loweralpha]` comes next, and then a list of a new kind."""
    return (
        len(lines) > 1
        and bool(_OPTIONS.fullmatch(lines[0].rstrip()))
        and _marker(lines[1].rstrip()) not in ("", *outer)
    )


def _listed(text: str) -> Options:
    """Return the attributes of `[source#id%flag,java,key=value]`. The first is also whole, as `style`."""
    options = {}
    for position, (key, *values) in enumerate(_OPTION.findall(text), 1):
        if value := "".join(values).strip():
            options[key or str(position)] = value
    if style := options.get("1"):
        options |= {"style": style, "1": re.split("[#.%]", style)[0]}
        if id := re.search(r"#([\w:-]+)", style):
            options["id"] = id[1]
    return options


def _until(lines: Lines, delimiter: str) -> list[str]:
    content = []
    while lines and (line := lines.popleft()).rstrip() != delimiter:
        content.append(line)
    return content


def _is_comment(line: str) -> bool:
    return line.startswith("//") and not line.startswith("///")


def _code(text: str, language: str) -> str:
    return f'<pre data-language="{escape(language)}">\n{escape(text)}</pre>'
