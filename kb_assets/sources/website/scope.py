"""Which addresses of a site are wanted."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from kb_assets.model.media import UNKNOWN, media_type_of
from kb_assets.sources.website.urls import bare, path_on, split
from kb_assets.support.globs import PathFilter

_OTHER_FILES = re.compile(r"\.(php|aspx?|jsp|cfm|cgi|shtml|xml|gz|pdf)$", re.I)
# Sphinx publishes each page again as markup, and each module as highlighted code.
_BY_PRODUCTS = {"_sources": "Sphinx's copy of a page's source", "_modules": "Sphinx's listing of source code"}


def folder_of(url: str) -> str:
    """/docs/ for /docs, /docs/ and /docs/index.html. A dot alone does not make a file: /3.12 is a folder."""
    path = bare(split(url)[1])
    parent, _, name = path.rpartition("/")
    is_file = media_type_of(name) != UNKNOWN or _OTHER_FILES.search(name)
    return f"{parent}/" if is_file or not name else f"{path}/"


def is_within(folder: str, path: str) -> bool:
    # Some servers decode %2F before they resolve `..`.
    return f"{bare(path)}/".startswith(folder) and ".." not in re.split(r"[/\\]", unquote(bare(path)))


class Scope:
    def __init__(
        self,
        origin: str,
        folder: str,
        include: Sequence[str],
        exclude: Sequence[str],
        asked: str | None = None,
        start: str | None = None,
    ) -> None:
        """`asked` is the folder that kb.yaml names. It differs from `folder` if it redirects there.

        `start` is the folder of the page that it leads to, which may lie deeper, as `/v2/` does for `/`.
        """
        self._asked = asked or folder
        self._start = start or folder
        self.origin = origin
        self.folder = folder
        self._filter = PathFilter(_without_origins(include), _without_origins(exclude))
        self._by_products = {name: why for name, why in _BY_PRODUCTS.items() if name not in " ".join(include)}

    def path(self, url: str | None) -> str | None:
        """The path of an address, if it is within the folder."""
        path = self.relocated(path_on(self.origin + "/", url) or "")
        return path if path and is_within(self.folder, path) else None

    def relocated(self, path: str) -> str:
        """Where a path is now, since links and sitemaps go on naming the folder that a site has left."""
        if path.startswith(self._asked) and not is_within(self.folder, path):
            return self.folder + path.removeprefix(self._asked)
        return path

    def selects(self, path: str) -> bool:
        """Whether it is within the folder and passes the patterns, read from the folder or from the root."""
        if not is_within(self.folder, path):
            return False
        page, _, query = path.partition("?")
        names = [unquote(page[len(self.folder) :]), unquote(page[1:])]
        if self._asked != self.folder:  # A move must not bring in what the patterns kept out.
            names.append(unquote(self._asked[1:]) + names[0])
        spellings = names + [f"{name.rstrip('/')}/" for name in names if name]
        if query:
            spellings += [f"{name}?{unquote(query).replace('/', '%2F')}" for name in names]
        if any(map(self._filter.excludes, spellings)) or self._was_excluded(path):
            return False
        if page.endswith("/"):
            spellings += [f"{name}index.html" for name in names]
        return any(map(self._filter.selects, spellings))

    def _was_excluded(self, path: str) -> bool:
        """Whether the patterns left it out before the site moved into the start page's folder."""
        if self._start == self.folder or not path.startswith(self._start):
            return False
        before = self.folder + path.removeprefix(self._start)
        return any(
            self._filter.excludes(unquote(bare(name)))
            for name in (before[1:], before[len(self.folder) :])
            if name
        )

    def by_product(self, path: str) -> str | None:
        """Why this path is left out unless `include` names its folder."""
        folders = bare(path)[len(self.folder) :].split("/")[:-1]
        return next((self._by_products[name] for name in folders if name in self._by_products), None)


def _without_origins(patterns: Sequence[str]) -> list[str]:
    """A pattern may be an address pasted from a browser."""
    return [unquote(re.sub(r"^https?://[^/]+", "", pattern)) for pattern in patterns]
