"""A website as a source."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache

from kb_assets.model.errors import ItemError, Skip, SourceError
from kb_assets.model.items import Capture, Item, Outline
from kb_assets.sources.base import End, Event, Previous, Source
from kb_assets.sources.rounds import Round
from kb_assets.sources.website.browser import Browser
from kb_assets.sources.website.crawl import Crawl
from kb_assets.sources.website.pages import Visitor
from kb_assets.sources.website.robots import Robots
from kb_assets.sources.website.settings import WebsiteOptions
from kb_assets.sources.website.sitemaps import Sitemaps
from kb_assets.sources.website.start import Start, find_start
from kb_assets.sources.website.style_sheets import StyleSheets
from kb_assets.sources.website.urls import resolve, split
from kb_assets.support.http import Client, RetryPolicy


class Website(Source):
    checks_itself = True
    keeps_failed_memos = True

    def __init__(self, settings: WebsiteOptions) -> None:
        self._settings = settings

    def check(self) -> None:
        with self._visitor(Previous()) as visitor:
            if not (start := find_start(self._settings, visitor)).visits:
                self._sitemaps(visitor, start)

    def outline(self) -> Outline:
        """From the start page and the sitemaps alone."""
        with self._visitor(Previous()) as visitor:
            start = find_start(self._settings, visitor)
            try:
                return start.outline(self._sitemaps(visitor, start).paths)
            except SourceError:
                return start.outline(())

    def listing(self, previous: Previous) -> Iterator[Event]:
        round = Round(previous, self._settings)
        # The pacer closes first, so that an abandoned listing does not wait for requests yet to start.
        with (
            self._visitor(round.previous) as visitor,
            ThreadPoolExecutor(self._settings.concurrency) as pool,
            closing(visitor.client.pacer),
        ):
            start = find_start(self._settings, visitor)
            sitemaps = self._sitemaps(visitor, start)
            rule = self._settings.path_rule(start.outline(sitemaps.paths))
            yield from Crawl(self._settings, visitor, start, rule, round).run(pool, sitemaps.paths)
        yield round.ended(End(cursor={"sitemaps": sorted(sitemaps.read)}))

    def fetch(self, item: Item) -> Capture:
        """Seldom needed, since the listing hands over what it downloads."""
        with self._visitor(Previous()) as visitor:
            robots = cache(lambda: Robots(visitor.client, split(item.url)[0], self._settings.respect_robots))
            visitor.style_sheets.allows = lambda url: robots().allows(url)
            visit = visitor.visit(item.url)
        if cause := visit.failed or visit.awaits_styles:
            raise ItemError(cause)
        if visit.capture is None:
            raise Skip(visitor.skip_reason(visit.page))
        return visit.capture

    def _client(self) -> Client:
        settings = self._settings
        headers = {name: value.get_secret_value().strip() for name, value in settings.headers.items()}
        return Client(settings.url, headers, RetryPolicy(timeout=settings.timeout, retries=settings.retries))

    @contextmanager
    def _visitor(self, previous: Previous) -> Iterator[Visitor]:
        settings = self._settings
        with self._client() as client, ExitStack() as stack:
            browser = stack.enter_context(closing(Browser(settings, client))) if settings.render else None
            renders_all = settings.render == "always"
            sheets = StyleSheets(client, settings.skip_style_sheets)
            yield Visitor(client, previous, settings.respect_robots, sheets, browser, renders_all)

    def _sitemaps(self, visitor: Visitor, start: Start) -> Sitemaps:
        url, named = self._settings.url, self._settings.sitemaps
        sitemaps = Sitemaps(visitor.client, start.scope, (visitor.previous.cursor or {}).get("sitemaps", ()))
        if not start.visits:
            sitemaps.require([url])
        if named is not None:
            sitemaps.require([resolve(url, link) for link in named])
        elif start.visits:
            sitemaps.discover(start.robots.sitemaps)
        return sitemaps
