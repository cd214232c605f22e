"""The listing: the start page, what the sitemaps name, and all in scope that those link to.

A sitemap's `lastmod` is not used, since it is often just the time of the build. The start page is read for
its links even if the patterns leave it out.

One page's error fails that page alone. The whole listing fails if the start page does, which is checked again
after a run of failures, or if a site that had several pages now answers every address with the same one.

An indexed page that is refused is withdrawn, unless it answers a second request or the site shuts us out altogether.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import filterfalse

import msgspec
from msgspec.structs import replace

from kb_assets.model.errors import ItemThrottledError, RefusedError, SourceError
from kb_assets.model.items import Item, PathRule
from kb_assets.model.media import UNSUPPORTED, media_type_of
from kb_assets.sources.base import Fetched, Gone, Kept
from kb_assets.sources.rounds import Round, is_new
from kb_assets.sources.website.answers import Answers
from kb_assets.sources.website.pages import Visit, Visitor
from kb_assets.sources.website.purposes import starts_signing_in
from kb_assets.sources.website.refusals import is_withdrawn, still_withdrawn, withdrawn
from kb_assets.sources.website.settings import WebsiteOptions
from kb_assets.sources.website.sitemaps import Sitemaps
from kb_assets.sources.website.start import Start, require_success
from kb_assets.sources.website.traps import ENDLESS, Traps
from kb_assets.sources.website.urls import bare, split
from kb_assets.support.api import THROTTLED_SECONDS

# Not worth a request. Any other suffix may be part of a page's name, as in /docs/node.js.
_NEVER_A_PAGE = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|ico|mp[34]|mov|webm|wav|woff2?|ttf|zip|t?gz|bz2|xz|7z|whl|jar|exe|dmg|iso)$",
    re.I,
)
_FAILURES_IN_A_ROW = 16
_NOT_FOUND = 'the site\'s "not found" page'

Listed = Item | Fetched | Kept | Gone


class _ShutOutError(SourceError):
    """The site shows us something else in place of all its pages, so one page's refusal says nothing of it."""


