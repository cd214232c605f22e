"""What a source lists for a part of it that cannot be read, such as one library, space, channel or folder."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kb_assets.model.items import Item
from kb_assets.model.readers import NOBODY


def as_failed(items: Iterable[Item], cause: str, *, is_refusal: bool) -> Iterator[Item]:
    """Mark the part's stored items as failed, so that none is taken for deleted.

    A refusal withdraws them at once. After an outage they keep their readers, until `access_expires`.
    """
    for item in items:
        if item.skipped:
            yield item
        elif is_refusal:
            yield replace(item, failed=cause, readers=NOBODY)
        else:
            yield replace(item, failed=cause, is_unconfirmed=True)
