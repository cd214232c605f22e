"""What operators decide, and what a source's recent past looks like."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

PURGED = "purged"


class Signature(Struct, frozen=True):
    by: str
    at: datetime
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.by} at {self.at:%Y-%m-%d %H:%M} UTC" + (f": {self.reason}" if self.reason else "")


class ApprovedDeletion(Struct, frozen=True):
    items: frozenset[str]
    corpus: int
    """The version of the corpus that they may leave. The approval is spent when another goes live."""


class Hold(Struct, frozen=True):
    """After a rollback, nothing is promoted until someone approves."""

    release: int
    signature: Signature


class Purge(Struct, frozen=True):
    """Enough to recognize a purged document if it comes back, and none of its text."""

    urls: frozenset[str]
    documents: frozenset[str]
    """As `base/edition/documentId`."""
    hashes: frozenset[str]
    """Of its captures, and the fingerprints of its content."""
    texts: frozenset[frozenset[str]] = frozenset()
    """For each version, hashes of the passages that no other document served."""

    @classmethod
    def union(cls, purges: "Iterable[Purge]") -> "Purge":
        whole = cls(frozenset(), frozenset(), frozenset())
        for purge in purges:
            whole = cls(
                whole.urls | purge.urls,
                whole.documents | purge.documents,
                whole.hashes | purge.hashes,
                whole.texts | purge.texts,
            )
        return whole

    def documents_of(self, edition: str) -> set[str]:
        return {key.rpartition("/")[2] for key in self.documents if key.rpartition("/")[0] == edition}


class Pulse(Struct, frozen=True):
    """One complete listing."""

    at: datetime
    items: int
    seconds: float | None
    """None if it cannot be compared with the others."""
