"""What the ledger knows of a build and the index does not."""

from functools import cached_property

from msgspec.structs import replace

from kb_assets.ledger import Ledger
from kb_assets.model.blocks import Document
from kb_assets.model.builds import Build, FilterFields
from kb_assets.model.errors import StoreError


class Catalogue:
    """Reads each part when it is first needed. Threads that race to do so find the same."""

    def __init__(self, ledger: Ledger, build: Build) -> None:
        self.build = build
        self._ledger = ledger
        self._documents: dict[str, dict[str, str]] = {}

    @cached_property
    def languages(self) -> set[str]:
        members = self._ledger.releases.members(self.build).values()
        fields = (each for member in members for each in (member.filter_fields, *member.copy_fields))
        return {each.language for each in fields if each.language}

    @cached_property
    def merged(self) -> dict[str, tuple[FilterFields, ...]]:
        """For each document whose copies differ from it in a field: its own fields, and then theirs."""
        found = {}
        for id, member in self._ledger.releases.members(self.build).items():
            own = member.filter_fields
            # A release of version 0.1 knows only the source of each copy.
            theirs = member.copy_fields or [
                replace(own, source=source) for source, _ in member.copies if source != member.source
            ]
            if theirs:
                found[id] = (own, *theirs)
        return found

    def document(self, source: str, item_id: str) -> Document:
        """As it was cleaned. Its chunks could not give it back: they repeat overlaps, headers and fences."""
        if source not in self._documents:
            entries = self._ledger.chain(source).entries(self.build.snapshots.get(source))
            self._documents[source] = {id: entry.cleaned.document for id, entry in entries.items()}
        key = self._documents[source].get(item_id)
        if key is None:
            raise StoreError("The ledger lacks a document that the index serves. Run `kb refresh`.")
        return self._ledger.results.payload(key).read(Document)
