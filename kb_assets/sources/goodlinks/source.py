"""GoodLinks as a source. It is an archive: a page that has been read is not asked for again."""

import hashlib
import time
from collections.abc import Iterator
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from kb_assets.model.captures import BOOKMARK, BOOKMARKED_TYPES, Bookmark
from kb_assets.model.errors import ItemError, ItemRefusedError, Skip
from kb_assets.model.hashing import digest
from kb_assets.model.items import Capture, Item, Metadata
from kb_assets.model.since import earliest
from kb_assets.sources.base import End, Event, Fetched, Kept, Previous, Source
from kb_assets.sources.goodlinks.library import App, Link, by_address, moment, read_export
from kb_assets.sources.goodlinks.settings import GoodLinksOptions
from kb_assets.sources.links.web import Web, asking_twice, in_turns
from kb_assets.sources.rounds import Round, is_new
from kb_assets.sources.website.refusals import is_withdrawn, still_withdrawn, withdrawn
from kb_assets.sources.website.urls import bare, normalize
from kb_assets.support.api import one_item
from kb_assets.support.trials import Trials

_SHORTEST_WAIT, _LONGEST_WAIT = 3600, 30 * 86_400


class Memo(msgspec.Struct, frozen=True, omit_defaults=True):
    asked_for: str = ""
    """A digest of all that the last attempt depended on."""
    notes: str = ""
    """A digest of those in the stored capture."""
    first_page: str | None = None
    """A digest, if the stored capture has a page."""
    failed_at: tuple[int, int] | None = None
    """The first and the last time that a page which is still needed could not be had."""

    @property
    def is_due(self) -> bool:
        """It waits as long as the page has been failing, so the waits double."""
        if self.failed_at is None:
            return False
        first, last = self.failed_at
        return time.time() - last >= min(max(last - first, _SHORTEST_WAIT), _LONGEST_WAIT)


