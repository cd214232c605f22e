"""Follows links to any site: guarded, within robots.txt, and one request at a time for each site."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from protego import Protego

from kb_assets.model.errors import ItemError, ItemRefusedError, ItemThrottledError, Skip
from kb_assets.model.items import Item
from kb_assets.model.readers import NOBODY
from kb_assets.sources.base import Previous
from kb_assets.sources.links.settings import WebSettings
from kb_assets.sources.website.pages import Page, Visit, Visitor
from kb_assets.sources.website.redirects import Diversion, Route, trace
from kb_assets.sources.website.refusals import is_withdrawn
from kb_assets.sources.website.robots import MAX_DELAY, parse_robots
from kb_assets.sources.website.style_sheets import StyleSheets
from kb_assets.sources.website.urls import path_on, split
from kb_assets.support.api import THROTTLED_SECONDS
from kb_assets.support.http import MAX_REDIRECTS, USER_AGENT, Client, Deadline, Guard, HttpError, RetryPolicy
from kb_assets.support.threads import map_ahead

T = TypeVar("T")

BROKEN = "broken link"
_LIMITED = "was not requested, because its site is limiting our requests"
_MAX_ROBOTS_BYTES = 10_000_000
_HOME = re.compile(r"/(?:[a-z]{2}(?:-[a-z]{2})?/?)?(?:(?:index|default|home)(?:\.\w+)?)?", re.I)


@dataclass
class _Site:
    client: Client
    style_sheets: StyleSheets
    turn: threading.Lock = field(default_factory=threading.Lock)
    rules: Protego | None = None
    problem: str | None = None
    """Why nothing more is asked of it in this run."""
    is_open: bool | None = None
    """False if it is known to refuse us everything, and None until that has been tried."""
    has_answered: bool = False
    """Whether it has answered for a link in this run, other than by asking for a pause."""
    pause: float = 0
    """The seconds for which it has asked to be left alone."""


class _RefusedError(ItemRefusedError):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit.failed)
        self.visit = visit


class NotAskedError(ItemThrottledError):
    """Its site had already asked for a pause, at another link."""


class Web:
    """Safe to share among threads."""

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._client = Client(
            retry_policy=RetryPolicy(timeout=settings.timeout, retries=settings.retries),
            guard=Guard(settings.allow_hosts, settings.trust_proxy),
        )
        self._sites: dict[str, _Site] = {}

    def close(self) -> None:
        for site in list(self._sites.values()):
            site.client.pacer.close()
        self._client.close()

    def follow(self, url: str, previous: Previous, was_at: str | None = None) -> Visit:
        """The page that a link leads to. Raises `Skip` if it is gone or forbidden, else `ItemError`.

        `was_at` is where it last led. If `previous` has the item at that address, it is asked for conditionally.
        `ItemRefusedError` means that it was refused once, which `follow_again` can confirm.
        `ItemThrottledError` means that its site, having answered for other links, will answer no more for now.
        """
        visitor = Visitor(self._client, previous, self._settings.respect_robots, StyleSheets(self._client))
        ask = partial(self._visit, previous=previous, deadline=self._client.deadline())
        visit = first = ask(url)
        if first and first.page.redirect and not first.failed:
            route = trace(first, ask)
            visit = route.landing
            self._check_route(route, visitor.stored(was_at or url), was_at)
        if visit is None:
            raise Skip("disallowed by robots.txt")
        site = self._sites[split(visit.url)[0]]
        if not visit.pause:
            site.has_answered = True
        elif site.has_answered:
            error = NotAskedError if visit.failed == _LIMITED else ItemThrottledError
            raise error(str(visit.failed), visit.pause)
        if visit.is_gone:
            raise Skip(BROKEN)
        if visit.failed:
            raise _RefusedError(visit) if visit.is_refused else ItemError(visit.failed)
        if reason := visitor.skip_reason(visit.page):
            raise Skip(reason)
        site.is_open = True
        if visit.awaits_styles:
            raise ItemError(visit.awaits_styles)
        return visit

    def follow_again(self, url: str, previous: Previous, was_at: str | None = None) -> Visit:
        """Follow a link that was refused once. `ItemRefusedError` now means that it is to be withdrawn.

        Sites also answer 403 to every request of a crawler or a network that they block, which says
        nothing of who may read a page. So that does not count if the site refuses its home page too.
        Any other failure leaves the refusal standing.
        """
        try:
            return self.follow(url, previous, was_at)
        except _RefusedError as refusal:
            if refusal.visit.status in (403, 451) and not self._is_open(split(refusal.visit.url)[0]):
                raise ItemError(f"{refusal}, and its site shows no other page either") from None
            raise
        except ItemRefusedError:
            raise
        except ItemError as cause:
            raise ItemRefusedError(f"was refused, and then {cause}") from None

    def _check_route(self, route: Route, before: Page, was_at: str | None) -> None:
        """Raise `ItemError` unless the redirects lead to the page, or to the site's word that it is gone."""
        url, target = route.first.url, route.targets[-1]
        diversion = route.diversion(before)
        if diversion == Diversion.SIGN_IN:
            raise ItemRefusedError(diversion.value)
        if diversion == Diversion.LOOP:
            raise ItemError(f"redirects more than {MAX_REDIRECTS} times")
        if diversion == Diversion.ERROR and was_at not in (None, target):
            raise ItemError(diversion.value)
        if route.landing is None or route.landing.failed:
            return
        # Sites do this for what they have removed, but a short link may rightly lead to another's home page.
        if _is_home(target) and not _is_home(was_at or url) and (was_at or path_on(url, target)):
            raise ItemError("redirects to a home page")

    def _is_open(self, origin: str) -> bool:
        """Whether the site has given a page in this run, or does not refuse its home page."""
        site = self._sites[origin]
        if site.is_open is None:
            home = self._visit(f"{origin}/", Previous(), self._client.deadline())
            site.is_open = not (home and home.is_refused)
        return site.is_open

    def _visit(self, url: str, previous: Previous, deadline: Deadline) -> Visit | None:
        """None if robots.txt forbids the address."""
        origin = split(url)[0]
        site = self._sites.get(origin) or self._sites.setdefault(origin, self._new_site())
        with site.turn:
            if site.rules is None and site.problem is None:
                self._meet(site, origin)
            if site.problem:
                return Visit(url, Page(), failed=site.problem, pause=site.pause)
            if site.rules and not site.rules.can_fetch(url, USER_AGENT):
                return None
            visitor = Visitor(site.client, previous, self._settings.respect_robots, site.style_sheets)
            visit = visitor.visit(url, deadline)
            if visit.pause or visit.status == 429:
                site.problem = _LIMITED
                site.pause = visit.pause or THROTTLED_SECONDS
                return replace(visit, pause=site.pause)
        return visit

    def _new_site(self) -> _Site:
        client = self._client.paced_apart()
        return _Site(client, StyleSheets(client, self._settings.skip_style_sheets))

    def _meet(self, site: _Site, origin: str) -> None:
        """As RFC 9309 says, a robots.txt that is missing allows everything, and one that fails nothing."""
        text = ""
        if self._settings.respect_robots:
            try:
                response = site.client.request("GET", f"{origin}/robots.txt", limit=_MAX_ROBOTS_BYTES)
            except HttpError as error:
                site.problem = str(error)
                return
            if response.is_transient:
                site.problem = f"was not requested, because its site's robots.txt {response.summary}"
            text = response.body.decode("utf-8-sig", "replace") if response.status == 200 else ""
        site.rules = parse_robots(text)
        site.style_sheets.allows = partial(site.rules.can_fetch, user_agent=USER_AGENT)
        delay = site.rules.crawl_delay(USER_AGENT) or 0.0
        if delay > MAX_DELAY:
            site.problem = f"was not requested, because its site asks for {delay:,.0f} s between requests"
        site.client.pacer.interval = max(self._settings.delay, delay)


