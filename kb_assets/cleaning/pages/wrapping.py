"""Undoes the breaking of text into lines."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from kb_assets.cleaning.pages.spans import merged, sliced
from kb_assets.model.blocks import Span, Text, plain

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"\S+[-\xad‐]\n\S+")
_BEFORE_HYPHEN = re.compile(r"([^\W\d_]+)[-‐]$")
_LETTERS = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]")
_ENDS_SENTENCE = re.compile(r"[.!?:。！？：؟][\"'”’»)\]」]*\d{0,2}$")


def vocabulary(lines: Iterable[str]) -> set[str]:
    """The words that a document writes in one piece, which tell what a hyphen at a line's end means.

    A compound such as `self-service-desk` also gives its parts, each pair of them, and its opening, `self-`.
    """
    words = set(_WORD.findall(_BROKEN.sub(" ", "\n".join(lines)).lower()))
    for compound in [word for word in words if "-" in word]:
        parts = compound.split("-")
        words.update(parts, map("-".join, pairwise(parts)), [f"{parts[0]}-"])
    return words


def ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.search(text[-10:]))


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


def unwrap(before: str, after: str, known: Container[str]) -> str:
    """Two lines as the one that they were."""
    if before.endswith("\xad"):
        return before[:-1] + after
    if (head := _BEFORE_HYPHEN.search(before[-60:])) and (tail := _LETTERS.match(after)):
        if tail[0] in ("and", "or", "und", "oder") and (head[1] + tail[0]).lower() not in known:
            return f"{before} {after}"  # As in "pre- and post-war".
        is_compound = _is_compound(before[: -len(head[0])], head[1], tail[0], after[tail.end() :], known)
        return before + after if is_compound else before[:-1] + after
    tight = re.search(r"\S[-‐–—]$", before[-2:]) or (is_unspaced(before[-1:]) and is_unspaced(after[:1]))
    return before + after if tight else f"{before} {after}"


def unwrap_lines(lines: Sequence[Text], known: Container[str], breaks: Container[int] = ()) -> Text:
    """Lines as one text. The line break stays before each line whose index is in `breaks`."""
    spans = list(lines[0])
    for index in range(1, len(lines)):
        before, after = plain(lines[index - 1]), plain(lines[index])
        added = len(unwrap(before, after, known)) - len(before) - len(after)
        if index in breaks:
            spans.append(Span("\n"))
        elif added > 0:
            spans.append(Span(" "))
        elif added < 0:  # The hyphen goes.
            spans[-1:] = sliced((spans[-1],), 0, len(spans[-1].text) - 1)
        spans += lines[index]
    return merged(spans)


def _is_compound(before: str, head: str, tail: str, after: str, known: Container[str]) -> bool:
    """Whether the hyphen between `head` and `tail` is the word's own. `before` and `after` surround them."""
    first, second = head.lower(), tail.lower()
    if f"{first}-{second}" in known:
        return True
    if first + second in known:
        return False
    if len(head) == 1 or before[-1:].isdigit() or after[:1].isdigit():  # As in "40mm-wide".
        return True
    if head[-1].isupper() != tail[0].isupper():
        return True
    if head.isupper() and not (before + head).isupper() and not (tail + after).isupper():  # As in "NATO-EU".
        return True
    if len(first) > 3 and f"{first}-" in known:  # A shorter one, such as "re-", is as often a syllable.
        return True
    if after.startswith("-"):  # As in "right-of-way".
        return second in known
    if before.endswith("-"):  # As in "state-of-the-art".
        return first in known and second in known
    return len(first) > 2 and len(second) > 2 and first in known and second in known
