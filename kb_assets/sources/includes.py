"""Captures a page with the files that it includes, or the style sheets that it links, from a tree of files."""

import hashlib
import posixpath
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from urllib.parse import unquote

from msgspec.structs import replace

from kb_assets.model.errors import ItemError
from kb_assets.model.hashing import digest
from kb_assets.model.includes import Bundle, IncludedFile, Inclusion
from kb_assets.model.items import Capture, Item
from kb_assets.model.media import HTML, media_type_of
from kb_assets.sources.base import Previous
from kb_assets.support import includes, style_sheets
from kb_assets.support.decoding import decode
from kb_assets.support.includes.expansion import (
    ANYWHERE,
    HIDDEN,
    MAX_CHARACTERS,
    Expansion,
    UnavailableError,
    is_hidden,
)
from kb_assets.support.own_output import OWN_OUTPUT, is_own_content
from kb_assets.support.source_code import code_of

IN_LFS = "stored in Git LFS"
LFS_POINTER = b"version https://git-lfs.github.com/spec/"

_ABSENT = ""


class Tree(ABC):
    """The files under a source's root. A name is a path from there."""

    root_name: str

    @abstractmethod
    def target(self, name: str) -> str | None:
        """Return the file that a name leads to through any links, or None if there is none.

        Raise `UnavailableError` if it leads outside the root.
        """

    @abstractmethod
    def names(self) -> Iterable[str]:
        """Return the names of all its files. It is asked only for an include that does not say where it is."""

    @abstractmethod
    def revision(self, name: str) -> str | None:
        """Return what changes whenever the file does, or None if that cannot be told yet."""

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    @abstractmethod
    def url(self, name: str) -> str: ...

    @abstractmethod
    def place(self, name: str) -> str: ...


@cache
def syntax_version() -> str:
    """Return what changes when a new version may find other includes in the same page."""
    return code_of(includes.__name__, style_sheets.__name__).digest[:8]


def sought_by(item: Item) -> list[str]:
    """Return the names that the includes of a listed page have looked for."""
    return item.memo[1:] if item.memo else []


