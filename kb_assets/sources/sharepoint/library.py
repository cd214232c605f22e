"""One document library, through its change feed."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from kb_assets.model.errors import Skip
from kb_assets.model.hashing import digest
from kb_assets.model.items import Item, Metadata
from kb_assets.model.media import UNSUPPORTED, media_type_of
from kb_assets.model.readers import NOBODY
from kb_assets.sources.base import Gone, Kept, Previous
from kb_assets.sources.graph.client import Graph, GraphError, Shape, concerns_one_item, segment
from kb_assets.sources.sharepoint.access import Access
from kb_assets.sources.sharepoint.details import EMBEDDED_LABEL, Column, read_label, read_tags
from kb_assets.sources.sharepoint.grants import Grants
from kb_assets.sources.sharepoint.publishing import NOT_STATED, Publication, as_published, refuse_draft
from kb_assets.sources.sharepoint.settings import SharePointSettings
from kb_assets.sources.sharepoint.tree import SELECT, DriveItem, Folder, Tree
from kb_assets.support.globs import PathFilter

EXCLUDED = "not selected by `include` and `exclude`"
_SHARING_CHANGES = "deltashowremovedasdeleted, deltatraversepermissiongaps, deltashowsharingchanges"


class Drive(Shape, frozen=True):
    id: str
    name: str
    web_url: str

    @property
    def folder(self) -> str:
        """Its name in addresses, such as "Shared Documents" for "Documents"."""
        return unquote(self.web_url.rstrip("/").rpartition("/")[2])

    @property
    def holds_deleted_copies(self) -> bool:
        """Whether it is the Preservation Hold Library, which Graph may list like any other, under any name."""
        return self.folder.casefold() == "preservationholdlibrary"


class Position(msgspec.Struct):
    """A library's part of the cursor."""

    link: str
    folders: list[Folder]


class _Findings(Shape, frozen=True):
    lineage: str
    """Its folder's, when these were read."""
    grants: Grants = Grants()
    tags: tuple[str, ...] = ()
    label: str | None = None
    skipped: str | None = None
    failed: str | None = None


class _Memo(Shape, frozen=True):
    entry: DriveItem
    findings: _Findings | None = None