class Crawl:
    """Requests run on many threads, but answers are taken in the order asked, so timing changes nothing.

    Every run walks from the start. A page that its round has read, or that there is no time for, is not
    requested, and its stored links stand in for it. Once only new pages are left, each run first reads
    indexed ones again.
    """

    def __init__(
        self, settings: WebsiteOptions, visitor: Visitor, start: Start, rule: PathRule, round: Round
    ) -> None:
        self._round = round
        self._settings = settings
        self._visitor = visitor
        self._start = start
        self._rule = rule
        self._scope = start.scope
        self._home = start.visits[-1].url if start.visits else None
        self._traps = Traps(start, visitor)
        self._answers = Answers(start, visitor, self._traps)
        self._seen = {split(visit.url)[1] for visit in start.visits if visit.url.startswith(self._url("/"))}
        self._waiting: deque[str] = deque()
        self._new: deque[str] = deque()
        """Paths that were never read. They come after the others, which may have been deleted or closed."""
        self._unasked: list[str] = []
        """Indexed pages that this run passed over."""
        self._queued = Counter(map(bare, self._seen))
        self._total = len(self._seen)
        self._unsettled: list[Visit] = []
        """Answers whose meaning depends on how the rest of the site answers, such as redirects."""
        self._refused_once: set[str] = set()
        self._to_ask_again: list[str] = []
        self._refused: dict[str, str] = {}
        """The refusals that no answer has disproved, until their pages are withdrawn. The cause, by address."""
        self._unlinked_asked: set[str] = set()
        self._unlinked_gone: set[str] = set()
        self._streak = 0
        self._distinct_pages = 0
        self._had_pages = sum(item.revision is not None for item in visitor.previous.items.values()) > 1

    def run(self, pool: Executor, listed: Iterable[str]) -> Iterator[Listed]:
        try:
            for event in self._events(pool, listed):
                yield self._with_what_stands(event) if isinstance(event, Item) else event
        except SourceError as error:
            if not isinstance(error, RefusedError | _ShutOutError):
                yield from map(self._with_what_stands, self._withdrawn())
            raise

    def _with_what_stands(self, item: Item) -> Item:
        """A page that could not be read keeps its withdrawal, and its memo unless it has a new one."""
        previous = self._visitor.previous
        if item.failed and item.memo is None and (stored := previous.items.get(item.id)):
            item = replace(item, memo=stored.memo)
        return still_withdrawn(item, previous)

    def _events(self, pool: Executor, listed: Iterable[str]) -> Iterator[Listed]:
        self._add(listed)
        for visit in self._start.visits:
            if visit.page.redirect:
                yield _skipped(visit, "redirect")
            else:
                yield from self._take(visit)
        yield from self._walk(pool)
        self._check_for_a_wall()
        if self._round.is_unfinished:  # A page that seems unlinked may be linked from one that waits.
            yield from self._deselected()
        else:
            yield from self._ask_unlinked(pool, self._unlinked())
        yield from self._withdraw_refused()
        for path in filterfalse(self._seen.__contains__, self._traps.left_out):
            if self._scope.selects(path):
                yield Item(self._url(path), self._url(path), skipped=ENDLESS)

    def _walk(self, pool: Executor) -> Iterator[Listed]:
        flying: deque[Future[Visit]] = deque()
        last_known: Future[Visit] | None = None
        has_known_left = True
        while has_known_left or self._waiting or self._new or flying or self._unsettled or self._to_ask_again:
            # A known page that is yet to answer may lead to others, which come before any new one.
            queue = self._waiting if self._waiting or last_known in flying else self._new
            is_turn_of_new = queue is self._new and bool(queue)
            if is_turn_of_new and self._to_ask_again:
                self._ask_refused_again()
            elif is_turn_of_new and self._refused and self._distinct_pages:
                yield from self._withdraw_refused()  # New pages may use up what the site allows.
            elif has_known_left and queue is self._new:
                has_known_left = False
                yield from self._check_unlinked_early(pool)
                yield from self._read_again(pool)
                yield from self._settle_refusals()
            elif queue and len(flying) < 2 * self._settings.concurrency:
                url = self._url(path := queue.popleft())
                if reason := self._reason_not_to_ask(path):
                    yield Item(url, url, skipped=reason)
                elif url in self._unlinked_gone:
                    yield Item(url, url, skipped="broken link")
                elif url in self._refused_once or self._round.may_read(url):
                    flying.append(pool.submit(self._visitor.visit, url))
                    if queue is self._waiting:
                        last_known = flying[-1]
                else:
                    yield from self._pass_over(url)
            elif flying:
                yield from self._take(flying.popleft().result())
            elif self._unsettled:
                self._check_for_a_wall()
                yield from self._settle(self._unsettled.pop())
            else:
                self._ask_refused_again()

    def _ask_refused_again(self) -> None:
        self._answers.forget_refusals()
        self._waiting.extend(split(url)[1] for url in self._to_ask_again)
        self._to_ask_again.clear()

    def _withdraw_refused(self) -> Iterator[Item]:
        """Withdraw the pages that were refused. If a pause kept that from being confirmed, the next run asks."""
        if not self._refused:
            return
        try:
            self._check_start_answers()  # Or it is we who are shut out, and no page has changed its readers.
        except SourceError as error:
            if not self._round.pause or isinstance(error, RefusedError | _ShutOutError):
                raise
            for url in self._refused:
                self._round.forget(url)
        yield from self._withdrawn()

    def _withdrawn(self) -> list[Item]:
        refused, self._refused = self._refused, {}
        return [withdrawn(url, url, cause) for url, cause in refused.items()]

    def _url(self, path: str) -> str:
        return self._scope.origin + path

    def _add(self, paths: Iterable[str | None], *, are_urgent: bool = False) -> None:
        for path in filterfalse(self._seen.__contains__, filter(None, paths)):
            self._seen.add(path)
            if self._scope.selects(path):
                can_wait = not are_urgent and is_new(self._url(path), self._visitor.previous)
                (self._new if can_wait else self._waiting).append(path)
                if not self._rule(path):
                    self._queued[bare(path)] += 1
                    self._total += 1
            elif (moved := self._scope.relocated(path)) != path:
                self._add([moved], are_urgent=are_urgent)
        if self._total > self._settings.max_pages:
            [(busiest, count)] = self._queued.most_common(1)
            hint = f" ({count:,} are {busiest} with a query)" if count * 10 > self._total > 20 else ""
            raise SourceError(
                f"{self._url(self._scope.folder)} has more than {self._settings.max_pages:,} addresses{hint}. "
                "Raise `max_pages`, or leave some out with `exclude`."
            )

    def _reason_not_to_ask(self, path: str) -> str | None:
        if not self._start.robots.allows(self._url(path)):
            return "disallowed by robots.txt"
        if self._traps.is_endless(path):
            return ENDLESS
        if _NEVER_A_PAGE.search(bare(path)) and not self._visitor.previous.readable(
            media_type_of(bare(path))
        ):
            return UNSUPPORTED
        return self._rule(path) or self._scope.by_product(path)

    def _take(self, visit: Visit) -> Iterator[Listed]:
        url, target = visit.url, visit.page.redirect
        pause = self._pause_asked_by(visit)
        if pause and self._round.postpones(url, ItemThrottledError("", pause)):
            if url not in self._refused:
                yield from self._pass_over(url)
            return
        if visit.is_gone or not visit.failed:
            self._refused.pop(url, None)
        self._answers.note(visit)
        self._streak = self._streak + 1 if visit.failed and not visit.is_gone else 0
        if visit.is_gone:
            yield Item(url, url, skipped="broken link")
        elif visit.failed:
            # Spares a site that goes down midway, and the user, the retries of every remaining page.
            if self._home and self._streak % _FAILURES_IN_A_ROW == 0 and not pause:
                self._check_start_answers()
            yield from self._fail(url, visit.failed, is_refusal=visit.is_refused)
        elif target:
            if not starts_signing_in(target) and not self._answers.is_too_far(url):
                self._add([self._scope.path(target)], are_urgent=True)
            if url in self._refused_once:
                yield from self._settle_redirect(visit)
            else:
                self._unsettled.append(visit)
        elif url != self._home and self._traps.is_not_found_page(visit):
            self._unsettled.append(visit)
        elif reason := self._answers.dead_end(visit):
            yield _skipped(visit, reason)
        else:
            self._distinct_pages += not self._traps.is_not_found_page(visit)
            self._follow(visit)
            if url == self._home and visit.has_lost_links:
                self._unsettled.append(visit)
            else:
                yield self._listed(visit)

    def _pause_asked_by(self, visit: Visit) -> float:
        """A 429 that names no long wait may be one page's own. It is the site's if the start has it too."""
        if visit.status != 429:
            return visit.pause
        return self._round.pause or _pause_after(self._answers.ask(self._home or self._settings.url))

    def _pass_over(self, url: str) -> Iterator[Item | Kept]:
        """Keep a page as it is stored, without a request, and go on by the links that it had."""
        stored, visit = self._visitor.previous.items.get(url), Visit(url, self._visitor.stored(url))
        if self._visitor.revision(url):
            self._unasked.append(url)
        if target := visit.page.redirect:
            if self._round.was_read_earlier(url):
                self._answers.note(visit)
            if not starts_signing_in(target) and not self._answers.is_too_far(url):
                self._add([self._scope.path(target)])
        elif stored and (not stored.skipped or stored.skipped == self._visitor.skip_reason(visit.page)):
            self._follow(visit)
        yield self._round.standing_in(url, url)

    def _listed(self, visit: Visit) -> Item | Fetched:
        if reason := self._visitor.skip_reason(visit.page):
            return _skipped(visit, reason)
        if visit.url == self._home and not self._scope.selects(split(visit.url)[1]):
            return _skipped(visit, "start page, read only for its links")
        if visit.awaits_styles:  # The round's later runs go on by the links in its memo.
            memo = msgspec.to_builtins(visit.page)
            return Item(visit.url, visit.url, failed=visit.awaits_styles, memo=memo)
        canonical = self._scope.path(visit.page.canonical)
        item = Item(
            visit.url,
            visit.url,
            revision=visit.revision,
            media_type=visit.page.media_type,
            file_time=visit.page.modified,
            canonical=canonical and self._url(canonical),
            memo=msgspec.to_builtins(visit.page),
        )
        return Fetched(item, visit.capture) if visit.capture else item

    def _follow(self, visit: Visit) -> None:
        self._add([self._scope.path(visit.page.canonical), self._scope.path(visit.page.redirect)])
        if not (visit.page.nofollow and self._settings.respect_robots):
            self._add(self._traps.links(visit))

    def _fail(self, url: str, cause: str, *, is_refusal: bool = False) -> Iterator[Item]:
        """Its last known links stand in for it, or the pages behind it would look deleted.

        An indexed page that is refused is asked for again after the other known ones, and only listed then.
        """
        if url in self._refused_once:
            self._refused[url] = cause if is_refusal else self._refused.get(url, cause)
            return
        self._follow(Visit(url, self._visitor.stored(url)))
        if not (is_refusal and self._visitor.revision(url)):
            yield Item(url, url, failed=cause)
        elif is_withdrawn(url, self._visitor.previous):
            yield withdrawn(url, url, cause)
        else:
            self._refused[url] = cause
            self._refused_once.add(url)
            self._to_ask_again.append(url)

    def _settle_refusals(self) -> Iterator[Item]:
        """Find the indexed pages that redirect to a sign-in, before new pages use up what the site allows."""
        if not (self._new and self._distinct_pages):
            return
        unsettled, self._unsettled = self._unsettled, []
        for visit in unsettled:
            if self._visitor.had_page(visit) and self._refusal(visit):
                yield from self._settle_redirect(visit)
            else:
                self._unsettled.append(visit)

    def _settle(self, visit: Visit) -> Iterator[Item | Fetched]:
        if visit.page.redirect:
            yield from self._settle_redirect(visit)
        elif visit.url != self._home:
            yield _skipped(visit, _NOT_FOUND)
        elif self._distinct_pages > 1:
            yield from self._fail(
                visit.url, "has become a short notice, without its links to the other pages"
            )
        else:
            yield self._listed(visit)

    def _settle_redirect(self, visit: Visit) -> Iterator[Item]:
        """A redirect removes the page that was at its address, unless it turns out to be an error."""
        problem = self._answers.problem_with(visit)
        if problem is None:
            is_in_scope = self._answers.ends_in_scope(visit)
            yield _skipped(visit, "redirect" if is_in_scope else "redirects out of scope")
        elif self._visitor.had_page(visit):
            yield from self._fail(visit.url, problem.value, is_refusal=problem.is_refusal)
        else:
            yield _skipped(visit, problem.value)

    def _read_again(self, pool: Executor) -> Iterator[Listed]:
        """Request the indexed pages that earlier runs read, so that new ones cannot delay a deletion or a refusal."""
        if self._new:
            for urls in self._round.to_read_again(self._unasked, self._settings.concurrency):
                for visit in pool.map(self._visitor.visit, urls):
                    yield from self._take(visit)

    def _unlinked(self) -> list[str]:
        """Return the indexed pages that no link has led to so far, and that have not been asked for."""
        previous = self._visitor.previous
        return [
            url
            for url in previous.items
            if (self._visitor.revision(url) or is_withdrawn(url, previous))
            and url not in self._unlinked_asked
            and self._is_unlinked(url)
        ]

    def _check_unlinked_early(self, pool: Executor) -> Iterator[Listed]:
        """A page that is deleted or closed usually loses its links too. That must not wait for the round's end."""
        if self._new or self._round.is_unfinished:
            for urls in self._round.to_check(self._unlinked(), self._settings.concurrency):
                yield from self._ask_unlinked(pool, urls, heeds_pause=True)

    def _ask_unlinked(
        self, pool: Executor, urls: list[str], *, heeds_pause: bool = False
    ) -> Iterator[Listed]:
        """Remove those that are gone, and withdraw those that are refused. The others stay until the round ends.

        A deletion can be held or rolled back, which a withdrawal cannot.
        """
        previous = self._visitor.previous
        self._unlinked_asked.update(urls)
        for visit in pool.map(self._answers.ask, urls):
            if visit.pause and heeds_pause:
                self._round.stop(None, visit.pause)
            url = visit.url
            if (cause := self._refusal(visit)) and not self._is_answer(self._answers.ask(url)):
                self._refused[url] = cause
            elif is_withdrawn(url, previous) and visit.is_gone:
                yield Item(url, url, skipped="broken link")
            elif is_withdrawn(url, previous) and visit.failed:
                yield Item(url, url, failed=visit.failed)
            elif is_withdrawn(url, previous) and self._traps.is_not_found_page(visit):
                yield _skipped(visit, _NOT_FOUND)
            elif is_withdrawn(url, previous) and visit.revision and self._settings.retain:
                yield self._reopened(url)
            else:
                if visit.is_gone and not self._settings.retain:
                    self._unlinked_gone.add(url)
                    yield Gone(url)
                continue
            self._seen.add(split(url)[1])

    def _reopened(self, url: str) -> Item | Fetched:
        """Read a withdrawn page that answers again. Its stored text may be what had to be taken out of it."""
        visit = self._visitor.visit(url)
        return Item(url, url, failed=visit.failed) if visit.failed else self._listed(visit)

    def _deselected(self) -> Iterator[Gone]:
        """The stored pages that the settings now leave out, which needs no request to tell."""
        if not self._settings.retain:
            for url in self._visitor.previous.items:
                path = split(url)[1]
                is_start = any(visit.url == url for visit in self._start.visits)
                if self._scope.path(url) == path and not (is_start or self._scope.selects(path)):
                    yield Gone(url)

    def _is_unlinked(self, url: str) -> bool:
        origin, path = split(url)
        if origin != self._scope.origin or path in self._seen:
            return False
        return self._scope.selects(path) and not self._reason_not_to_ask(path)

    def _refusal(self, visit: Visit) -> str | None:
        if visit.failed:
            return visit.failed if visit.is_refused else None
        problem = self._answers.problem_with(visit) if visit.page.redirect else None
        return problem.value if problem and problem.is_refusal else None

    def _is_answer(self, visit: Visit) -> bool:
        """Whether the site gave the page, or said that it has moved or gone."""
        if visit.failed:
            return visit.is_gone
        return not (visit.page.redirect and self._answers.problem_with(visit))

    def _check_start_answers(self) -> None:
        if self._home is None:
            self._check_sitemap_answers()
            return
        visit = self._visitor.visit(self._home)
        if pause := _pause_after(visit):
            self._round.stop(None, pause)
        if require_success(visit).page.redirect:
            raise _ShutOutError(
                f"{bare(self._home)} began to redirect during the crawl. Check `headers`, and that the site is up."
            )

    def _check_sitemap_answers(self) -> None:
        try:
            Sitemaps(self._visitor.client, self._scope, ()).require([self._settings.url])
        except SourceError as error:
            visit = self._answers.ask(self._settings.url)
            if visit.is_refused or not visit.failed:  # It is refused, or something else is in its place.
                raise _ShutOutError(str(error)) from None
            raise

    def _check_for_a_wall(self) -> None:
        if self._unasked and not self._distinct_pages:  # This run's few pages are too few to judge by.
            visit, self._unasked = self._answers.ask(self._unasked[-1]), []
            is_page = not (visit.failed or visit.page.redirect or self._traps.is_not_found_page(visit))
            self._distinct_pages += is_page
        if self._home and self._had_pages and not self._distinct_pages:
            raise _ShutOutError(
                f"{self._url(self._scope.folder)} now answers every address with the same page, such as a "
                "sign-in form or a notice of maintenance. Check `headers`, and that the site is up."
            )


def _pause_after(visit: Visit) -> float:
    return THROTTLED_SECONDS if visit.status == 429 else visit.pause


def _skipped(visit: Visit, reason: str) -> Item:
    return Item(visit.url, visit.url, skipped=reason, memo=msgspec.to_builtins(visit.page))