class GoodLinks(Source):
    checks_itself = True

    def __init__(self, settings: GoodLinksOptions) -> None:
        self._settings = settings
        self._app = App(settings.url, settings.token.get_secret_value()) if settings.token else None
        self._web = Web(settings)
        self._warnings: list[str] = []

    def close(self) -> None:
        self._web.close()
        if self._app:
            self._app.close()

    def check(self) -> None:
        if self._app:
            self._app.check()
        else:
            self._links()

    def try_calls(self, trials: Trials, previous: Previous) -> None:
        app = self._app
        if not trials.passes("reach the app" if app else "read the export", self.check) or app is None:
            return
        links = trials.attempt("list the links and highlights", app.links)
        if links and (id := links[0].id):
            trials.attempt("read an article", lambda: app.article(id))

    def listing(self, previous: Previous) -> Iterator[Event]:
        oldest = earliest(self._settings.since)
        links = {
            id: link for id, link in self._links().items() if not oldest or moment(link.added_at) >= oldest
        }
        self._warnings, lacking = [], 0
        round = Round(previous, self._settings)
        for event in asking_twice(
            lambda id, is_second: self._take(id, links[id], round, is_second),
            [sorted(in_turns(links, str), key=lambda id: is_new(id, previous))],
            previous,
            self._settings.concurrency,
        ):
            item = event if isinstance(event, Item) else event.item
            lacking += (
                not (item.failed or item.skipped) and msgspec.convert(item.memo, Memo).first_page is None
            )
            yield event
        end = End(warnings=tuple(sorted(self._warnings)), figures={"without a page": lacking})
        yield round.ended(end, names_all=True)

    def fetch(self, item: Item) -> Capture:
        """Seldom needed, since the listing hands over what it composes."""
        link = self._links().get(item.id)
        event = link and self._take(
            item.id, link, Round(Previous({item.id: item}, full=True), self._settings)
        )
        if not isinstance(event, Fetched):
            raise ItemError("could not be read again")
        return event.capture

    def _links(self) -> dict[str, Link]:
        export = self._settings.export
        return by_address(self._app.links() if self._app else read_export(export) if export else ())

    def _take(self, id: str, link: Link, round: Round, is_second: bool = False) -> Item | Fetched | Kept:
        previous = round.previous
        settings, item, stored = self._settings, _item(id, link), previous.items.get(id)
        memo = Memo()
        if stored and not stored.skipped:
            item, memo = replace(item, revision=stored.revision), msgspec.convert(stored.memo, Memo)
        bookmark = Bookmark(link.url, (link.summary or "").strip(), link.highlights)
        notes = digest(bookmark)
        reach = (
            settings.fetch_pages,
            settings.allow_hosts,
            settings.trust_proxy,
            settings.respect_robots,
            settings.skip_style_sheets,
        )
        # Other settings may reach a page that is lacking, and change nothing about one that is held.
        asked_for = digest(notes, link.word_count, settings.fetch_pages)
        is_same = memo.asked_for == (digest(asked_for, reach) if memo.failed_at else asked_for)
        if is_same and not memo.is_due and not previous.full and not is_withdrawn(id, previous):
            return replace(item, memo=memo)
        if not (is_second or round.may_read(id)):
            return round.standing_in(id, item.url)

        try:
            page, page_url = self._page(id, link, memo, is_second)
        except (Skip, ItemError) as cause:
            if memo.first_page and isinstance(cause, ItemRefusedError):
                return withdrawn(id, item.url, str(cause))
            if is_withdrawn(id, previous):
                return still_withdrawn(Item(id, item.url, failed=str(cause)), previous)
            now = int(time.time())
            failing = Memo(digest(asked_for, reach), notes, None, ((memo.failed_at or [now])[0], now))
            if memo.first_page is None:
                self._warnings.append(f"{bare(id)} is indexed without its page: {cause}")
                return _fetched(item, bookmark, failing)
            if memo.notes == notes:
                return Kept(replace(item, memo=Memo(asked_for, notes, memo.first_page)))
            self._warnings.append(f"{bare(id)} keeps its last text, and with it its earlier note: {cause}")
            return Kept(replace(item, memo=replace(failing, notes=memo.notes, first_page=memo.first_page)))
        content = _digest_of(page) if page else None
        first_page = content and (memo.first_page or content)
        bookmark = replace(bookmark, page=page, page_url=page_url, replaces_a_page=first_page != content)
        return _fetched(item, bookmark, Memo(asked_for, notes, first_page))

    def _page(self, id: str, link: Link, memo: Memo, is_second: bool) -> tuple[Capture | None, str | None]:
        """The app's copy, else the site's, and its address."""
        url = normalize(id)
        if self._app and link.id:
            with one_item():
                if article := self._app.article(link.id):
                    return article, url
        if url is None or not self._settings.fetch_pages:
            return None, None
        # With a page in hand, an empty answer, a fragment or an error page must not take its place.
        held = {url: Item(url, url, revision=memo.first_page)} if memo.first_page else {}
        follow = self._web.follow_again if is_second else self._web.follow
        visit = follow(url, Previous(held, readable=BOOKMARKED_TYPES.__contains__), url if held else None)
        return visit.capture, visit.url


def _digest_of(page: Capture) -> str:
    """Its styles are left out, since a page with new style sheets is still the same page."""
    return digest({"data": page.data, "media_type": page.media_type, "charset": page.charset})


def _item(id: str, link: Link) -> Item:
    """What is no web address is cited by the app's own URL scheme."""
    return Item(
        id,
        normalize(id) or f"goodlinks://x-callback-url/open?url={quote(link.url, safe='')}",
        metadata=Metadata(
            title=(link.title or "").strip() or None,
            author=link.author or None,
            tags=tuple(dict.fromkeys(link.tags or ())),
        ),
        file_time=moment(link.published_at or link.added_at),
    )


def _fetched(item: Item, bookmark: Bookmark, memo: Memo) -> Fetched:
    data = msgspec.json.encode(bookmark)
    return Fetched(
        replace(item, revision=hashlib.sha256(data).hexdigest(), memo=memo), Capture(data, BOOKMARK)
    )
