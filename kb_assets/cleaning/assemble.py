"""The last step of every converter: blocks become a document with one title."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec.structs import replace

from kb_assets.model.blocks import Block, Document, Heading, ListBlock, Quote, literal, plain
from kb_assets.model.errors import Skip
from kb_assets.model.items import Metadata
from kb_assets.model.render import to_text

# The reasons for skipping a document that has no text of its own.
EMPTY = "empty"
LINK_LIST = "link list"


def document(blocks: Iterable[Block], metadata: Metadata, name: str) -> Document:
    """The title is the document's own top heading, else `metadata.title`, else made from the file's name."""
    body = [block for block in blocks if not isinstance(block, Heading) or _words(block)]
    if not any(to_text([block]) for block in body):
        raise Skip(EMPTY)
    stated = " ".join((metadata.title or "").split())
    own = _take_title(body, stated)
    title = own or Heading(1, literal(stated or _from_name(name)))
    shift = int(any(isinstance(block, Heading) and block.level == 1 for block in body))
    return Document(
        (replace(title, level=1), *(_demoted(block, shift) for block in body)),
        replace(metadata, title=_words(title)),
        untitled=not (own or stated),
    )


def _take_title(body: list[Block], stated: str) -> Heading | None:
    """Removes the first heading if it names the whole document, and not just the first of its sections."""
    headings = [(index, block) for index, block in enumerate(body) if isinstance(block, Heading)]
    if not headings:
        return None
    (index, first), *others = headings
    opens = not any(to_text([block]) for block in body[:index])
    alone = all(other.level > first.level for _, other in others)
    if _words(first).casefold() == stated.casefold():
        is_title = opens or alone
    elif first.level == 1:
        is_title = alone or (opens and not stated)
    else:
        is_title = alone and opens and not stated
    if not is_title:
        return None
    del body[index]
    return first


def _demoted(block: Block, shift: int) -> Block:
    match block:
        case Heading():
            return replace(block, level=min(max(block.level + shift, 2), 6))
        case Quote():
            return Quote(tuple(_demoted(inner, shift) for inner in block.blocks))
        case ListBlock():
            items = tuple(tuple(_demoted(inner, shift) for inner in item) for item in block.items)
            return ListBlock(items, block.start)
    return block


def _words(heading: Heading) -> str:
    return " ".join(plain(heading.text).split())


def _from_name(name: str) -> str:
    stem = PurePosixPath(re.sub(r"(?<=[^/])\.[A-Za-z]\w{0,7}$", "", name)).name
    return " ".join(re.sub(r"_|(?<!\d)-|-(?!\d)", " ", stem).split()) or "Untitled"
