"""A document's text as passages, by which it is recognized wherever it has moved and however it is marked up."""

import re
from collections.abc import Iterable, Iterator

from kb_assets.model.blocks import Block, literal, plain
from kb_assets.model.render import to_text
from kb_assets.support.leaves import leaves
from kb_assets.support.sentences import sentences

SENTENCE = 5
"""The words that a passage needs to be evidence by itself. Two documents can share a shorter one by chance."""
BOILERPLATE = 10
"""A passage that more documents than this have is no document's own."""

_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W_]+")  # Scripts without spaces go by the character.


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def sentences_of(blocks: Iterable[Block]) -> Iterator[str]:
    """Each sentence, heading, table row and line of code, as it is written."""
    for line in to_text(leaves(blocks)).splitlines():
        if line.strip():
            yield from (plain(sentence).strip() for sentence in sentences(literal(line)))


def passage_of(sentence: str) -> str:
    """Its bare words, so that letter case, spacing and punctuation make no difference."""
    return " ".join(words_of(sentence))


def passages_of(blocks: Iterable[Block]) -> set[str]:
    return set(map(passage_of, sentences_of(blocks))) - {""}


def size_of(passages: Iterable[str]) -> int:
    """In words."""
    return sum(passage.count(" ") + 1 for passage in passages)


def is_most_of(part: Iterable[str], whole: Iterable[str]) -> bool:
    return 2 * size_of(part) > size_of(whole)
