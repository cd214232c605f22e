"""Keeps a page that was refused out of the index until it can be read again."""

from msgspec.structs import replace

from kb_assets.model.items import Item
from kb_assets.model.readers import NOBODY
from kb_assets.sources.base import Previous


def withdrawn(id: str, url: str, cause: str) -> Item:
    return Item(id, url, failed=f"{cause}, and is withdrawn until it can be read again", readers=NOBODY)


def is_withdrawn(id: str, previous: Previous) -> bool:
    return id in previous.items and previous.items[id].readers == NOBODY


def still_withdrawn(item: Item, previous: Previous) -> Item:
    """Only the page itself ends a withdrawal. An error or a 404 must not reopen its last text."""
    is_unread = item.failed or item.skipped
    return replace(item, readers=NOBODY) if is_unread and is_withdrawn(item.id, previous) else item
