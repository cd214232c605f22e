"""Tells running headers, footers and page numbers from content."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kb_assets.cleaning.pages.wrapping import ends_sentence

PAGE_NUMBER = "page number"
_PAGE_NUMBER = re.compile(
    r"[-–—\s]*(?:(?i:page|p\.|seite|página|pagina)\s*)?(?:\d{1,4}|[ivx]{1,6})(?:\s*(?:/|of|von|de|sur|di)\s*\d{1,4})?[-–—\s]*"
)
_LONGEST = 200


class Edge(NamedTuple):
    """Text that stands apart at the top or the bottom of a page."""

    page: int
    place: Hashable
    text: str


def is_sentence(text: str) -> bool:
    return len(text.split()) >= 3 and ends_sentence(text) and not text.endswith(":")


def rule_for(edge: Edge) -> str:
    """The name under which a running line is dropped."""
    return PAGE_NUMBER if _PAGE_NUMBER.fullmatch(edge.text) else "repeated header or footer"


def running(edges: Sequence[Edge], pages: int) -> set[Edge]:
    """Those that recur in one place, unchanged but for a number that counts the pages."""
    short = [edge for edge in edges if len(edge.text) <= _LONGEST]
    return _recurring(short, pages, lambda edge: [edge.text]) | counts_pages(edges, pages)


def counts_pages(edges: Sequence[Edge], pages: int) -> set[Edge]:
    """Page numbers, alone or within a line that is otherwise the same from page to page."""
    short = [edge for edge in edges if len(edge.text) <= _LONGEST]
    return _recurring(short, pages, _numbered_forms) | {
        edge for edge in short if _is_page_number(edge, pages)
    }


def _recurring(edges: Sequence[Edge], pages: int, forms: Callable[[Edge], Iterable[Hashable]]) -> set[Edge]:
    alike: dict[Hashable, set[Edge]] = defaultdict(set)
    for edge in edges:
        for form in forms(edge):
            alike[edge.place, form].add(edge)
    enough = 2 if pages <= 4 else 3
    return {edge for same in alike.values() if len({edge.page for edge in same}) >= enough for edge in same}


def _is_page_number(edge: Edge, pages: int) -> bool:
    """A year or a total may stand alone too."""
    if edge.text.isdecimal():
        return len(edge.text) < 5 and int(edge.text) <= pages
    return bool(_PAGE_NUMBER.fullmatch(edge.text))


def _numbered_forms(edge: Edge) -> Iterator[Hashable]:
    for number in re.finditer(r"\d+", edge.text):
        yield edge.text[: number.start()], int(number[0]) - edge.page, edge.text[number.end() :]
