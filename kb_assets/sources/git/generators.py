"""How each generator of sites turns a page's file into a route.

A route is a path from the address of the generator's folder of pages, with no ending such as `.html`. That of a
folder's own page is empty or ends with a slash. None means that the file is not published, or we cannot tell where.
"""

import posixpath
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import NamedTuple

INDEX_FILES = ("index.md", "index.mdx", "index.markdown", "index.rst", "index.adoc", "_index.md")
"""The files whose coming or going can change the routes of others in their folder."""

_MARKDOWN = (".md", ".mdx", ".markdown")
_LANGUAGE_SUFFIX = re.compile(r"\.[a-z]{2}(?:[-_][A-Za-z]{2,4})?$")
_NUMBER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")  # Not a date or a version.


class Page(NamedTuple):
    path: str
    """From the generator's folder of pages."""
    stated: Mapping[str, str]
    """What its front matter says of its address."""
    indexes: Container[str] = ()
    """The `INDEX_FILES` of its folder and of those above it, by their paths."""

    @property
    def folder(self) -> str:
        """Empty, or with a final slash."""
        return posixpath.join(posixpath.dirname(self.path), "")

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.path))[0]

    @property
    def is_markdown(self) -> bool:
        return self.path.lower().endswith(_MARKDOWN)

    @property
    def has_underscore(self) -> bool:
        """Whether its name or a folder's opens with one, which hides it from most generators."""
        return "/_" in f"/{self.path}"

    @property
    def is_beside_an_index(self) -> bool:
        return any(self.folder + name in self.indexes for name in INDEX_FILES)


@dataclass(frozen=True)
class Generator:
    """One that we do not know. A page's route is its path, unless the page gives a sign that it is not."""

    folder: str
    """That of its pages, from the top of the repository."""
    ending: str = "/"
    """What follows a page's route, unless `site_url` says."""
    usual_base: str = ""
    """Where the folder of pages is from the site's root, if its configuration leaves that as it is."""

    def route(self, page: Page) -> str | None:
        if page.stated.keys() & {"slug", "url", "permalink"} or "/_" in f"/{page.folder}":
            return None
        return _by_path(page)

    def folder_route(self, folder: str) -> str | None:
        """Return what the routes of a folder's pages usually open with."""
        return self.route(Page(posixpath.join(folder, "index.md"), {}))

    def file_route(self, path: str) -> str | None:
        """Return the route of a file that is no page, such as a PDF."""
        return path


@dataclass(frozen=True)
class MkDocs(Generator):
    has_blog: bool = False
    """Material's plug-in gives each post an address with its date and title."""
    has_translations: bool = False
    """The i18n plug-in moves `setup.fr.md` to its language's folder."""

    def route(self, page: Page) -> str | None:
        if self.has_blog and "/posts/" in f"/{page.folder}":
            return None
        if self.has_translations and _LANGUAGE_SUFFIX.search(page.stem):
            return None
        return _by_path(page) if page.is_markdown or page.path.endswith(".ipynb") else None


@dataclass(frozen=True)
class Sphinx(Generator):
    def route(self, page: Page) -> str | None:
        return page.folder if page.stem == "index" else page.folder + page.stem

    def file_route(self, path: str) -> str | None:
        return None  # A download gets a folder that is named by a hash.


@dataclass(frozen=True)
class Docusaurus(Generator):
    has_own_prefix_rule: bool = False

    def route(self, page: Page) -> str | None:
        if not page.is_markdown or page.has_underscore:
            return None
        slug = page.stated.get("slug")
        if slug and slug.startswith("/"):
            return slug[1:]
        if self.has_own_prefix_rule and re.search(r"/\d", f"/{page.path}"):
            return None
        folder, stem = page.folder, page.stem
        if page.stated.get("parse_number_prefixes") != "false":
            folder = "/".join(_NUMBER_PREFIX.sub("", part) for part in folder.split("/"))
            stem = _NUMBER_PREFIX.sub("", stem)
        if slug:
            return posixpath.normpath(f"/{folder}{slug}")[1:]
        if page.stem.lower() == "index":
            return folder
        if page.stem.lower() in ("readme", posixpath.basename(posixpath.dirname(page.path)).lower()):
            return None if page.is_beside_an_index else folder
        return folder + page.stated.get("id", stem)

    def file_route(self, path: str) -> str | None:
        return None  # It gets a hash in its name.


