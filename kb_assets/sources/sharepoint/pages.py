"""A site's pages. They have no change feed, so each listing names them all."""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from kb_assets.model.errors import SourceError
from kb_assets.model.items import Capture, Item, Metadata
from kb_assets.model.media import HTML_FRAGMENT
from kb_assets.model.readers import NOBODY
from kb_assets.sources.base import Kept, Previous
from kb_assets.sources.graph.client import Graph, GraphError, Identities, Resource, Shape, segment
from kb_assets.sources.sharepoint.access import Access
from kb_assets.sources.sharepoint.library import EXCLUDED, is_chosen
from kb_assets.sources.sharepoint.publishing import Publication, as_published, refuse_draft
from kb_assets.sources.sharepoint.settings import SharePointSettings
from kb_assets.support.globs import PathFilter

PAGES = "SitePages"
"""The library that holds them, whatever the site's language."""


class _WebPart(Shape, frozen=True):
    inner_html: str | None = None


class _Column(Shape, frozen=True):
    webparts: tuple[_WebPart, ...] = ()


class _Section(Shape, frozen=True):
    columns: tuple[_Column, ...] = ()


class _Canvas(Shape, frozen=True):
    horizontal_sections: tuple[_Section, ...] = ()
    vertical_section: _Column | None = None


class _SitePage(Shape, frozen=True):
    id: str
    web_url: str
    title: str | None = None
    e_tag: str | None = None
    last_modified_date_time: datetime | None = None
    created_by: Identities = Identities()
    publishing_state: Publication = Publication("draft", "0.1")
    canvas_layout: _Canvas | None = None


class _List(Shape, frozen=True):
    id: str
    name: str = ""


def list_pages(
    graph: Graph,
    site: str,
    access: Access,
    settings: SharePointSettings,
    chosen: PathFilter,
    previous: Previous,
) -> Iterator[Item | Kept]:
    pages = graph.collection(f"{site}/pages/microsoft.graph.sitePage", of=_SitePage)
    drive = _drive(graph, site) if pages and settings.has_permissions else ""
    for page in pages:
        path = unquote(page.web_url.partition(f"{PAGES}/")[2])  # The address may be relative to the site.
        author = page.created_by.user
        item = Item(
            f"{PAGES}/{page.id}",
            f"{settings.site}/{PAGES}/{quote(path)}",
            page.e_tag,
            HTML_FRAGMENT,
            Metadata(page.title, author.display_name if author else None, page.last_modified_date_time),
            memo=msgspec.to_builtins(page.publishing_state),
        )
        if not path or path.lower().startswith("templates/"):
            yield replace(item, skipped="page template" if path else f"not in {PAGES}")
            continue
        if not is_chosen(chosen, {PAGES, "Site Pages"}, path):
            yield replace(item, skipped=EXCLUDED)
            continue
        try:
            grants = access.grants(f"/drives/{segment(drive)}/root:/{quote(path)}:")
        except GraphError as error:
            access.rule_out_outage(error)
            yield replace(item, readers=NOBODY, failed=f"its permissions could not be read: {error}")
            continue
        old = previous.items.get(item.id)
        then = msgspec.convert(old.memo, Publication | None) if old else None
        yield as_published(access.with_readers(item, grants), page.publishing_state, old, then)


def fetch_page(graph: Graph, site: str, id: str) -> Capture:
    path = f"{site}/pages/{segment(id)}/microsoft.graph.sitePage"
    page = graph.get(path, {"$expand": "canvasLayout"}, shape=_SitePage)
    refuse_draft(page.publishing_state)
    canvas = page.canvas_layout or _Canvas()
    columns = [
        *(column for each in canvas.horizontal_sections for column in each.columns),
        canvas.vertical_section,
    ]
    texts = (part.inner_html for column in columns if column for part in column.webparts)
    return Capture("\n".join(f"<div>{text}</div>" for text in texts if text).encode(), HTML_FRAGMENT)


def _drive(graph: Graph, site: str) -> str:
    """A page has no permissions in Graph but those of its file, in a list that only selecting `system` shows."""
    for each in graph.collection(f"{site}/lists", {"$select": "id,name,system"}, of=_List):
        if each.name == PAGES:
            return graph.get(f"{site}/lists/{segment(each.id)}/drive", shape=Resource).id
    raise SourceError(
        f"The site shows no {PAGES} library, which says who may read its pages. Set `pages: false`."
    )
