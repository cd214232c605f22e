"""Where a repository's files are on the site that is built from them."""

import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterable
from urllib.parse import unquote, urlsplit

from kb_assets.model.hashing import digest
from kb_assets.model.media import NOTEBOOK, media_type_of
from kb_assets.sources.folder import cited
from kb_assets.sources.git.generators import INDEX_FILES, Antora, Generator, Page
from kb_assets.sources.git.site_settings import Read, folders_above, is_within
from kb_assets.support.includes import PAGE_TYPES

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^\1", re.DOTALL | re.MULTILINE)
_ADDRESS_KEY = re.compile(
    r"""(?mi)^["']?(slug|url|permalink|id|parse_number_prefixes|headless|_?build)["']?[ \t]*[:=][ \t]*"""
    r"(.*)(\n[ \t]+[^\s#])?"
)
"""A key, what follows it on its line, and any sign that the next line is indented."""
_VALUE = re.compile(r"""(?:"([^"\\]*)"|'([^']*)'|([^"'>|&*!].*?)?)(?:\s++#.*)?\s*+""")
_LONGEST_VALUE = 500


class Site:
    def __init__(
        self,
        url: str,
        path: str,
        generators: list[Generator],
        files: Container[str],
        selected: Iterable[str],
        read: Read,
    ) -> None:
        """`url` and `path` are the source's.

        `files` has the paths, in the repository, of all under `path`, and `selected` of those that are indexed.
        """
        self._url, has_ending, ending = url.partition("*")
        self._url = self._url.rstrip("/") + "/"
        self._url_path = unquote(urlsplit(self._url).path)
        self._ending = (ending or "/") if has_ending else None  # The settings take off a final slash.
        self._path, self._generators, self._files, self._read = path, generators, files, read
        self._addresses = {file: self._own_address(file) for file in selected}
        clashing = _sharing_an_address(self._addresses)
        self._addresses |= dict.fromkeys(clashing)  # We cannot tell which of them the site shows.
        self.rules = digest(repr((generators, clashing)))
        """Changes when the configuration, or another page, may give a page a new address."""

    def address(self, file: str) -> str | None:
        """Return where a file of the repository is published, or None if it is not, or we cannot tell."""
        return self._addresses[file] if file in self._addresses else self._own_address(file)

    def _own_address(self, file: str) -> str | None:
        holders = [each for each in self._generators if is_within(file, each.folder)]
        if not holders:
            return None
        generator = max(holders, key=lambda each: len(each.folder))
        path = _from(generator.folder, file)
        media_type = media_type_of(file)
        if media_type not in (*PAGE_TYPES, NOTEBOOK):
            route = generator.file_route(path)
            return None if route is None else self._located(generator, route)
        stated = {} if media_type == NOTEBOOK else _stated(self._read(file))
        if stated is None:
            return None
        route = generator.route(Page(path, stated, self._indexes_around(generator, path)))
        if route is None:
            return None
        ending = generator.ending if self._ending is None else self._ending
        if route and not route.endswith("/"):
            return self._located(generator, route + ending)
        return self._located(generator, f"{route}index{ending}" if "." in ending else route)

    def _indexes_around(self, generator: Generator, path: str) -> set[str]:
        folders = folders_above(posixpath.dirname(path))
        paths = (posixpath.join(folder, name) for folder in folders for name in INDEX_FILES)
        return {each for each in paths if posixpath.join(generator.folder, each) in self._files}

    def _located(self, generator: Generator, route: str) -> str | None:
        """Return a route's address. `site_url` is that of the folder of pages, or of a `path` inside that."""
        if isinstance(generator, Antora):
            return self._in_component(generator, route)
        if is_within(generator.folder, self._path):
            # With `path: .`, the site's root is a natural thing to give.
            if generator.folder != self._path and "/docs/" not in self._url_path:
                route = generator.usual_base + route
            return _under(self._url, route)
        prefix = generator.folder_route(_from(generator.folder, self._path))
        if prefix is None:
            return None
        if route.startswith(prefix):
            return _under(self._url, route.removeprefix(prefix))
        if self._url_path.endswith(f"/{prefix}"):  # A slug leads out of `path`.
            return _under(self._url.rsplit("/", prefix.count("/") + 1)[0], route)
        return None

    def _in_component(self, component: Antora, route: str) -> str | None:
        """The site's URL is its root, or ends with the component and a version, which a playbook may have renamed."""
        named = posixpath.basename(posixpath.dirname(self._url_path.rstrip("/")))
        if named and named == component.name:
            return _under(self._url, route)
        if any(isinstance(other, Antora) and other.name == named for other in self._generators if named):
            return None
        if not component.name or component.version is None:
            return None
        name = "" if component.name == "ROOT" else component.name
        return _under(self._url, posixpath.join(name, component.version, route))


def _under(url: str, route: str) -> str | None:
    """Return a route's address, unless a slug has made it one that a browser could take out of the site."""
    if "//" in f"/{route}" or {".", ".."} & set(route.split("/")):
        return None
    return cited(url, route)


def _sharing_an_address(addresses: dict[str, str | None]) -> list[str]:
    counts = Counter(addresses.values())
    return sorted(file for file, address in addresses.items() if address and counts[address] > 1)


def _from(folder: str, path: str) -> str:
    return path.removeprefix(posixpath.join(folder, ""))


def _stated(text: str) -> dict[str, str] | None:
    """Return what a page's front matter says of its address, or None if it says so in a way that we do not read."""
    if not (front := _FRONT_MATTER.match(text)):
        is_json = text.startswith("{") and re.search(r'(?m)^\s*"(?:slug|url)"\s*:', text)
        return None if is_json else {}
    own = front[2].partition("\n[")[0] if front[1] == "+++" else front[2]  # A menu's table has a `url` too.
    stated = {}
    for name, written, next_line in _ADDRESS_KEY.findall(own):
        key = name.lower()
        if key.endswith("build"):  # It holds a table, and only its presence counts.
            stated[key] = ""
            continue
        goes_on = next_line and front[1] == "---"
        if goes_on or len(written) > _LONGEST_VALUE or not (value := _VALUE.fullmatch(written)):
            return None
        is_unset = value[3] in ("null", "~") or (key, value[3]) == ("headless", "false")
        if not is_unset and (said := "".join(value.groups(""))):
            stated[key] = said
    return stated