@dataclass
class Library:
    graph: Graph
    access: Access
    settings: SharePointSettings
    chosen: PathFilter
    previous: Previous
    drive: Drive
    columns: list[Column]
    position: Position | None
    """Where the last listing ended and, once this one is exhausted, where it did."""

    def listing(self) -> Iterator[Item | Kept | Gone]:
        """Every file, changed or not, since a folder or a site group can change them all. Only changes cost calls."""
        prefix = f"{self.drive.id}/"
        held = {
            id.removeprefix(prefix): item for id, item in self.previous.items.items() if id.startswith(prefix)
        }
        changed, link = self._changes()
        tree = Tree(self.graph, self.access, self.drive.id, self.position.folders if self.position else [])
        if self.position is None:
            changed = {id: DriveItem(id, deleted=Shape()) for id in held} | changed
        # A failed item's memo dates from its last good listing.
        changed |= {id: tree.look_up(id) for id, item in held.items() if item.failed and id not in changed}
        for entry in changed.values():
            tree.apply(entry)

        memos = {id: msgspec.convert(item.memo, _Memo) for id, item in held.items() if item.memo}
        files = []
        for id, memo in (memos | {id: _Memo(entry) for id, entry in changed.items()}).items():
            exists = memo.entry.file is not None and memo.entry.deleted is None
            if exists and (chain := tree.chain(memo.entry.parent_reference.id)):
                files.append((chain, memo))
            elif id in held:
                yield Gone(prefix + id)
        # After the deletions, because reading permissions takes long and may fail.
        for chain, memo in files:
            yield self._file(tree, chain, memo, memos.get(memo.entry.id))
        self.position = Position(link, tree.living())

    def _changes(self) -> tuple[dict[str, DriveItem], str]:
        """The last word on each item, and the next link. Forgets the position if all had to be listed."""
        prefer = _SHARING_CHANGES if self.settings.has_permissions else ""
        if self.position:
            try:
                entries, link = self.graph.delta(self.position.link, None, of=DriveItem, prefer=prefer)
            except GraphError as error:
                if not error.asks_to_start_over:
                    raise
                self.position = None
        if self.position is None:
            feed = f"/drives/{segment(self.drive.id)}/root/delta"
            # Taken first, because an enumeration's own link can miss what was deleted while it ran.
            _, link = self.graph.delta(feed, {**SELECT, "token": "latest"}, of=DriveItem, prefer=prefer)
            entries, _ = self.graph.delta(feed, SELECT, of=DriveItem, prefer=prefer)
        return {entry.id: entry for entry in entries}, link

    def _file(self, tree: Tree, chain: list[Folder], memo: _Memo, last: _Memo | None) -> Item | Kept | Gone:
        entry, findings = memo.entry, memo.findings
        path = "/".join([*(folder.name for folder in chain[1:]), entry.name])
        media_type = media_type_of(entry.name)
        item = Item(
            f"{self.drive.id}/{entry.id}",
            f"{self.drive.web_url}/{quote(path)}",
            _revision(entry, media_type, self.settings),
            media_type,
            memo=msgspec.to_builtins(_Memo(entry)),
        )
        # Listed all the same, since the feed would not name it when its folder is moved into the selection.
        if not is_chosen(self.chosen, {self.drive.name, self.drive.folder}, path):
            return replace(item, skipped=EXCLUDED)
        if not self.previous.readable(media_type):
            return replace(item, skipped=UNSUPPORTED)
        lineage = tree.lineage(chain)
        try:
            if findings is None or findings.lineage != lineage or findings.grants.have_lapsed:
                findings = self._examine(tree.path_of(entry.id), media_type, lineage)
            if entry.publication is None:  # The feed need not give it.
                entry = replace(entry, publication=tree.look_up(entry.id).publication)
        except GraphError as error:
            self.access.rule_out_outage(error)
            if error.status == 404 and tree.look_up(entry.id).deleted is not None:
                return Gone(item.id)
            return replace(
                item, readers=NOBODY, failed=f"its permissions or label could not be read: {error}"
            )
        item = replace(item, memo=msgspec.to_builtins(_Memo(entry, findings)))
        return self._described(item, entry, findings, last)

    def _described(
        self, item: Item, entry: DriveItem, findings: _Findings, last: _Memo | None
    ) -> Item | Kept:
        old = self.previous.items.get(item.id)
        if findings.skipped:
            return replace(item, skipped=findings.skipped)
        if old and old.skipped == EMBEDDED_LABEL and old.revision == item.revision:
            return replace(item, skipped=EMBEDDED_LABEL)
        has_same_grants = last and last.findings and last.findings.grants == findings.grants
        item = self.access.with_readers(
            item, findings.grants, old.readers if old and has_same_grants else None
        )
        if findings.failed or entry.publication is None:
            return replace(item, failed=findings.failed or NOT_STATED)
        author = entry.created_by.user
        metadata = Metadata(
            author=author.display_name if author else None,
            tags=findings.tags,
            sensitivity_label=findings.label,
        )
        item = replace(item, metadata=metadata, file_time=entry.last_modified_date_time)
        then = (last.entry.publication or Publication()) if last else None
        return as_published(item, entry.publication, old, then)

    def _examine(self, path: str, media_type: str, lineage: str) -> _Findings:
        try:
            label = read_label(self.graph, path, media_type, self.settings)
        except Skip as reason:
            return _Findings(lineage, skipped=str(reason))
        grants = self.access.grants(path)
        try:
            return _Findings(lineage, grants, read_tags(self.graph, path, self.columns), label)
        except GraphError as error:
            if error.status == 404 or not concerns_one_item(error):
                raise
            return _Findings(lineage, grants, failed=f"its columns could not be read: {error}")


def fetch_file(graph: Graph, drive: str, id: str) -> bytes:
    """A download is of the newest version, and a long listing may have seen an older one."""
    path = f"/drives/{segment(drive)}/items/{segment(id)}"
    data = graph.request(f"{path}/content", headers={"Accept": "*/*"}, is_download=True).body
    refuse_draft(graph.get(path, SELECT, shape=DriveItem).publication)
    return data


def is_chosen(chosen: PathFilter, library_names: set[str], path: str) -> bool:
    """A pattern may start at the library, under either of its names, or inside it."""
    spellings = [path, *(f"{name}/{path}" for name in library_names)]
    return any(map(chosen.selects, spellings)) and not any(map(chosen.excludes, spellings))


def _revision(entry: DriveItem, media_type: str, settings: SharePointSettings) -> str | None:
    """The eTag comes last, since it also moves with a new name. A new suffix does need a new capture."""
    content = (entry.file and entry.file.hashes.quick_xor_hash) or entry.c_tag or entry.e_tag
    if not content:
        return None
    # A download is searched for the excluded labels, so other labels need another download.
    labels = f" {digest(sorted(settings.excluded_label_ids))}" if settings.exclude_labels else ""
    return f"{content} {media_type}{labels}"
