"""Finds the passages of one text that another lacks, whatever their order, markup and spacing.

Converters reorder text (columns, tables, footnotes), so words are counted and not aligned.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

# Chinese, Japanese and Thai put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_LONGEST_WORD = 100
_RUN = 3
"""This many words in a row tell one passage from another."""


def words_of(text: str) -> list[str]:
    """The text's words, with letter case and ligatures evened out."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def missing_passages(original: str, result: str) -> list[str]:
    """The lines of `original` that have words which `result` lacks, each cut down to the part that has them."""
    lines = [line for line in map(str.split, original.splitlines()) if line]
    words: list[str] = []
    places: list[tuple[int, int]] = []  # For each word: its line, and which piece of that line it is in.
    for line_number, line in enumerate(lines):
        for piece_number, piece in enumerate(line):
            for word in words_of(piece):
                words.append(word)
                places.append((line_number, piece_number))

    missing_pieces: dict[int, list[int]] = {}
    for index in _missing_words(words, words_of(result)):
        line_number, piece_number = places[index]
        missing_pieces.setdefault(line_number, []).append(piece_number)
    return [" ".join(lines[number][pieces[0] : pieces[-1] + 1]) for number, pieces in missing_pieces.items()]


def _missing_words(words: Sequence[str], result: Sequence[str]) -> Iterator[int]:
    """The indexes of the words that `result` has no counterpart for.

    Words that kept their neighbours are matched first. Otherwise a lost sentence would use up the "the" of one
    that was kept, and the wrong one would be blamed.
    """
    result_runs = set(_runs(result, _RUN))
    in_context = [False] * len(words)
    for start, run in enumerate(_runs(words, _RUN)):
        if run in result_runs:
            in_context[start : start + _RUN] = [True] * _RUN

    spare = Counter(result)
    vocabulary = set(spare)
    spare.subtract(word for word, is_matched in zip(words, in_context, strict=True) if is_matched)
    joined = {"".join(run) for length in range(2, _RUN + 1) for run in _runs(result, length)}
    unmatched = []
    for index, word in enumerate(words):
        if in_context[index]:
            continue
        if spare[word] > 0:
            spare[word] -= 1
        else:
            unmatched.append(index)
    for index in unmatched:
        word = words[index]
        if not (word in joined or _is_part_of_a_word(words, index, vocabulary) or _take_pieces(word, spare)):
            yield index


def _take_pieces(word: str, spare: Counter[str]) -> bool:
    """Use up spare words that together spell this one, as a line's number and its first word do."""
    spellings: dict[int, list[str]] = {0: []}  # By how much of the word they cover.
    for start in range(len(word) if len(word) <= _LONGEST_WORD else 0):
        for stop in range(start + 1, len(word) + 1) if start in spellings else ():
            if spare[word[start:stop]] > 0:
                spellings.setdefault(stop, [*spellings[start], word[start:stop]])
    spare.subtract(spellings.get(len(word), ()))
    return len(word) in spellings


def _is_part_of_a_word(words: Sequence[str], index: int, vocabulary: set[str]) -> bool:
    """Whether the result joins it to its neighbours, as it does a word that was hyphenated."""
    nearby = words[max(index - _RUN + 1, 0) : index + _RUN]
    own = min(index, _RUN - 1)
    return any(
        "".join(nearby[start:stop]) in vocabulary
        for start in range(own + 1)
        for stop in range(max(own + 1, start + 2), len(nearby) + 1)
    )


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(length)), strict=False)
