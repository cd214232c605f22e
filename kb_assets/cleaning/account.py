"""The account that a converter keeps of what it leaves out. See docs/dropped.md.

A converter tells `job.account` three things:

    job.account.add_visible(text)                      # all that a person would see in the capture
    job.account.drop("running header", line)           # a passage that it leaves out on purpose
    job.account.add_unread("include", "parts/key.md")  # content that it could not read

Visible text that is neither in the document nor dropped under a rule is reported as unexplained.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from kb_assets.cleaning.comparison import missing_passages, words_of
from kb_assets.cleaning.symbols import stored_spellings
from kb_assets.model.blocks import Block, Heading, ListBlock, Quote
from kb_assets.model.render import to_text

UNEXPLAINED = "unexplained"
LOST_PROSE = "lost most of its text in cleaning"
UNREAD_CONTENT = "has content that could not be read"
VARIABLE = "variable"

LazyText = str | Callable[[], str]
"""Text, or a function that is called only if the text is needed. It is called after the converter returns."""

_WORDS_IN_PROSE = 6
"""A shorter line is a label, and no loss to speak of."""
_LEAST_LOSS = 150
"""In characters, less white space."""
_FEWEST_WORDS = 3
_OPENING = 500


class Dropped(Struct, frozen=True):
    """A passage of the capture that is not in the document."""

    rule: str
    text: str


class Unread(Struct, frozen=True):
    """Content that a document refers to or holds, and that could not be read."""

    kind: str
    name: str


class _Drop(NamedTuple):
    rule: str
    text: LazyText
    is_guess: bool


class Account:
    """What one conversion saw, dropped and could not read."""

    def __init__(self) -> None:
        self.unread: list[Unread] = []
        self._guesses: list[str] = []
        self._visible: list[LazyText] = []
        self._drops: list[_Drop] = []
        self._own_sizes: list[int | None] = []

    def add_visible(self, text: LazyText, *, own_size: int | None = None) -> None:
        """Add text that a person would see in the capture, with a line for each paragraph, cell or printed line.

        Get it in the plainest way there is, and not from the walk that makes the blocks: it is there to catch
        that walk's mistakes. Its order does not matter.

        `own_size` is for a converter that knows, at no cost, how many of those characters it did not drop by a
        sure rule. If most of them are in the document, a refresh never asks for the text.
        """
        self._own_sizes.append(own_size)
        self._visible.append(text)

    def drop(self, rule: str, text: LazyText, *, is_guess: bool = False) -> None:
        """Record a passage that is left out on purpose, under a short, fixed name such as "page number".

        A guess could be wrong about the author's own prose, so it counts towards losing most of a document.
        """
        self._drops.append(_Drop(rule, text, is_guess))

    def add_unread(self, kind: str, name: str) -> None:
        """Record content that could not be read.

        `kind` is a fixed noun, such as "include" or "scanned table", and goes into receipts. `name` says which
        one, and perhaps why. It may quote the document, so only `--dropped` shows it.
        """
        self.unread.append(Unread(kind, name))

    def add_guessed_encoding(self, guess: str) -> None:
        """Record what `decode` says of an encoding that it guessed."""
        self._guesses.append(f"{guess} in the source's `cleaning`")

    def unknown_value(self, name: str) -> str:
        """Record a variable whose value only a site's build knows, and return the text that stands in its place."""
        self.add_unread(VARIABLE, name)
        return f"[unknown: {name}]"

    def include(self, other: "Account") -> None:
        """Take over the account of a part, such as an attachment."""
        self.unread += other.unread
        self._guesses += other._guesses
        self._visible += other._visible
        self._drops += other._drops
        self._own_sizes += other._own_sizes

    def dropped(self, blocks: Sequence[Block]) -> list[Dropped]:
        """Each passage that a rule dropped, and then what `blocks` lack for no known reason."""
        claimed = [Dropped(str(drop.rule), " ".join(_text(drop.text).split())) for drop in self._drops]
        accounted_for = "\n".join(
            [to_text(blocks), *_list_numbers(blocks), *(passage.text for passage in claimed)]
        )
        # Visible text is taken without its fonts, so it has "mm" where Symbol draws "μm".
        as_stored = " ".join(stored_spellings(accounted_for))
        unexplained = missing_passages(self._visible_text(), f"{accounted_for}\n{as_stored}")
        return [
            *(passage for passage in claimed if passage.text),
            *(Dropped(UNEXPLAINED, text) for text in unexplained),
        ]

    def losses(self, blocks: Sequence[Block]) -> tuple[str, ...]:
        """What a receipt should say of the document. It never quotes it."""
        return (*self._missing(blocks), *dict.fromkeys(self._guesses))

    def _missing(self, blocks: Sequence[Block]) -> tuple[str, ...]:
        found = [LOST_PROSE] if self._lost_most_prose(blocks) else []
        counts = Counter(part.kind for part in dict.fromkeys(self.unread))
        if counts:
            kinds = [kind if count == 1 else f"{kind} ({count})" for kind, count in sorted(counts.items())]
            found.append(f"{UNREAD_CONTENT}: {', '.join(kinds)}")
        return tuple(found)

    def fatal_losses(self, blocks: Sequence[Block]) -> tuple[str, ...]:
        """The losses, if they leave nothing of worth: only headings, or a word or two of a long text."""
        left: list[str] = []
        for block in blocks:
            if not isinstance(block, Heading):
                left += words_of(to_text([block])[:_OPENING])
            if len(left) >= _FEWEST_WORDS:
                return ()
        losses = self._missing(blocks)
        return losses if not left or LOST_PROSE in losses else ()

    def _lost_most_prose(self, blocks: Sequence[Block]) -> bool:
        if not self._visible:
            return False
        kept = to_text(blocks)
        # Every document of a refresh is asked, so sizes settle it where they can, before words are compared.
        too_much = max(_size(kept), _LEAST_LOSS)
        if None not in self._own_sizes and sum(filter(None, self._own_sizes)) <= len(kept) + too_much:
            return False
        visible = self._visible_text()
        absent = _size(visible) - _size(kept)
        if absent <= too_much:
            return False
        rightly_dropped = "\n".join(_text(drop.text) for drop in self._drops if not drop.is_guess)
        if absent - _size(rightly_dropped) <= too_much:
            return False
        return _prose_size(missing_passages(visible, f"{kept}\n{rightly_dropped}")) > too_much

    def _visible_text(self) -> str:
        self._visible = ["\n".join(map(_text, self._visible))]
        return _text(self._visible[0])


def _list_numbers(blocks: Iterable[Block]) -> Iterator[str]:
    """The numbers of list items, which plain text and PDFs have as text."""
    for block in blocks:
        if isinstance(block, ListBlock):
            for index, item in enumerate(block.items):
                if block.start is not None:
                    yield str(block.start + index)
                yield from _list_numbers(item)
        elif isinstance(block, Quote):
            yield from _list_numbers(block.blocks)


def _text(text: LazyText) -> str:
    return text if isinstance(text, str) else text()


def _size(text: str) -> int:
    return len("".join(text.split()))


def _prose_size(passages: Iterable[str]) -> int:
    return sum(_size(passage) for passage in passages if len(words_of(passage)) >= _WORDS_IN_PROSE)