def _is_home(url: str) -> bool:
    return bool(_HOME.fullmatch(split(url)[1]))


def _host(url: str) -> str:
    return url.partition("://")[2].partition("/")[0]


def from_last_failure(urls: list[str], previous: Previous) -> list[str]:
    """Begin each site's links after the last that it failed to give, and come round to that one last.

    If a site asks for a pause at its first link, the others fail unasked. In a fixed order they always would.
    """
    last_failed = {}
    for number, url in enumerate(urls):
        stored = previous.items.get(url)
        if stored and stored.failed and stored.failed != _LIMITED:
            last_failed[_host(url)] = number
    later = {url for number, url in enumerate(urls) if number <= last_failed.get(_host(url), -1)}
    return sorted(urls, key=later.__contains__)


def in_turns(links: Iterable[T], url_of: Callable[[T], str]) -> list[T]:
    """Each site's first link, then each one's second, so that the threads do not all queue for one site."""
    seen: Counter[str] = Counter()

    def turn(link: T) -> int:
        site = _host(url_of(link))
        seen[site] += 1
        return seen[site]

    return sorted(links, key=turn)


def asking_twice(
    take: Callable[[str, bool], T], batches: Iterable[list[str]], previous: Previous, threads: int
) -> Iterator[T]:
    """Yield `take(id, False)` for each link, one batch after another.

    One that this would withdraw waits for `take(id, True)` at the end of its batch.
    """
    for ids in batches:
        refused = []
        for event in map_ahead(lambda id: take(id, False), ids, threads):
            if isinstance(event, Item) and event.readers == NOBODY and not is_withdrawn(event.id, previous):
                refused.append(event.id)
            else:
                yield event
        yield from map_ahead(lambda id: take(id, True), refused, threads)
