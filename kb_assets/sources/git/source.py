"""Lists the files of a ref. A file's revision is its blob, and only what the diff shows is listed again."""

import os
import posixpath
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.hashing import digest
from kb_assets.model.items import Capture, Item, Metadata
from kb_assets.model.media import media_type_of
from kb_assets.sources.base import End, Event, Gone, Previous, Source
from kb_assets.sources.git.clone import ABSENT, LINK, SUBMODULE, Clone, find_ref
from kb_assets.sources.git.commit import Commit
from kb_assets.sources.git.generators import INDEX_FILES
from kb_assets.sources.git.settings import GitOptions
from kb_assets.sources.includes import IN_LFS, LFS_POINTER, Includer, sought_by, syntax_version
from kb_assets.sources.marks import mark_of, pack_marks, unpack_marks
from kb_assets.support.includes.expansion import UnavailableError

_SHALLOW = (
    "The repository is a shallow clone, so the dates and authors of older files are its first commit's."
)


class Cursor(Struct, frozen=True):
    commit: str = ""
    tip: str = ""
    """What the ref pointed to, which for an annotated tag is not the commit."""
    rules: str = ""
    """A digest of all else that the items depend on."""
    shared: bytes = b""
    """A mark for the name of each file that a page may include, or that a link leads to."""
    site: str = ""
    """A digest of the rules by which pages get their addresses on the published site."""


