"""Removes running headers and footers, page numbers and watermarks."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.pages.running import PAGE_NUMBER, Edge, counts_pages, is_sentence, rule_for, running
from kb_assets.cleaning.pages.words import Style
from kb_assets.cleaning.pdf.headings import title_key
from kb_assets.cleaning.pdf.lines import Line
from kb_assets.cleaning.pdf.pages import Page

_BAND = 0.2  # Of the page's height.
_MOST_LINES = 4


def remove_margins(pages: Sequence[Page], body: Style, account: Account) -> None:
    edges = {(page.number, line): edge for page in pages for line, edge in _edges(page, body.size)}
    gone = _running_lines(edges, pages, body)
    aslant = {page.number: Edge(page.number, "aslant", page.aslant) for page in pages if page.aslant}
    watermarks = running(list(aslant.values()), len(pages))
    are_all_short = all(len(page.pieces) <= _MOST_LINES for page in pages)
    for page in pages:
        kept = [
            piece for piece in page.pieces if not isinstance(piece, Line) or (page.number, piece) not in gone
        ]
        # Pages that are the same throughout, such as copies of a short form, are all content.
        if kept or not are_all_short:
            for piece in page.pieces:
                if isinstance(piece, Line) and (page.number, piece) in gone:
                    account.drop(rule_for(edges[page.number, piece]), piece.text)
            page.pieces = kept
        if aslant.get(page.number) in watermarks:
            account.drop("watermark", page.aslant)
            page.aslant = ""


def _running_lines(
    edges: dict[tuple[int, Line], Edge], pages: Sequence[Page], body: Style
) -> set[tuple[int, Line]]:
    """The lines at the edges that are no part of the text, each with its page's number."""
    recurring = running(list(edges.values()), len(pages))
    numbered = counts_pages(list(edges.values()), len(pages))
    used = Counter(edge.place for edge in edges.values())
    styles: dict[Hashable, list[Style]] = defaultdict(list)
    for (_, line), edge in edges.items():
        if edge in recurring:
            styles[edge.place].append(line.style)
    usual = {place: set(found) for place, found in styles.items() if len(found) >= max(5, 0.6 * used[place])}
    lines = [piece for page in pages for piece in page.pieces if isinstance(piece, Line)]
    titles = {title_key(line.text) for line in lines if line.style.size > body.size or line.style.bold}

    def is_set_apart(line: Line) -> bool:
        return line.style != body or line.has_columns or line.text.isupper() or title_key(line.text) in titles

    # Where many pages open with a line of their own, one that others share is the body's first line too.
    own = Counter(e.place for (_, line), e in edges.items() if e not in recurring and not is_set_apart(line))
    in_body = {place for place, count in own.items() if count >= max(2, used[place] / 3)}
    gone, said = set(), set()
    for (number, line), edge in edges.items():
        if edge.place in in_body and not is_set_apart(line) and rule_for(edge) != PAGE_NUMBER:
            is_running = False
        elif edge in numbered:
            is_running = True
        elif is_sentence(edge.text):
            # A sentence may be a warning that belongs to each page. Only small print goes, and it stays once.
            is_running = edge in recurring and line.style.size < body.size - 0.5 and edge.text in said
            said.add(edge.text)
        else:
            # A header that names the current section changes too often to recur, but it is set like the others.
            is_running = edge in recurring or (is_set_apart(line) and line.style in usual.get(edge.place, ()))
        if is_running:
            gone.add((number, line))
    return gone


def _edges(page: Page, body_size: float) -> Iterator[tuple[Line, Edge]]:
    """The lines between each edge of the page and the last wide gap near it."""
    for side in ("top", "bottom"):
        spans = [
            (box.top, box.bottom) if side == "top" else (page.height - box.bottom, page.height - box.top)
            for box in (piece.box for piece in page.pieces)
        ]
        order = sorted(range(len(spans)), key=spans.__getitem__)
        waiting = []
        for rank, index in enumerate(order[:_MOST_LINES]):
            piece, (near, far) = page.pieces[index], spans[index]
            if not isinstance(piece, Line) or far > _BAND * page.height or piece.style.size > 1.2 * body_size:
                break
            waiting.append((piece, Edge(page.number, (side, round(near / 4)), " ".join(piece.text.split()))))
            if rank + 1 == len(order) or spans[order[rank + 1]][0] - far > piece.style.size:
                yield from waiting
                waiting = []