@dataclass(frozen=True)
class Starlight(Generator):
    has_own_ids: bool = False

    def route(self, page: Page) -> str | None:
        if not page.is_markdown or page.has_underscore or self.has_own_ids:
            return None
        usual = re.sub(r"[^\w/ -]", "", page.folder + page.stem).lower().replace(" ", "-")
        return re.sub(r"(^|/)index$", r"\1", page.stated.get("slug", usual).lstrip("/"))

    def file_route(self, path: str) -> str | None:
        return None


@dataclass(frozen=True)
class Hugo(Generator):
    languages: tuple[str, ...] = ()
    """Those that a file's name may end with, as in `setup.fr.md`."""
    default_language: str = "en"
    has_language_prefix: bool = False
    """Whether the addresses of this folder's pages open with a language."""
    patterned_sections: tuple[str, ...] = ()
    """Those whose addresses follow a pattern in the configuration. `*` stands for all."""
    keeps_case: bool = False

    def route(self, page: Page) -> str | None:
        stem = page.stem.removesuffix(f".{self.default_language}") if self.languages else page.stem
        is_translation = stem.endswith(tuple(f".{language}" for language in self.languages))
        if is_translation or page.stated.keys() & {"headless", "build", "_build"} or _is_a_resource(page):
            return None
        if url := page.stated.get("url"):
            has_other_base = self.has_language_prefix and url.startswith("/")
            return None if has_other_base or not re.fullmatch(r"[\w/-]+", url) else url.lstrip("/")
        if {"*", page.path.partition("/")[0].lower()} & set(self.patterned_sections):
            return None
        slug = page.stated.get("slug")
        if stem == "_index":  # Hugo's versions differ on what a slug does here.
            return None if slug else self._cleaned(page.folder)
        own = page.folder.rstrip("/") if stem == "index" else page.folder + stem
        return self._cleaned(posixpath.join(posixpath.dirname(own), slug) if slug else own)

    def folder_route(self, folder: str) -> str | None:
        return self._cleaned(posixpath.join(folder, ""))

    def file_route(self, path: str) -> str | None:
        return None  # It follows the address of the page that it belongs to.

    def _cleaned(self, route: str) -> str | None:
        if not re.fullmatch(r"[\w./+~-]*+(?: \w[\w./+~-]*+)*+", route.replace("- ", "?")):
            return None
        return (route if self.keeps_case else route.lower()).replace(" ", "-")


@dataclass(frozen=True)
class Antora(Generator):
    """One component. Its routes are from the component's version."""

    name: str = ""
    version: str | None = None
    """Empty if it has no versions, and None if only the playbook knows."""

    def route(self, page: Page) -> str | None:
        found = re.fullmatch(r"modules/([^/]+)/pages/(.+)\.adoc", page.path)
        if not found or page.has_underscore:
            return None
        route = found[2] if found[1] == "ROOT" else f"{found[1]}/{found[2]}"
        return re.sub(r"(^|/)index$", r"\1", route)

    def file_route(self, path: str) -> str | None:
        return None


def _by_path(page: Page) -> str | None:
    """Return a page's path as its route. A README stands for its folder, unless an index does."""
    if page.stem.lower() in ("index", "_index"):
        return page.folder
    if page.stem.lower() == "readme":
        return None if page.is_beside_an_index else page.folder
    return page.folder + page.stem


def _is_a_resource(page: Page) -> bool:
    """Say whether Hugo takes a page for a part of another, whose folder has an `index.md`."""
    folders = page.path.split("/")[:-1]
    owners = ("/".join([*folders[:depth], "index.md"]) for depth in range(1, len(folders) + 1))
    return any(owner != page.path and owner in page.indexes for owner in owners)
