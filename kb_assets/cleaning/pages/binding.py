"""Binds pages into one run of blocks, in which each page can be cited."""

import re
from collections.abc import Container, Mapping, Sequence

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.ocr.scans import ILLEGIBLE
from kb_assets.cleaning.pages.running import Edge, counts_pages, is_sentence, rule_for, running
from kb_assets.cleaning.pages.spans import sliced
from kb_assets.cleaning.pages.wrapping import ends_sentence, unwrap_lines
from kb_assets.model.blocks import Block, ListBlock, Marker, Paragraph, Table, Text, plain
from kb_assets.model.render import to_text

_FIRST_SENTENCE = re.compile(r".*?(?:[.!?؟][\"'”’»)]*(?=\s+[^\sa-z])|[。！？]|\Z)", re.DOTALL)
_SHORTEST_BROKEN = 30


def bind(pages: Mapping[int, Sequence[Block]], known: Container[str] = ()) -> list[Block]:
    """A sentence that runs over a page's end is completed on the page where it starts."""
    bound: list[Block] = []
    for number, page in sorted(pages.items()):
        blocks = list(page)
        if bound and blocks and isinstance(blocks[0], Paragraph):
            text = blocks[0].text
            end = len(_FIRST_SENTENCE.findall(plain(text))[0])
            if completed := _completed(bound[-1], sliced(text, 0, end), known):
                bound[-1] = completed
                rest = sliced(text, len(plain(text)) - len(plain(text)[end:].lstrip()))
                blocks[:1] = [Paragraph(rest)] if rest else []
        if blocks:
            bound += [Marker(f"page={number}"), *blocks]
    return bound


def without_margins(pages: Mapping[int, Sequence[Block]], account: Account) -> dict[int, list[Block]]:
    """For pages whose blocks have no positions: leaves out first and last paragraphs that recur.

    A sentence stays unless it counts the pages, since it may be a warning that belongs to each.
    """
    edges = {
        (number, index): Edge(number, index, plain(block.text))
        for number, blocks in pages.items()
        for index in (0, -1)
        if len(blocks) > 1 and isinstance(block := blocks[index], Paragraph)
    }
    found = counts_pages(list(edges.values()), len(pages))
    found |= {edge for edge in running(list(edges.values()), len(pages)) if not is_sentence(edge.text)}
    kept = {number: list(blocks) for number, blocks in pages.items()}
    for (number, index), edge in edges.items():
        if edge in found:
            account.drop(rule_for(edge), edge.text)
            del kept[number][index]
    return kept


def note_illegible_tables(pages: Mapping[int, Sequence[Block]], account: Account) -> None:
    """Names each page that has a scanned table with a cell that OCR could not read."""
    for number, blocks in pages.items():
        if ILLEGIBLE in to_text(block for block in blocks if isinstance(block, Table)):
            account.add_unread("scanned table", f"page {number} has cells that OCR could not read")


def _completed(last: Block, end: Text, known: Container[str]) -> Block | None:
    if isinstance(last, ListBlock):
        *items, (*blocks, final) = last.items
        inner = _completed(final, end, known)
        return inner and ListBlock((*items, (*blocks, inner)), last.start)
    initial = plain(end)[:1]
    if not isinstance(last, Paragraph) or not initial.isalpha() or initial.isupper():
        return None
    start = plain(last.text)
    if ends_sentence(start) or len(start) < _SHORTEST_BROKEN:
        return None
    return Paragraph(unwrap_lines([last.text, end], known))
