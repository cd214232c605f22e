"""AsciiDoc's tables as HTML. Cells flow into rows by the number of columns, whatever the lines."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kb_assets.model.errors import ItemError

MAX_CELLS = 1_000_000

_FORMAT = re.compile(
    r"(?:^|(?<=\s))(?:(?P<across>\d{1,3})?(?:\.(?P<down>\d{1,3}))?(?P<kind>[*+]))?[<^>]?(?:\.[<^>])?(?P<style>[adehlms])?\Z"
)


class Cell(NamedTuple):
    text: str
    across: int = 1
    down: int = 1
    style: str = ""


def table_rows(
    lines: Sequence[str], mark: str, options: Mapping[str, str], cell_html: Callable[[Cell], str]
) -> str:
    """Return the `tr` elements of a table whose delimiter begins with `mark`."""
    kind = options.get("format") or {",": "csv", ":": "dsv"}.get(mark, "psv")
    separator = options.get("separator") or {"csv": ",", "tsv": "\t", "dsv": ":"}.get(kind, mark)
    separator = separator.replace("\\t", "\t")
    text = "\n".join(lines).strip("\n")
    cells, first_line = _prefixed(text, separator) if kind == "psv" else _delimited(text, separator[0])
    styles = _column_styles(options.get("cols", ""))
    width = len(styles) or max(first_line, 1)
    flags = f"{options.get('style', '')} {options.get('options', '')} {options.get('opts', '')}"
    stands_apart = len(lines) > 1 and bool(lines[0].strip()) and not lines[1].strip()
    has_header = "noheader" not in flags and ("header" in flags or (stands_apart and first_line >= width))
    rows = []
    for number, row in enumerate(_rows(cells, width)):
        if number * width > MAX_CELLS:
            raise _too_many_cells()
        tag = "th" if has_header and not number else "td"
        html = (
            f'<{tag} colspan="{cell.across}" rowspan="{cell.down}">'
            f"{cell_html(cell._replace(style=cell.style or ''.join(styles[column : column + 1])))}</{tag}>"
            for column, cell in enumerate(row)
        )
        rows.append(f"<tr>{''.join(html)}</tr>")
    return "".join(rows)


def _column_styles(columns: str) -> list[str]:
    """Return a style for each column of `cols="1,2a"`, `cols="3*"` or `cols=3`."""
    if re.fullmatch(r"\d{1,3}", columns):
        return [""] * int(columns)
    styles = []
    for column in re.split("[,;]", columns)[:1000] if columns.strip() else ():
        repeat = re.match(r"\s*(\d{1,3})\*", column)
        style = column.strip()[-1:]
        styles += [style if style.isalpha() else ""] * (int(repeat[1]) if repeat else 1)
    return styles


def _prefixed(text: str, separator: str) -> tuple[list[Cell], int]:
    """Return the cells that each begin with the separator, and the columns that the first line fills."""
    pieces = re.split(rf"(?<!\\){re.escape(separator)}", text)
    cells: list[Cell] = []
    first_line, is_on_first_line = 0, True
    before: re.Match[str] | None = None
    for index, piece in enumerate(pieces):
        # A cell's format stands before its separator, and so ends the piece before it.
        found = _FORMAT.search(piece, max(len(piece) - 20, 0)) if index < len(pieces) - 1 else None
        after = found if found and (found.start() or not index) else None
        content = piece[: after.start() if after else None].replace(f"\\{separator}", separator).strip()
        if index or content:
            stated = before.groupdict("") if before else {}
            count, is_span = max(int(stated.get("across") or 1), 1), stated.get("kind") == "+"
            down = max(int(stated.get("down") or 1), 1)
            cells += [Cell(content, count if is_span else 1, down, stated.get("style", ""))] * (
                1 if is_span else count
            )
            first_line += count if is_on_first_line else 0
            is_on_first_line = is_on_first_line and "\n" not in piece
            if len(cells) > MAX_CELLS:
                raise _too_many_cells()
        before = after
    return cells, first_line


def _delimited(text: str, separator: str) -> tuple[list[Cell], int]:
    try:
        rows = [
            row for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True) if row
        ]
    except (csv.Error, ValueError) as error:
        raise ItemError(
            f"has a table of delimited values that cannot be read ({error}); correct it"
        ) from None
    return [Cell(value.strip()) for row in rows for value in row], len(rows[0]) if rows else 0


def _rows(cells: Sequence[Cell], width: int) -> Iterator[list[Cell]]:
    row: list[Cell] = []
    filled, number = 0, 0
    from_above: dict[int, int] = {}
    for cell in cells:
        row.append(cell)
        filled += cell.across
        for below in range(number + 1, number + cell.down):
            from_above[below] = from_above.get(below, 0) + cell.across
        if filled + from_above.get(number, 0) >= width:
            yield row
            row, filled, number = [], 0, number + 1
    if row:
        yield row


def _too_many_cells() -> ItemError:
    return ItemError(f"has a table of over {MAX_CELLS:,} cells, the limit; split or exclude it")
