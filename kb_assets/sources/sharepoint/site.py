"""One listing of a site: each of its libraries, and its pages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from kb_assets.model.errors import RefusedError, SourceError
from kb_assets.model.items import Item
from kb_assets.sources.base import End, Event, Gone, Kept, Previous
from kb_assets.sources.failures import as_failed
from kb_assets.sources.graph.client import Graph, GraphError, Shape, concerns_one_item, segment
from kb_assets.sources.sharepoint.access import Access
from kb_assets.sources.sharepoint.details import find_columns
from kb_assets.sources.sharepoint.library import Drive, Library, Position
from kb_assets.sources.sharepoint.pages import PAGES, list_pages
from kb_assets.sources.sharepoint.settings import SharePointSettings
from kb_assets.support.globs import PathFilter


class Site(Shape, frozen=True):
    id: str
    display_name: str = ""

    @property
    def path(self) -> str:
        return f"/sites/{segment(self.id)}"


class SiteListing:
    """One listing of a site. A library that cannot be read fails alone, and so do the pages."""

    def __init__(
        self, graph: Graph, rest: Graph, settings: SharePointSettings, site: Site, previous: Previous
    ) -> None:
        self._graph, self._settings, self._site, self._previous = graph, settings, site, previous
        self._access = Access(graph, rest, settings, site.display_name, previous.audience)
        self._chosen = PathFilter(settings.include, settings.exclude)
        self._cursor: dict[str, Any] = {}
        self._lacking_columns = set(settings.columns)
        self._errors: dict[str, GraphError] = {}
        self._warnings: list[str] = []
        self._has_read_a_part = False
        self._known: defaultdict[str, dict[str, Item]] = defaultdict(dict)
        """The stored items of each part, by the id of its library."""
        for id, item in previous.items.items():
            self._known[id.partition("/")[0]][id] = item

    def events(self, drives: list[Drive]) -> Iterator[Event]:
        drives, unknown = choose_libraries(drives, self._settings.libraries)
        wanted = {drive.id for drive in drives} | ({PAGES} if self._settings.pages else set())
        is_lost = False
        for part in self._known.keys() - wanted:
            if unknown and part != PAGES:  # It may be the library that can no longer be seen.
                is_lost = True
                yield from as_failed(self._known[part].values(), unknown, is_refusal=True)
            else:
                yield from map(Gone, self._known[part])
        for drive in drives:
            yield from self._part(drive.id, f"The library {drive.name}", self._library(drive))
        if self._settings.pages:
            yield from self._part(PAGES, "The site's pages", self._pages())
        if unknown:
            if not (is_lost and self._has_read_a_part):
                raise SourceError(unknown)
            self._warnings.append(unknown)
        if self._errors and not self._has_read_a_part:
            outage = next((error for error in self._errors.values() if not error.is_refusal), None)
            refusal = next(iter(self._errors.values()))
            raise outage or (refusal if isinstance(refusal, RefusedError) else RefusedError(str(refusal)))
        if not self._errors:
            self._warnings += [f"No library has a column `{name}`." for name in sorted(self._lacking_columns)]
        yield End(
            self._cursor,
            changes_only=self._previous.cursor is not None,
            warnings=(*self._access.conclude(), *self._warnings),
            figures={"permission calls": self._access.calls},
        )

    def _part(self, id: str, name: str, events: Iterator[Item | Kept | Gone]) -> Iterator[Item | Kept | Gone]:
        unlisted = dict(self._known[id])
        try:
            for event in events:
                listed = event.item.id if isinstance(event, Kept) else event.id
                if isinstance(event, Gone):
                    self._known[id].pop(listed, None)
                unlisted.pop(listed, None)
                yield event
        except GraphError as error:
            if not concerns_one_item(error):
                raise
            # The cursor now has no position for it, so the next listing reads all of it again.
            self._errors[id] = error
            cause = f"{name} could not be read: {error}"
            self._warnings.append(cause)
            affected = self._known[id] if error.is_refusal else unlisted
            yield from as_failed(affected.values(), cause, is_refusal=error.is_refusal)

    def _library(self, drive: Drive) -> Iterator[Item | Kept | Gone]:
        columns = find_columns(self._graph, drive.id, self._settings.columns)
        self._lacking_columns -= columns.keys()
        position = msgspec.convert((self._previous.cursor or {}).get(drive.id), Position | None)
        library = Library(
            self._graph,
            self._access,
            self._settings,
            self._chosen,
            self._previous,
            drive,
            list(columns.values()),
            position,
        )
        yield from library.listing()
        self._cursor[drive.id] = msgspec.to_builtins(library.position)
        self._has_read_a_part = True

    def _pages(self) -> Iterator[Item | Kept | Gone]:
        absent = set(self._known[PAGES])
        for event in list_pages(
            self._graph, self._site.path, self._access, self._settings, self._chosen, self._previous
        ):
            absent.discard(event.id if isinstance(event, Item) else event.item.id)
            self._has_read_a_part = True
            yield event
        yield from map(Gone, sorted(absent))


def choose_libraries(drives: list[Drive], names: Sequence[str] | None) -> tuple[list[Drive], str | None]:
    """Return the libraries with these names and, if a name matches none, a message that says so."""
    if names is None:
        return drives, None
    named = {name.casefold(): drive for drive in drives for name in (drive.folder, drive.name)}
    chosen = list(dict.fromkeys(named[name.casefold()] for name in names if name.casefold() in named))
    if unknown := [name for name in names if name.casefold() not in named]:
        return (
            chosen,
            f"The site has no library `{unknown[0]}`. It has: {', '.join(each.name for each in drives)}.",
        )
    return chosen, None
