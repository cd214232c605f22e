"""Spells Hebrew and Arabic words from the places of their letters.

PDFium turns such text round by a guess about each line, which fails on what browsers print.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter

from kb_assets.cleaning.pages.words import (
    RIGHT_TO_LEFT,
    Box,
    Word,
    in_reading_order,
    is_right_to_left,
    lines_by_height,
    rows,
)
from kb_assets.cleaning.pdf.characters import Characters
from kb_assets.cleaning.pdf.frame import Frame

_WIDEST_IN_A_WORD = 0.18  # Ems between two letters that do not join.
_LEFT_TO_RIGHT = re.compile(r"[A-Za-z\d]+(?:[.,:/-][A-Za-z\d]+)*%?")
_PRESENTATION_FORM = re.compile(r"[\ufb1d-\ufdff\ufe70-\ufefc]+")
_MIRRORED_BRACKET = re.compile(r"^[)\]]|[(\[](?=\W*$)")
_PUNCTUATED_NUMBER = re.compile(
    r"(?P<stop>[.,;:!?])?(?P<percent>%)?(?P<number>\d[\d.,:/-]*%?)(?P<bracket>[(\[])?"
)
_MIRRORED = str.maketrans("()[]", ")(][")


def respelled(
    characters: Characters, start: int, end: int, frame: Frame, size: float
) -> Iterator[tuple[str, Box]]:
    """The words among these characters, from right to left, each with its box."""
    # The letters of a ligature share a box.
    glyphs = [
        ("".join(characters.text[index] for index in run), box)
        for box, run in groupby(range(start, end), lambda index: characters.box(index, index, frame))
    ]
    if glyphs[0][1].x >= glyphs[-1][1].x:  # PDFium turned it round, and each ligature with it.
        glyphs = [(text[::-1], box) for text, box in glyphs]
    letters = sorted((glyph for glyph in glyphs if not _is_vowel(glyph[0])), key=lambda glyph: -glyph[1].x)
    vowels = [glyph for glyph in glyphs if _is_vowel(glyph[0])]
    if not letters:
        letters, vowels = vowels, []
    for vowel, place in vowels:
        index = min(range(len(letters)), key=lambda index: abs(letters[index][1].x - place.x))
        letters[index] = (letters[index][0] + vowel, letters[index][1])
    first = 0
    for index in range(1, len(letters) + 1):
        if index == len(letters) or _are_apart(letters[index - 1], letters[index], size):
            texts, boxes = zip(*letters[first:index], strict=True)
            yield _logical("".join(texts)), Box.around(boxes)
            first = index


def is_reordered(characters: Characters, start: int, end: int, frame: Frame) -> bool:
    """Whether PDFium has swapped the parts of a Latin word that has digits, as it makes `-12AB` of `AB-12`."""
    text = characters.text[start:end]
    if not (re.search(r"[A-Za-z]", text) and re.search(r"\d", text)):
        return False
    boxes = [characters.box(index, index, frame) for index in range(start, end)]
    is_one_line = all(box.is_level_with(boxes[0]) for box in boxes)
    return is_one_line and any(after.right <= before.left for before, after in pairwise(boxes))


def left_to_right(characters: Characters, start: int, end: int, frame: Frame) -> tuple[str, Box]:
    """These characters in the order in which they stand, and their box."""
    boxes = {index: characters.box(index, index, frame) for index in range(start, end)}
    ordered = sorted(boxes, key=lambda index: boxes[index].x)
    return "".join(characters.text[index] for index in ordered), Box.around(boxes.values())


def in_logical_order(fragments: Sequence[Word], spaces: Sequence[Box]) -> list[Word]:
    """Whole words from a page's fragments, with those of each line in the order in which they are read."""
    leftwards = is_right_to_left(fragments)
    return [
        _with_true_ending(word, row) if leftwards else word
        for row in rows(_mended(fragments, spaces))
        for word in in_reading_order(row)
    ]


def _with_true_ending(word: Word, row: Sequence[Word]) -> Word:
    """In a right-to-left sentence, the full stop after a number stands at its left. `.30` would be a fraction."""
    found = _PUNCTUATED_NUMBER.fullmatch(word.text)
    if not found or not (found["stop"] or found["bracket"] or found["percent"]):
        return word
    is_in_a_sentence = len(row) == 1 or any(
        RIGHT_TO_LEFT.search(other.text) and 0 < other.box.left - word.box.right < 2 * word.style.size
        for other in row
    )
    ending = (found["percent"] or "") + (found["bracket"] or "").translate(_MIRRORED) + (found["stop"] or "")
    return word._replace(text=found["number"] + ending) if is_in_a_sentence else word


def _mended(fragments: Sequence[Word], spaces: Sequence[Box]) -> list[Word]:
    """Joins the parts of right-to-left words, which PDFium hands over in no reliable order."""
    drawn = {id(fragment): index for index, fragment in enumerate(fragments)}
    words: list[tuple[int, Word]] = []
    for line in lines_by_height(fragments):
        breaks = [space.x for space in spaces if space.width > 0.5 and space.is_level_with(line[0].box)]
        for position, part in enumerate(reversed(line)):
            if position and _goes_on_leftwards(words[-1][1], part, breaks):
                index, word = words.pop()
                word = word._replace(text=word.text + part.text, box=Box.around([word.box, part.box]))
                words.append((min(index, drawn[id(part)]), word))
            else:
                words.append((drawn[id(part)], part))
    return [_with_true_brackets(word) for _, word in sorted(words, key=itemgetter(0))]


def _goes_on_leftwards(word: Word, part: Word, spaces: Sequence[float]) -> bool:
    return (
        word.box.gap(part.box) < _WIDEST_IN_A_WORD * part.style.size
        and not any(part.box.right - 0.5 < x < word.box.left + 0.5 for x in spaces)
        and bool(RIGHT_TO_LEFT.search(word.text + part.text))
        and not re.search(r"[A-Za-z]", word.text[-1] + part.text[0])
    )


def _with_true_brackets(word: Word) -> Word:
    """A bracket is drawn as its mirror image, and some files store that."""
    if not RIGHT_TO_LEFT.search(word.text):
        return word
    return word._replace(text=_MIRRORED_BRACKET.sub(lambda found: found[0].translate(_MIRRORED), word.text))


def _are_apart(one: tuple[str, Box], other: tuple[str, Box], size: float) -> bool:
    """PDFium may put a bracket on the wrong side of a space. Arabic letters may stand as far apart in a word."""
    return one[1].gap(other[1]) > (0.6 if (one[0] + other[0]).isalpha() else 0.33) * size


def _is_vowel(text: str) -> bool:
    return all(map(unicodedata.combining, text))


def _logical(text: str) -> str:
    """Puts right what does not run from right to left: numbers and Latin letters."""
    text = _LEFT_TO_RIGHT.sub(lambda found: found[0][::-1], text)
    text = _PRESENTATION_FORM.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return re.sub(rf"(?<=[A-Za-z])(?={RIGHT_TO_LEFT.pattern}{{2}})", " ", text)
