"""Tells a page that was edited from one that now holds a notice in place of its text."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from kb_assets.model.blocks import Document
from kb_assets.model.hashing import digest
from kb_assets.model.render import to_text
from kb_assets.support.passages import words_of

_ERROR = re.compile(
    r"(?:service|server|site|page|temporarily|currently) (?:is )?(?:\w+ )?(?:unavailable|not available|offline)"
    r"|(?:down|closed|offline) for (?:\w+ )?maintenance|(?:under|undergoing|scheduled) (?:\w+ )?maintenance"
    r"|maintenance (?:mode|in progress)|be (?:right back|back (?:soon|shortly|online))|try again (?:later|in a)"
    r"|something (?:has )?(?:went|gone) wrong|an? (?:\w+ )?error (?:has )?occurred|technical difficulties"
    r"|(?:internal )?server error|bad gateway|gateway time ?out|too many requests|database connection"
    r"|checking your browser|verify (?:that )?you are (?:a )?human"
    r"|wartungsarbeiten|nicht (?:verfügbar|erreichbar)|indisponible|en maintenance|no (?:está )?disponible"
    r"|en mantenimiento|non (?:è )?disponibile|in manutenzione|indisponível|em manutenção|недоступ"
    r"|メ ン テ ナ ン ス 中|维 护 中"
)
_REFUSAL = re.compile(
    r"access (?:is )?(?:denied|restricted)|(?:not have|no|lack) (?:\w+ )?(?:permission|access)|forbidden"
    r"|not (?:authori[sz]ed|permitted) to|unauthori[sz]ed|(?:must|need to|please) (?:be )?(?:sign|log)\w* ?in"
    r"|(?:sign|log) ?in (?:is )?(?:required|to (?:continue|view|see|read))"
    r"|zugriff verweigert|accès refusé|acceso denegado"
)
_LONGEST_ERROR = 150
_LONGEST_NOTICE = 2000
_SAMPLE = 200
_RUN = 3
_ID = "#"

Run = tuple[str, ...]


class Edit(NamedTuple):
    """The words of a document before and after, without a title that has stayed the same."""

    old: list[str]
    new: list[str]
    names: set[str]
    """The words of its old title and of its address, since a notice may name the page that was asked for."""
    kept: float
    """The share of its distinct words that it still has. All numbers count as one word."""
    is_halved: bool
    """It has less than half of its length left."""

    @classmethod
    def between(cls, old: Document, new: Document, url: str) -> "Edit":
        title = int(to_text(old.blocks[:1]) == to_text(new.blocks[:1]))
        before, after = (_masked(words_of(to_text(document.blocks[title:]))) for document in (old, new))
        kept = len(set(before) & set(after)) / len(set(before)) if before else 1.0
        names = set(words_of(f"{old.title} {url.rstrip('/').rpartition('/')[2]}"))
        return cls(
            before[:_LONGEST_NOTICE], after[:_LONGEST_NOTICE], names, kept, 2 * len(after) < len(before)
        )

    @property
    def is_error(self) -> bool:
        """Whether most of its words gave way to a short message that says the site is in trouble."""
        return self._now_says(_ERROR) and not self.is_refusal

    @property
    def is_refusal(self) -> bool:
        """Whether most of its words gave way to a short message that says the page is not for us."""
        return self._now_says(_REFUSAL)

    def _now_says(self, message: re.Pattern[str]) -> bool:
        if self.kept >= 0.5 or len(self.new) > _LONGEST_ERROR:
            return False
        # A page that was about such things before has only been edited, unless little of it is left.
        if message.search(" ".join(self.old)) and not self.is_halved:
            return False
        return message.search(" ".join(self.new)) is not None


def emptied(ids: Collection[str], edit_of: Callable[[str], Edit]) -> set[str]:
    """Return those of these edited documents that have lost most of their text, and got none of their own for it.

    Either they now all say much the same, or only a part of each is left. Documents from one template said much
    the same before, so they count only if most of their words went.
    """
    sample = [edit_of(id) for id in heapq.nsmallest(_SAMPLE, ids, key=digest)]
    shared_before = _shared_runs([edit.old for edit in sample])
    shared_after = _shared_runs([edit.new for edit in sample])
    found = set()
    for id in ids:
        edit = edit_of(id)
        few = max(2, len(edit.new) // 5)
        own = _own_words(edit.new, [shared_after], edit.names)
        is_notice = own <= few and not shared_after.isdisjoint(_runs(edit.new))
        had_more = edit.kept < 0.5 or _own_words(edit.old, [shared_before], edit.names) >= 4 * (own + 1)
        is_stump = (
            edit.is_halved and _own_words(edit.new, [shared_after, set(_runs(edit.old))], edit.names) <= few
        )
        if is_stump or (is_notice and had_more):
            found.add(id)
    return found


def _masked(words: list[str]) -> list[str]:
    """With one mark for each run of numbers and ids, which differ between the copies of a notice."""
    masked: list[str] = []
    for word in words:
        is_id = not word.isalpha() or re.fullmatch(r"[a-f]{4,}", word)
        if not is_id:
            masked.append(word)
        elif masked[-1:] != [_ID]:
            masked.append(_ID)
    return masked


def _shared_runs(texts: Collection[list[str]]) -> set[Run]:
    counts = Counter(run for words in texts for run in set(_runs(words)))
    return {run for run, count in counts.items() if count >= max(2, len(texts) // 10)}


def _own_words(words: list[str], known: list[set[Run]], names: Collection[str]) -> int:
    """How many words are in none of the known runs."""
    covered: set[int] = set()
    for start, run in enumerate(_runs(words)):
        if any(run in runs for runs in known):
            covered.update(range(start, start + len(run)))
    own = (word for position, word in enumerate(words) if position not in covered)
    return sum(1 for word in own if word != _ID and word not in names)


def _runs(words: list[str]) -> Iterable[Run]:
    return (tuple(words[start : start + _RUN]) for start in range(max(1, len(words) - _RUN + 1)))
