"""The files of one commit, under a source's `path`."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from kb_assets.model.limits import MAX_ITEM_BYTES, too_large
from kb_assets.sources.folder import cited
from kb_assets.sources.git import site_settings
from kb_assets.sources.git.clone import LINK, SUBMODULE, Clone
from kb_assets.sources.git.remotes import Ref
from kb_assets.sources.git.settings import GitOptions
from kb_assets.sources.git.site import Site
from kb_assets.sources.includes import Tree
from kb_assets.support.includes.expansion import OUTSIDE, UnavailableError

_MOST_LINKS = 20
_LONGEST_LINK = 4096
_LONGEST_SETTINGS = 200_000
"""How much of a configuration file, or of a page for its front matter, is looked at."""


class Commit(Tree):
    def __init__(self, settings: GitOptions, clone: Clone, ref: Ref, id: str) -> None:
        self._settings, self._clone, self._ref = settings, clone, ref
        self._repository = settings.remote.place
        self.root_name = posixpath.basename(settings.path)
        self.files = clone.files(id)
        self.site = self._site(settings.site_url, id) if settings.site_url else None

    def in_repository(self, name: str) -> str:
        return posixpath.join(self._settings.path, name)

    def name_of(self, path: str) -> str:
        """The reverse of `in_repository`."""
        return path.removeprefix(self.in_repository(""))

    def linked(self) -> Iterator[str]:
        """Yield the files that symbolic links lead to."""
        for name in (name for name, blob in self.files.items() if blob.mode == LINK):
            with suppress(UnavailableError):
                if target := self.target(name):
                    yield target

    def target(self, name: str) -> str | None:
        for _ in range(_MOST_LINKS):
            parts = name.split("/")
            leading = ("/".join(parts[:count]) for count in range(1, len(parts) + 1))
            first = next((each for each in leading if each in self.files), None)
            if first is None or self.files[first].mode == SUBMODULE:
                return None
            if self.files[first].mode != LINK:
                return name if first == name else None
            if self.files[first].size > _LONGEST_LINK:
                return None
            name = self._followed(first, name.removeprefix(first))
        return None

    def _followed(self, link: str, rest: str) -> str:
        written = os.fsdecode(self._clone.read(self.files[link]))
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.in_repository(link)), written) + rest)
        root = self.in_repository("")
        if path.split("/")[0] in ("", "..") or not path.startswith(root):
            raise UnavailableError(OUTSIDE)
        return path.removeprefix(root)

    def names(self) -> Iterable[str]:
        return self.files.keys()

    def revision(self, name: str) -> str:
        return self.files[name].id

    def read(self, name: str) -> bytes:
        blob = self.files[self.target(name) or name]
        if blob.size > MAX_ITEM_BYTES:
            raise too_large(blob.size)
        return self._clone.read(blob)

    def url(self, name: str) -> str:
        settings = self._settings
        if self.site and (address := self.site.address(self.in_repository(name))):
            return address
        if settings.base_url:
            return cited(settings.base_url, name)
        return settings.remote.file_url(settings.forge, self._ref, os.fsencode(self.in_repository(name)))

    def place(self, name: str) -> str:
        return f"{self._repository}/{quote(os.fsencode(self.in_repository(name)))}"

    def _site(self, url: str, id: str) -> Site:
        """A generator's configuration may lie above `path`. Only addresses are taken from it."""
        path = self._settings.path
        inside = {self.in_repository(name): blob for name, blob in self.files.items()}
        above = site_settings.folders_above(path)
        wanted = [posixpath.join(folder, name) for folder in above for name in site_settings.FILES]
        blobs = self._clone.files_at(id, wanted) | inside

        def read(file: str) -> str:
            blob = blobs.get(file)
            if blob and blob.mode == LINK and file in inside:
                with suppress(UnavailableError):
                    blob = self.files.get(self.target(self.name_of(file)) or "")
            if not blob or blob.mode in (LINK, SUBMODULE) or blob.size > MAX_ITEM_BYTES:
                return ""
            data = self._clone.read(blob)[:_LONGEST_SETTINGS]
            return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

        branch = None if self._ref.kind == "commit" else self._ref.name
        generators = site_settings.generators_of(path, inside, read, branch)
        selected = (self.in_repository(name) for name in self.files if self._settings.selects(name))
        return Site(url, path, generators, inside, selected, read)
