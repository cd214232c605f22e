"""What every syntax of includes shares: finding the file, cycles, limits, and the list of what is missing."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kb_assets.model.errors import ItemError

MAX_DEPTH = 20
MAX_INCLUDES = 2_000
MAX_CHARACTERS = 20_000_000

ANYWHERE = "**/"
"""Opens the name of a file that may be in any folder."""

OUTSIDE = "outside the source's folder"
HIDDEN = "a hidden file"
_LONGEST_PATH = 500


class UnavailableError(Exception):
    """A file may not be included. The message is a short reason."""


def is_hidden(name: str) -> bool:
    """Say whether this is a dotfile or in a dot folder, other than the one where GitBook keeps its partials."""
    return "/." in f"/{name}".replace("/.gitbook/includes/", "/")


class File(NamedTuple):
    name: str
    text: str


class Expansion:
    """The includes of one page. Names are paths from the source's root."""

    def __init__(self, page: str, root: str, read: Callable[[str], str | None]) -> None:
        """`root` is the root folder's own name. `read` gives None for a file that does not exist."""
        self.page = page
        self.unread: list[str] = []
        self.excluded_lines: list[str] = []
        """Those that a condition leaves out."""
        self._root, self._read = root, read
        self._texts: dict[str, str | None] = {}
        self._open = [(page, "")]
        self._includes = self._characters = 0

    @property
    def current(self) -> str:
        """The file whose text is being read."""
        return self._open[-1][0]

    def beside(self, path: str) -> list[str]:
        """Return where a path leads from the current file or, if it opens with a slash, from the project."""
        if path.startswith("/"):
            return self.in_project(path)
        return [posixpath.join(posixpath.dirname(self.current), path)]

    def in_project(self, path: str, *, of: str = "") -> list[str]:
        """Return where a path from the project's folder may lead, outermost first.

        That folder is any that holds the page, or the one above the root, as when `path` is MkDocs' `docs`.
        With `of`, the folders are those that hold that file.
        """
        path, folders = path.lstrip("/"), (of or self.page).split("/")[:-1]
        names = ["/".join([*folders[:depth], path]) for depth in range(len(folders) + 1)]
        top, _, rest = posixpath.normpath(path).partition("/")
        return [*names, rest] if rest and top == self._root else names

    def find(self, written: str, names: Iterable[str], *, is_optional: bool = False) -> File | None:
        """Return the first of these files that exists. Without one, note what was `written` as unread."""
        reason = "not found"
        for name in (posixpath.normpath(name.replace("\\", "/")) for name in names):
            if "://" in written:
                reason = "an address, which is not fetched"
            elif name.split("/")[0] in ("", ".."):
                reason = OUTSIDE
            elif is_hidden(name):
                reason = HIDDEN
            elif len(name) <= _LONGEST_PATH and name.isprintable():
                try:
                    text = self._text(name)
                except UnavailableError as error:
                    self.miss(written, str(error))
                    return None
                if text is not None:
                    return File(name, text)
        if not is_optional:
            self.miss(written, reason)
        return None

    def miss(self, written: str, reason: str) -> None:
        self.unread.append(f"{written} ({reason})")

    def is_inside(self, name: str, part: str) -> bool:
        """Say whether this is being read already, so that including it would form a cycle."""
        return (name, part) in self._open

    @contextmanager
    def inside(self, name: str, part: str = "") -> Iterator[None]:
        """Read the includes of an included file. `part` tells its parts apart, since one may include another."""
        if self.is_inside(name, part):
            chain = " > ".join([*(each for each, _ in self._open), name])
            raise ItemError(f"has includes that form a cycle ({chain}); remove one of them")
        if len(self._open) > MAX_DEPTH:
            raise ItemError(f"nests includes more than {MAX_DEPTH} deep, the limit; flatten them")
        self._open.append((name, part))
        try:
            yield
        finally:
            self._open.pop()

    def indented(self, text: str, indent: str) -> str:
        self.count(len(indent) * text.count("\n"))
        return "\n".join(indent + line if line else indent.rstrip() for line in text.split("\n"))

    def count(self, characters: int) -> None:
        """Count text towards the limit, before it is built."""
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise ItemError(f"includes over {MAX_CHARACTERS:,} characters, the limit; split or exclude it")

    def _text(self, name: str) -> str | None:
        if name not in self._texts:
            if len(self._texts) > 10 * MAX_INCLUDES:
                raise _too_many()
            try:
                self._texts[name] = self._read(name)
            except ItemError as error:
                raise ItemError(f"includes {name}, which {error}") from error
        if (text := self._texts[name]) is not None:
            self._includes += 1
            if self._includes > MAX_INCLUDES:
                raise _too_many()
            self.count(len(text))
        return text


def _too_many() -> ItemError:
    return ItemError(f"has over {MAX_INCLUDES:,} includes, the limit; split or exclude it")