class Git(Source):
    checks_itself = True

    def __init__(self, settings: GitOptions) -> None:
        self._settings = settings
        self._clone: Clone | None = None
        self._includer: Includer | None = None
        self._names: dict[str, str] = {}

    def check(self) -> None:
        find_ref(self._settings)

    def listing(self, previous: Previous) -> Iterator[Event]:
        ref, cursor = find_ref(self._settings), msgspec.convert(previous.cursor or {}, Cursor)
        rules = digest(ref.kind, os.fsencode(ref.name), previous.include_rules, syntax_version())
        # A run that was cut short may have stored the items of another commit.
        goes_on = cursor.rules == rules and not previous.was_interrupted
        if goes_on and cursor.tip == ref.id and not previous.unsettled:
            yield End(previous.cursor, changes_only=True)
            return
        self.close()
        self._clone = clone = Clone(self._settings, previous.clones, is_kept=previous.may_keep_clones)
        id = clone.update(ref)
        commit = Commit(self._settings, clone, ref, id)
        self._includer = includer = Includer(commit, previous)
        is_later = bool(cursor.commit) and clone.descends_from(id, cursor.commit)
        recent = clone.last_changes(f"{cursor.commit}..{id}") if is_later else None
        shared, changed = set(map(_mark, commit.linked())), None
        site = commit.site.rules if commit.site else ""
        if goes_on and recent is not None and cursor.site == site:
            differences = clone.differences(cursor.commit, id)
            changed = self._changed(
                commit, differences, recent, shared | unpack_marks(cursor.shared), previous
            )
        if changed is not None:
            shared |= unpack_marks(cursor.shared)
            yield from (Gone(_id(commit, name)) for name in changed if name not in commit.files)
        names = commit.files if changed is None else filter(commit.files.__contains__, changed)
        self._names = {_id(commit, name): name for name in names if self._settings.selects(name)}
        history = self._history(clone, commit, id, recent, previous)
        for item_id, name in self._names.items():
            item = includer.listed(self._item(commit, name, history.get(item_id, Metadata())), name)
            shared.update(map(_mark, sought_by(item)))
            yield item
        yield End(
            msgspec.to_builtins(Cursor(id, ref.id, rules, pack_marks(shared), site)),
            changes_only=changed is not None,
            warnings=(_SHALLOW,) if clone.is_shallow else (),
        )

    def fetch(self, item: Item) -> Capture:
        if self._includer is None or item.id not in self._names:
            raise ItemError("was not in the last listing; refresh again")
        capture = self._includer.capture(self._names[item.id])
        if capture.data.startswith(LFS_POINTER):
            raise Skip(IN_LFS)
        return capture

    def close(self) -> None:
        if self._clone:
            self._clone.close()
            self._clone = None

    def _changed(
        self,
        commit: Commit,
        differences: dict[str, set[str]],
        recent: Iterable[str],
        shared: set[bytes],
        previous: Previous,
    ) -> list[str] | None:
        """Return the selected files that have to be listed again, or None if all have to be.

        That is so if a change can reach other items, through a link or an include, or `retain` has to judge one.
        """
        for path, modes in differences.items():
            is_retained = self._settings.retain and commit.name_of(path) not in commit.files
            if LINK in modes or _mark(path) in shared or is_retained:
                return None
        # A file that was changed and changed back has a new date.
        names = {commit.name_of(path) for path in differences}
        names.update(filter(commit.files.__contains__, map(commit.name_of, recent)))
        if commit.site and (folders := _folders_of_indexes(commit, differences)):
            names.update(name for name in commit.files if name.startswith(folders))
        if unsettled := set(previous.unsettled):
            names.update(name for name in commit.files if _id(commit, name) in unsettled)
        return sorted(filter(self._settings.selects, names))

    def _history(
        self, clone: Clone, commit: Commit, id: str, recent: dict[str, Metadata] | None, previous: Previous
    ) -> dict[str, Metadata]:
        """Return each item's date and author. The `recent` commits are enough, unless the history was rewritten."""
        paths = {item: commit.in_repository(name) for item, name in self._names.items()}
        if recent is not None:
            stored = (previous.items.get(item) for item, path in paths.items() if path not in recent)
            known = {item.id: item.metadata for item in stored if item and self._is_same(item, commit)}
            found = known | {item: recent[path] for item, path in paths.items() if path in recent}
            if found.keys() >= paths.keys():
                return found
        changes = clone.last_changes(id)
        return {item: changes[path] for item, path in paths.items() if path in changes}

    def _is_same(self, item: Item, commit: Commit) -> bool:
        name = self._names.get(item.id)
        if name is None or item.metadata.modified is None:
            return False
        return item.revision is None or item.revision.startswith(commit.revision(name))

    def _item(self, commit: Commit, name: str, metadata: Metadata) -> Item:
        id, url = _id(commit, name), commit.url(name)
        try:
            target = self._target(commit, name)
        except Skip as reason:
            return Item(id, url, metadata=metadata, skipped=str(reason))
        except ItemError as cause:
            return Item(id, url, metadata=metadata, failed=str(cause))
        revision = commit.revision(name) + ("" if target == name else f">{commit.revision(target)}")
        return Item(id, url, revision, media_type_of(name), metadata)

    def _target(self, commit: Commit, name: str) -> str:
        """Return the file that holds an item's content. Links are followed as in a `files` source."""
        if commit.files[name].mode == SUBMODULE:
            raise Skip("submodule")
        try:
            target = commit.target(name)
        except UnavailableError:
            raise Skip("link leads outside the folder") from None
        if target is None:
            raise Skip("link that leads to no file")
        if target != name and ("/." in f"/{target}" or self._settings.filter.excludes(target)):
            raise Skip("link leads to a hidden or excluded file")
        return target


def _folders_of_indexes(commit: Commit, differences: dict[str, set[str]]) -> tuple[str, ...]:
    """Return the folders that have gained or lost an index, which can change their other pages' addresses."""
    names = (commit.name_of(path) for path, modes in differences.items() if ABSENT in modes)
    return tuple(
        posixpath.join(posixpath.dirname(name), "")
        for name in names
        if posixpath.basename(name) in INDEX_FILES
    )


def _id(commit: Commit, name: str) -> str:
    return os.fsencode(commit.in_repository(name)).decode(errors="backslashreplace")


def _mark(path: str) -> bytes:
    """Of the file's name alone, since an include may name a file in any folder and any letter case."""
    return mark_of(path.rpartition("/")[2].casefold())
