"""The style sheets of a site, each downloaded once in a run."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from urllib.parse import unquote

from kb_assets.sources.website.robots import get_on_site
from kb_assets.sources.website.urls import bare, path_on, resolve, split
from kb_assets.support.globs import PathFilter
from kb_assets.support.http import Client, HttpError, UnusableAnswerError
from kb_assets.support.style_sheets import (
    MAX_BYTES,
    NO_SHEET,
    Sheet,
    links_in,
    load_sheets,
    read_sheet,
    rules_for,
)

Versions = dict[str, str | None]
"""The digest of each sheet that a page was read with, by path. It is empty for one that is gone, and
None for one that could not be read."""

_MOST_KEPT = 256


class StyleSheets:
    """Safe to share among threads. It asks only the page's own host."""

    def __init__(self, client: Client, skipped: Sequence[str] = ()) -> None:
        self.allows: Callable[[str], bool] = lambda url: True
        """What the site's robots.txt says of an address, once that has been read."""
        self._client = client
        self._skipped = PathFilter((), skipped)
        self._turns: dict[str, threading.Lock] = {}
        self._outages: dict[str, str] = {}
        """The errors that are likely to pass, as opposed to a refusal or a move, by the sheet's address."""
        self._downloaded = lru_cache(_MOST_KEPT)(self._download)

    def rules_for(self, url: str, page: bytes) -> tuple[str, Versions]:
        """Return the linked rules that can change what the page says, and which sheets they came from."""
        origin, versions = split(url)[0], Versions()

        def load(referrer: str, address: str) -> tuple[str, Sheet] | None:
            if (path := path_on(url, resolve(referrer, address))) is None:
                return None
            found = self._get(origin + path)
            versions[path] = found[1].digest if found else None
            return found

        base, links = links_in(page)
        sheets = load_sheets(links, (base and resolve(url, base)) or url, load)
        return rules_for(page, sheets), versions

    def have_changed(self, url: str, versions: Versions) -> bool:
        """Whether one of a page's sheets is now another, or skipped. One that is lost is taken to be the same."""
        if any(version and self._is_skipped(path) for path, version in versions.items()):
            return True
        origin = split(url)[0]
        now: Versions = {path: found[1].digest for path in versions if (found := self._get(origin + path))}
        lost = lost_sheets(versions, now)
        return any(version != versions[path] and path not in lost for path, version in now.items())

    def outage(self, url: str, versions: Versions) -> str | None:
        """Say why a page cannot be read now, if one of its sheets is down."""
        for path, version in versions.items():
            if version is None and (cause := self._outages.get(split(url)[0] + path)):
                return (
                    f"needs the style sheet {bare(path)}, which {cause}; "
                    "to read pages without it, add it to `skip_style_sheets`"
                )
        return None

    def _is_skipped(self, path: str) -> bool:
        return self._skipped.excludes(unquote(bare(path)).lstrip("/"))

    def _get(self, url: str) -> tuple[str, Sheet] | None:
        with self._turns.setdefault(url, threading.Lock()):
            return self._downloaded(url)

    def _download(self, url: str) -> tuple[str, Sheet] | None:
        """Return its address after redirects, and the sheet, which is empty if it is gone. None if it is not read."""
        if self._is_skipped(split(url)[1]) or not self.allows(url):
            return None
        try:
            response = get_on_site(self._client, url, MAX_BYTES)
        except UnusableAnswerError:
            return None
        except HttpError as error:
            self._outages[url] = str(error)
            return None
        if response.is_transient:
            self._outages[url] = response.summary
        if response.status in (404, 410):
            return url, NO_SHEET
        if response.status != 200 or response.media_type != "text/css":
            return None
        return resolve(url, response.url) or url, read_sheet(response.body)


def lost_sheets(before: Versions, now: Versions) -> list[str]:
    """Return the paths of the sheets that a page was read with, and that are now gone or cannot be read."""
    return [path for path, version in now.items() if not version and before.get(path)]
