"""Turns the pages' lines into blocks, by what the whole document shows of its own conventions."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, takewhile

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.pages.spans import sliced
from kb_assets.cleaning.pages.tables.continuation import continued
from kb_assets.cleaning.pages.tables.grid import Grid
from kb_assets.cleaning.pages.wrapping import ends_sentence, unwrap_lines
from kb_assets.cleaning.pdf.file import Outline
from kb_assets.cleaning.pdf.headings import Typography, apply_outline, body_style
from kb_assets.cleaning.pdf.lines import Line
from kb_assets.cleaning.pdf.margins import remove_margins
from kb_assets.cleaning.pdf.pages import Page
from kb_assets.cleaning.pdf.passages import ITEM, Passage, code, is_code, passages, prose, usual_leading
from kb_assets.model.blocks import Block, Code, Heading, ListBlock, Paragraph, literal, plain


def lines_of(pages: Sequence[Page]) -> Iterator[Line]:
    return (piece for page in pages for piece in page.pieces if isinstance(piece, Line))


def structure(
    pages: Sequence[Page], outline: Outline, known: Container[str], account: Account
) -> dict[int, list[Block]]:
    if _is_typewritten(pages):
        for page in pages:
            page.pieces = [_as_prose(piece) if isinstance(piece, Line) else piece for piece in page.pieces]
    tables = [piece for page in pages for piece in page.pieces if isinstance(piece, Grid)]
    body = body_style(lines_of(pages), tables)
    remove_margins(pages, body, account)
    for page in pages:
        apply_outline(page, outline)
    for page, following in pairwise(pages):
        match page.pieces[-1:], following.pieces[:1]:
            case [Grid() as start], [Grid() as rest]:
                page.pieces[-1], following.pieces[0] = continued(start, rest)
    typography, leading = Typography.of(lines_of(pages), body), usual_leading(lines_of(pages))
    grouped = {page.number: list(passages(page.pieces, leading)) for page in pages}
    parts = [part for parts in grouped.values() for part in parts if not isinstance(part, Grid)]
    styles = [part[0].style for part in parts if typography.is_heading(part)]
    levels = typography.levels(styles)
    if parts and styles.count(opening := parts[0][0].style) == 1:  # A title need not be the largest type.
        levels[opening] = 1
    elif _opens_with_prose(
        parts, typography
    ):  # Then no heading is the title, which would move above that prose.
        levels = {style: level + (1 in levels.values()) for style, level in levels.items()}

    def is_item(part: Passage | Grid) -> bool:
        if isinstance(part, Grid) or part[0].level or is_code(part) or typography.is_heading(part):
            return False
        return bool(ITEM.match(part[0].text))

    def block(part: Passage | Grid) -> Block:
        if isinstance(part, Grid):
            return part.table(known)
        if part[0].level or typography.is_heading(part):
            return Heading(
                part[0].level or levels[part[0].style], unwrap_lines([line.spans for line in part], known)
            )
        return Code(code(part)) if is_code(part) else Paragraph(prose(part, known))

    def blocks(page: Page) -> Iterator[Block]:
        for listed, run in groupby(grouped[page.number], is_item):
            parts = list(run)
            if listed:
                yield from _lists([part for part in parts if isinstance(part, list)], known)
            else:
                yield from map(block, parts)
        if page.aslant:
            yield Paragraph(literal(page.aslant))

    return {page.number: list(blocks(page)) for page in pages}


def _opens_with_prose(parts: Sequence[Passage], typography: Typography) -> bool:
    """Whether a sentence of the body comes before the first heading. A logo's text or a date does not count."""
    before = takewhile(lambda part: not part[0].level and not typography.is_heading(part), parts)
    return any(
        part[0].style.size >= typography.body.size - 0.5
        and ends_sentence(part[-1].text)
        and sum(len(line.text.split()) for line in part) >= 5
        for part in before
    )


def _is_typewritten(pages: Sequence[Page]) -> bool:
    """Prose in a monospaced font, as in a court's filing or a script, is not code."""
    typed = [word for line in lines_of(pages) if line.style.monospaced for word in line.text.split()]
    others = sum(len(line.text.split()) for line in lines_of(pages) if not line.style.monospaced)
    wordy = sum(word.strip(".,;:!?\"'“”").isalpha() for word in typed)
    return len(typed) > 9 * others and wordy > 0.85 * len(typed)


def _as_prose(line: Line) -> Line:
    return replace(line, text=" ".join(line.text.split()), style=line.style._replace(monospaced=False))


def _lists(items: Sequence[Passage], known: Container[str], depth: int = 0) -> list[Block]:
    """An item that is indented further belongs to the one before. Numbers stay as they were printed."""
    lists: list[tuple[int | None, list[tuple[Block, ...]]]] = []
    index = 0
    while index < len(items):
        first, text = items[index][0], prose(items[index], known)
        end = index + 1
        while (
            depth < 8
            and end < len(items)
            and 1 < (items[end][0].box.left - first.box.left) / first.style.size < 6
        ):
            end += 1
        mark = ITEM.match(plain(text))
        assert mark
        number = int(mark[1]) if mark[1] else None
        if not lists or number != (None if lists[-1][0] is None else lists[-1][0] + len(lists[-1][1])):
            lists.append((number, []))
        inner = _lists(items[index + 1 : end], known, depth + 1)
        lists[-1][1].append((Paragraph(sliced(text, mark.end())), *inner))
        index = end
    return [ListBlock(tuple(entries), start) for start, entries in lists]