class Includer:
    """Serves one listing, and the fetches that follow it."""

    def __init__(self, tree: Tree, previous: Previous) -> None:
        self._tree, self._previous = tree, previous
        self._states: dict[str, str | None] = {}
        self._sheets: dict[str, tuple[Inclusion, style_sheets.Sheet | None]] = {}

    def listed(self, item: Item, name: str) -> Item:
        """Return the item with a revision that also changes when a file that it includes does.

        Its memo names every file that was looked for, so a page is read again only if one of them has changed.
        """
        if item.media_type not in (HTML, *includes.PAGE_TYPES) or item.revision is None:
            return item
        known = self._previous.items.get(item.id)
        if known and isinstance(known.memo, list) and known.memo[:1] == [syntax_version()]:
            same = self._depending_on(item, known.memo[1:])
            if same.revision == known.revision and not self._previous.full:
                return same
        sought: list[str] = []
        try:
            if item.media_type == HTML:
                self._style_sheets(name, self._tree.read(name), sought)
            else:
                self._bundle(name, sought)
        except ItemError:
            return replace(item, revision=None)  # Fetching it gives the cause.
        return self._depending_on(item, sought)

    def capture(self, name: str) -> Capture:
        if (media_type := media_type_of(name)) in includes.PAGE_TYPES:
            return self._bundle(name, []).as_capture(media_type)
        data = self._tree.read(name)
        sheets = self._style_sheets(name, data, []) if media_type == HTML else []
        return Capture(data, media_type, styles=style_sheets.rules_for(data, sheets))

    def _depending_on(self, item: Item, names: list[str]) -> Item:
        states = [self._state(name) for name in names]
        revision = (
            f"{item.revision}+{digest(states, self._previous.include_rules)}" if names else item.revision
        )
        return replace(item, revision=None if None in states else revision, memo=[syntax_version(), *names])

    def _state(self, name: str) -> str | None:
        if name not in self._states:
            self._states[name] = self._look_at(name)
        return self._states[name]

    def _look_at(self, name: str) -> str | None:
        try:
            if (target := self._target(name)) is None:
                return _ABSENT
            revision = self._tree.revision(target)
        except UnavailableError as reason:
            return str(reason)
        except ItemError:
            return None
        return revision and f"{revision} {self._tree.place(target)} {self._tree.url(target)}"

    def _target(self, name: str) -> str | None:
        """Return the file that a name leads to. Of several that a name in any folder fits, it is the outermost."""
        if not name.startswith(ANYWHERE):
            return self._tree.target(name)
        ending = f"/{name.removeprefix(ANYWHERE)}".casefold()
        alike = self._by_file_name.get(ending.rpartition("/")[2], ())
        fitting = [
            each for each in alike if f"/{each}".casefold().endswith(ending) and "/." not in f"/{each}"
        ]
        return self._tree.target(min(fitting, key=lambda each: (each.count("/"), each))) if fitting else None

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._tree.names():
            names[name.rpartition("/")[2].casefold()].append(name)
        return names

    def _bundle(self, page: str, sought: list[str]) -> Bundle:
        """Follow the page's includes as its converter will, and keep each file that they read."""
        bundle = Bundle(self._tree.read(page), page, self._tree.root_name, {}, {})
        media_type, failures = media_type_of(page), list[ItemError]()

        def read(name: str) -> str | None:
            sought.append(name)
            self._state(name)  # Before it is read, so that a change in between shows at the next listing.
            try:
                if (file := self._file(page, name)) is None:
                    return None
                text = _included_text(file.data)
            except UnavailableError as reason:
                bundle.refused[name] = str(reason)
                raise
            except ItemError as cause:
                failures.append(ItemError(f"includes {name}, which {cause}"))
                raise
            bundle.files[name] = file
            return text

        if includes.may_include(bundle.page, media_type) and not is_own_content(bundle.page):
            with suppress(ItemError):  # The converter meets the same cycle or limit, and names it.
                includes.expand(_text(bundle.page), media_type, Expansion(page, bundle.root, read))
        if failures:
            raise failures[0]
        return bundle

    def _style_sheets(self, page: str, data: bytes, sought: list[str]) -> list[style_sheets.Linked]:
        """Return those that a web page links. One that cannot be read does not fail the page."""
        base, links = style_sheets.links_in(data)

        def load(referrer: str, address: str) -> tuple[str, style_sheets.Sheet] | None:
            if referrer == page and base and ":" not in address:
                address = posixpath.join(posixpath.dirname(base), address)
            names = _names_of_sheet(referrer, address)
            for name in names:
                sought.append(name)
                if self._state(name) != _ABSENT:
                    with suppress(UnavailableError, ItemError):
                        if sheet := self._sheet(page, name):
                            return name, sheet
                    return None
            return (referrer, style_sheets.NO_SHEET) if names else None

        return style_sheets.load_sheets(links, page, load)

    def _sheet(self, page: str, name: str) -> style_sheets.Sheet | None:
        """Read a style sheet once for all the pages that may have it."""
        if name not in self._sheets:
            if (file := self._file(page, name)) is None:
                return None
            parsed = style_sheets.read_sheet(file.data) if len(file.data) <= style_sheets.MAX_BYTES else None
            self._sheets[name] = Inclusion(file.url, file.place, ""), parsed
        inclusion, sheet = self._sheets[name]
        return None if self._previous.include_refusal(self._tree.place(page), inclusion) else sheet

    def _file(self, page: str, name: str) -> IncludedFile | None:
        tree, refusal = self._tree, self._previous.include_refusal
        if (target := self._target(name)) is None:
            return None
        if is_hidden(target):
            raise UnavailableError(HIDDEN)
        inclusion = Inclusion(tree.url(target), tree.place(target), "")
        if reason := refusal(tree.place(page), inclusion):  # What is another's is not even opened.
            raise UnavailableError(reason)
        data = tree.read(target)
        if reason := refusal(tree.place(page), replace(inclusion, sha256=hashlib.sha256(data).hexdigest())):
            raise UnavailableError(reason)
        if is_own_content(data):
            raise UnavailableError(OWN_OUTPUT)
        return IncludedFile(data, inclusion.url, inclusion.place)


def _names_of_sheet(referrer: str, address: str) -> list[str]:
    """Return where an address may lead, outermost first. A site's root is any folder that holds the page."""
    path = unquote(re.split("[?#]", address)[0]).replace("\\", "/")
    if ":" in path or path.startswith("//") or not path.lower().endswith(".css") or not path.isprintable():
        return []
    folders = referrer.split("/")[:-1]
    depths = range(len(folders) + 1) if path.startswith("/") else [len(folders)]
    names = (posixpath.normpath("/".join([*folders[:depth], path.lstrip("/")])) for depth in depths)
    return [name for name in names if not name.startswith(("../", "/"))]


def _included_text(data: bytes) -> str:
    if len(data) > MAX_CHARACTERS:
        raise UnavailableError("too large")
    if data.startswith(LFS_POINTER):
        raise UnavailableError(IN_LFS)
    try:
        return _text(data)
    except ItemError:
        raise UnavailableError("not text") from None


def _text(data: bytes) -> str:
    """Decode well enough to find includes. The converter decodes again, by the source's `encoding`."""
    return decode(Capture(data, ""), "windows-1252")
