"""A library's folders. Its change feed gives no paths, and is silent on what lies in a folder that changed."""

from datetime import datetime

from msgspec import Struct

from kb_assets.model.errors import SourceError
from kb_assets.model.hashing import digest
from kb_assets.sources.graph.client import (
    Graph,
    GraphError,
    Identities,
    Identity,
    Shape,
    concerns_one_item,
    segment,
)
from kb_assets.sources.sharepoint.access import Access
from kb_assets.sources.sharepoint.publishing import Publication

SELECT = {
    "$select": "id,name,parentReference,file,root,deleted,eTag,cTag,lastModifiedDateTime,createdBy,publication"
}


class _Hashes(Shape, frozen=True):
    quick_xor_hash: str | None = None


class _File(Shape, frozen=True):
    hashes: _Hashes = _Hashes()


class DriveItem(Shape, frozen=True):
    id: str
    name: str = ""
    parent_reference: Identity = Identity()
    file: _File | None = None
    root: Shape | None = None
    deleted: Shape | None = None
    e_tag: str | None = None
    c_tag: str | None = None
    last_modified_date_time: datetime | None = None
    created_by: Identities = Identities()
    publication: Publication | None = None


class Folder(Struct, array_like=True):
    id: str
    parent: str | None
    name: str
    above: str | None = None
    """Its parent's `lineage` when its permissions were read. None if they have to be read."""
    lineage: str = ""
    """Changes with its place and its permissions, and with those of any folder above it."""


class Tree:
    def __init__(self, graph: Graph, access: Access, drive: str, folders: list[Folder]) -> None:
        self._graph, self._access, self._drive = graph, access, drive
        self._folders: dict[str, Folder | None] = {folder.id: folder for folder in folders}
        for folder in folders:
            if folder.parent is None:  # The site's permissions reach it without a word in the feed.
                folder.above = None

    def path_of(self, id: str) -> str:
        return f"/drives/{segment(self._drive)}/items/{segment(id)}"

    def look_up(self, id: str) -> DriveItem:
        return self._graph.find(self.path_of(id), SELECT, shape=DriveItem) or DriveItem(id, deleted=Shape())

    def apply(self, entry: DriveItem) -> None:
        """The feed does not reliably mark a folder whose permissions changed, so any that it names is read again."""
        if entry.deleted is not None:
            self._folders[entry.id] = None
        elif entry.file is None:
            parent = None if entry.root is not None else entry.parent_reference.id
            self._folders[entry.id] = Folder(entry.id, parent, entry.name)

    def chain(self, id: str | None) -> list[Folder] | None:
        """From the root down to this folder, or None if any of them was deleted."""
        chain: dict[str, Folder] = {}
        while id is not None:
            if id in chain:
                raise SourceError(
                    "SharePoint listed a folder inside itself, as it may during a move. Try later."
                )
            if id not in self._folders:
                self.apply(self.look_up(id))
            if (folder := self._folders.get(id)) is None:
                return None
            chain[id], id = folder, folder.parent
        return list(reversed(chain.values()))

    def lineage(self, chain: list[Folder]) -> str:
        """While it stays the same, so does all that a file in the last folder inherits."""
        above = ""
        for folder in chain:
            if folder.above != above:
                folder.above, folder.lineage = above, digest(above, folder.id, self._permissions(folder))
            above = folder.lineage
        return above

    def living(self) -> list[Folder]:
        return [folder for folder in list(self._folders.values()) if folder and self.chain(folder.id)]

    def _permissions(self, folder: Folder) -> object:
        try:
            return self._access.grants(self.path_of(folder.id))
        except GraphError as error:
            if folder.parent is None or not concerns_one_item(error):
                raise
            return datetime.now().astimezone()  # Unlike any other, so its files are asked themselves.
