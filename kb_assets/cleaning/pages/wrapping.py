"""Undoes the breaking of text into lines."""

import re
from collections.abc import Container, Iterable, Sequence

from kb_assets.cleaning.pages.spans import merged, sliced
from kb_assets.model.blocks import Span, Text, plain

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"\S+[-\xad‐]\n\S+")
_BEFORE_HYPHEN = re.compile(r"([^\W\d_]+)[-‐]$")
_LETTERS = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]")
_ENDS_SENTENCE = re.compile(r"[.!?:。！？：؟][\"'”’»)\]」]*\d{0,2}$")


def vocabulary(lines: Iterable[str]) -> set[str]:
    """The words that a document writes in one piece, which tell what a hyphen at a line's end means."""
    return set(_WORD.findall(_BROKEN.sub(" ", "\n".join(lines)).lower()))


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
        return before + after if _is_compound(head[1], tail[0], known) else before[:-1] + after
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


def _is_compound(head: str, tail: str, known: Container[str]) -> bool:
    first, second = head.lower(), tail.lower()
    if first + second in known:
        return False
    if f"{first}-{second}" in known or head[-1].isupper() != tail[0].isupper() or len(head) == 1:
        return True
    return len(first) > 2 and len(second) > 2 and first in known and second in known
