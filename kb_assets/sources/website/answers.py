"""What each address has answered in one crawl, from which the meaning of its redirects follows."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

from kb_assets.sources.website.pages import Visit, Visitor
from kb_assets.sources.website.redirects import Diversion, Route, trace
from kb_assets.sources.website.start import Start
from kb_assets.sources.website.traps import Traps
from kb_assets.sources.website.urls import path_on
from kb_assets.support.http import MAX_REDIRECTS

# So many indexed pages, sent to one address for the time being, have not all moved there.
_CROWD = 3
_DEAD_ENDS = {Diversion.SIGN_IN: "sign-in page", Diversion.ERROR: "error page"}


class Answers:
    def __init__(self, start: Start, visitor: Visitor, traps: Traps) -> None:
        self._start = start
        self._visitor = visitor
        self._traps = traps
        self._visits = {visit.url: visit for visit in start.visits}
        self._redirects_to: defaultdict[str | None, list[Visit]] = defaultdict(list)
        self._hops: dict[str | None, int] = {}
        """How many redirects in a row led to an address."""

    def ask(self, url: str) -> Visit:
        """Request an address only to see how it answers."""
        return replace(self._visitor.visit(url), capture=None)

    def note(self, visit: Visit) -> None:
        is_first = visit.url not in self._visits
        self._visits[visit.url] = replace(visit, capture=None)
        if visit.page.redirect and not visit.failed and is_first:
            target = self._on_site(visit.page.redirect)
            self._redirects_to[target].append(visit)
            self._hops.setdefault(target, self._hops.get(visit.url, 0) + 1)

    def forget_refusals(self) -> None:
        """So that a redirect to a page that was refused once asks that page again."""
        self._visits = {url: visit for url, visit in self._visits.items() if not visit.is_refused}

    def is_too_far(self, url: str) -> bool:
        return self._hops.get(url, 0) >= MAX_REDIRECTS

    def dead_end(self, visit: Visit) -> str | None:
        """Why this page is not to be indexed, if visitors are sent to it in place of what they asked for."""
        if self._visitor.revision(visit.url):
            return None
        for source in self._sources_of(visit.url):
            diversion = trace(source, self._known).diversion(self._visitor.stored(source.url))
            if diversion == Diversion.SIGN_IN or (
                diversion == Diversion.ERROR and self._visitor.had_page(source)
            ):
                return _DEAD_ENDS[diversion]
        return None

    def problem_with(self, redirect: Visit) -> Diversion | None:
        """None if the page has moved, or was removed in favour of another."""
        route = trace(redirect, self._asked if self._visitor.had_page(redirect) else self._known)
        if diversion := route.diversion(self._visitor.stored(redirect.url)):
            return diversion
        landing = route.landing
        if landing is None:
            return None
        if landing.failed:
            is_kept = self._visitor.revision(landing.url) and not landing.is_gone
            return None if is_kept else Diversion.FAILED
        if not self._visitor.had_page(redirect):
            return None
        is_home = any(landing.url == visit.url for visit in self._start.visits)
        if (self._traps.is_not_found_page(landing) and not is_home) or self._is_crowded(route):
            return Diversion.ERROR
        return None

    def ends_in_scope(self, redirect: Visit) -> bool:
        return self._start.scope.path(trace(redirect, self._known).targets[-1]) is not None

    def _is_crowded(self, route: Route) -> bool:
        others = self._redirects_to[self._on_site(route.targets[-1])]
        diverted = (visit for visit in others if visit.is_temporary and self._visitor.had_page(visit))
        return route.first.is_temporary and len(list(islice(diverted, _CROWD))) == _CROWD

    def _sources_of(self, url: str) -> list[Visit]:
        """The redirects that lead to an address, at once or by way of others."""
        found: dict[str, Visit] = {}
        waiting = [url]
        while waiting:
            for source in self._redirects_to.get(waiting.pop(), ()):
                if source.url not in found:
                    found[source.url] = source
                    waiting.append(source.url)
        return list(found.values())

    def _known(self, target: str) -> Visit | None:
        return self._visits.get(self._on_site(target) or target)

    def _asked(self, target: str) -> Visit | None:
        """A sign-in page or an error page is usually outside the scope, so any page of the site may be asked."""
        url = self._on_site(target)
        if url and url not in self._visits and self._start.robots.allows(url):
            self._visits[url] = self.ask(url)
        return self._known(target)

    def _on_site(self, url: str) -> str | None:
        origin = self._start.scope.origin
        return origin + path if (path := path_on(f"{origin}/", url)) else None
