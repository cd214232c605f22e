"""Removes from a built site what Hugo made of pages that are gone.

Hugo only ever adds to its output, so a removed page stays there, and so do the lists, feeds and tag pages
that nothing else fills. Every file that is removed here and is still wanted returns with the next build.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from kb_assets.model.errors import KbError

_PARSERS: Mapping[str, Callable[[str], Any]] = {
    "toml": tomllib.loads,
    "yaml": yaml.safe_load,
    "yml": yaml.safe_load,
    "json": json.loads,
}
_SLUG = re.compile(r"(?:[a-z0-9-]+-)?[0-9a-f]{8}")
# A slug ends in eight hexadecimal digits of its own, so they find every link to its page.
_SLUG_ENDING = re.compile(rb"(?<![0-9a-z])[0-9a-f]{8}(?![0-9a-z])")
_RENDERED = (".html", ".xml", ".json")


class BuiltSite:
    """The folders into which Hugo builds a site: `public`, and any `publishDir` of its configuration."""

    def __init__(self, site: Path) -> None:
        self._site = site.resolve()
        folders = {(site / name).resolve() for name in ("public", *_publish_dirs(site))}
        self.folders = [folder for folder in folders if folder.is_dir()]

    def slugs(self) -> set[str]:
        """Of the atoms that have been built, also under a language's folder."""
        patterns = ("atoms/*", "*/atoms/*")
        names = (path.stem for folder in self.folders for each in patterns for path in folder.glob(each))
        return {name for name in names if _SLUG.fullmatch(name)}

    def remove_pages(self, slugs: Collection[str]) -> None:
        """Delete these pages, and every file that links to one and so may quote it."""
        if not slugs:
            return
        files = set(self._files())
        own = {path for path in files if path.stem in slugs or path.parent.name in slugs}
        self._delete(_outdated(files - own, slugs))
        self._delete(own)  # Last, because a run that is killed finds its work again by them.

    def remove_from_tags(self, dropped: Mapping[str, Collection[str]]) -> None:
        """Delete the tag pages that list a page, given by its slug, which no longer has that tag."""
        tags = {tag for its in dropped.values() for tag in its}
        if not tags:
            return
        files = {
            path
            for path in self._files()
            if path.parent.name in tags or path.stem in tags or ("tags" in path.parts and _is_paged(path))
        }
        self._delete(_outdated(files, [slug for slug, its in dropped.items() if its]))

    def _delete(self, files: Iterable[Path]) -> None:
        """Delete files, and the folders that this leaves empty, whose names come from titles and tags."""
        for path in files:
            path.unlink(missing_ok=True)
            for folder in path.parents:
                if folder in self.folders or any(folder.iterdir()):
                    break
                folder.rmdir()

    def _files(self) -> Iterator[Path]:
        for folder in self.folders:
            for parent, children, names in os.walk(folder):
                # A site may be built into the folder that holds it.
                children[:] = [
                    name for name in children if not name.startswith(".") and Path(parent, name) != self._site
                ]
                yield from (Path(parent, name) for name in names if name.endswith(_RENDERED))


def _outdated(files: Iterable[Path], slugs: Collection[str]) -> list[Path]:
    """The files that link to one of these pages, and the numbered pages of lists, which may now be fewer."""
    endings = {slug[-8:].encode() for slug in slugs}
    return [
        path
        for path in files
        if _is_paged(path) or not endings.isdisjoint(_SLUG_ENDING.findall(path.read_bytes()))
    ]


def _is_paged(path: Path) -> bool:
    return path.match("page/*/index.html") and path.parent.name.isdecimal()


def _publish_dirs(site: Path) -> Iterator[str]:
    for path in (*site.glob("*.*"), *site.glob("config/*/*.*")):
        if path.stem in ("hugo", "config") and (parse := _PARSERS.get(path.suffix[1:])):
            try:
                settings = dict(parse(path.read_text(encoding="utf-8-sig")) or {})
            except (ValueError, TypeError, yaml.YAMLError):
                raise KbError(
                    f"{path} cannot be read, so it is not known where the site is built. Correct it."
                ) from None
            yield from (str(value) for key, value in settings.items() if str(key).lower() == "publishdir")
