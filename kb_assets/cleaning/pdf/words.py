"""A page's words, in the order in which their lines are drawn, each with its place and style.

PDFium guesses where words end, and some programs mislead it. So its words are cut into fragments wherever
the font or the baseline changes, and fragments are joined again wherever they touch.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

import pypdfium2 as pdfium

from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.words import RIGHT_TO_LEFT, Box, Word, rows
from kb_assets.cleaning.pdf.annotations import Annotations
from kb_assets.cleaning.pdf.characters import LINE_END_HYPHEN, Characters, Look
from kb_assets.cleaning.pdf.fields import with_answers_in_place
from kb_assets.cleaning.pdf.fractions import with_fractions
from kb_assets.cleaning.pdf.frame import Frame
from kb_assets.cleaning.pdf.graphics import read_drawing
from kb_assets.cleaning.pdf.hiding import Hiding
from kb_assets.cleaning.pdf.latecomers import TOUCHING, is_next_to, line_order
from kb_assets.cleaning.pdf.marks import Marks
from kb_assets.cleaning.pdf.right_to_left import in_logical_order, is_reordered, left_to_right, respelled
from kb_assets.cleaning.symbols import as_drawn, is_symbol_font, replaced_font
from kb_assets.support.surrogates import joined_surrogates

_SPACES = r" \t\r\n\xa0\u2000-\u200a"
_FRAGMENT = re.compile(rf"\.{{4,}}|(?:[^{_SPACES}\x02.]|\.(?!\.{{3}}))+\x02?|\x02")
_NO_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", LINE_END_HYPHEN: "-"})
_LIGATURE = re.compile(r"ff[il]?|f[il]")
_ORDINAL = re.compile(r"(?:st|nd|rd|th|er|re|ère|ème|TM|SM)\W*")
_RAISED_NUMERATOR = re.compile(r"(.*\d)\^(\d+[/⁄])")
_PLAIN_WORD = re.compile(r"([A-Za-z]+)[.,;:]?")
_LEADERS = ("....", ". . .")
_ITEM_NUMBER = re.compile(r"^\d{1,3}[.)](?=\s)", re.MULTILINE)
_LETTERS_ON_OWN_LINES = re.compile(r"\n[^\W\d]\r\n[^\W\d]\r\n[^\W\d]\r")
_STAND_IN_FONT = "OpenSymbol"
_TOUCHING = 0.09  # Ems. The thinnest spaces are about twice as wide.
_ASCENT = 0.8  # The share of an em that is above the baseline.


@dataclass(frozen=True)
class PageText:
    words: list[Word]
    """Those that run across, up or down the page. Most have the angle 0."""
    slanted: list[Word]
    """Those at any other angle, such as a watermark."""
    off_page: list[Word]
    hidden: list[Word]
    """Those that are clipped away, painted over or otherwise leave no ink."""
    unmapped: int
    """How many characters were left out because their font does not say which they are."""
    plain: str
    """The text as PDFium hands it over, to check the result against."""
    drawing: Drawing
    frame: Frame
    turned: bool
    """Most of the text runs up or down the page, or is upside down."""


class _Fragment(NamedTuple):
    start: int
    end: int
    look: Look


def read_text(page: pdfium.PdfPage, annotations: Annotations) -> PageText:
    textpage = page.get_textpage()
    characters = Characters(textpage)
    fragments, unmapped = _fragments(characters)
    angles: Counter[int] = Counter()
    for start, end, look in fragments:
        angles[look.angle] += end - start
    square = [angle for angle in angles if angle % 90 == 0]
    main = max(square, key=angles.__getitem__, default=page.get_rotation())
    if 2 * angles[page.get_rotation()] > angles[main]:  # Sideways names may outweigh a table of ticks.
        main = page.get_rotation()
    turned = main != page.get_rotation()
    if turned:  # PDFium puts the lines in the order in which they stand on the screen.
        textpage.close()
        page.set_rotation(main)
        textpage = page.get_textpage()
        characters = Characters(textpage)
        fragments, unmapped = _fragments(characters)
    frame = Frame.of(page.get_bbox(), main)
    hiding = Hiding(page, frame, characters, annotations.paints)
    fragments, hidden = _by_hiding(characters, fragments, frame, hiding)
    drawing = read_drawing(page, frame)
    marks = Marks(drawing, annotations, frame)
    words = _words(characters, [each for each in fragments if each.look.angle == main], frame, marks)
    for angle in [angle for angle in angles if angle != main]:
        own = Frame.of(page.get_bbox(), angle)
        words += [
            word._replace(box=frame.converted(word.box, own), angle=(angle - main) % 360)
            for word in _words(
                characters, [each for each in fragments if each.look.angle == angle], own, None
            )
        ]
    textpage.close()
    shown, off_page = _by_visibility(words, Box(0, 0, frame.width, frame.height))
    square_words = with_fractions([word for word in shown if word.angle % 90 == 0])
    return PageText(
        words=marks.with_symbols(with_answers_in_place(square_words, annotations.fields, frame)),
        slanted=[word for word in shown if word.angle % 90],
        off_page=off_page,
        hidden=hidden,
        unmapped=unmapped,
        plain=_plain(characters.text, words),
        drawing=drawing,
        frame=frame,
        turned=turned,
    )


def _by_hiding(
    characters: Characters, fragments: list[_Fragment], frame: Frame, hiding: Hiding
) -> tuple[list[_Fragment], list[Word]]:
    """The fragments that show, and the words that do not."""
    if not hiding.is_possible:
        return fragments, []
    shown: list[_Fragment] = []
    hidden: list[_Fragment] = []
    for each in fragments:
        box = characters.box(each.start, each.end - 1, frame)
        (hidden if hiding.hides(characters.text_object(each.start), box) else shown).append(each)
    return shown, _words(characters, hidden, frame, None)


def _by_visibility(words: Sequence[Word], page: Box) -> tuple[list[Word], list[Word]]:
    """The words on the page, and those outside it. A line that only runs over the edge stays whole."""
    shown: list[Word] = []
    outside = []
    for before, word in zip([None, *words], words, strict=False):
        if page.holds(word.box) or (
            shown
            and shown[-1] is before
            and before.box.is_level_with(word.box)
            and before.box.gap(word.box) < 0.7 * word.style.size
        ):
            shown.append(word)
        else:
            outside.append(word)
    return shown, outside


def _plain(text: str, words: Sequence[Word]) -> str:
    """PDFium's text, unless its guesses about words cannot be trusted. Then it is the words, a row to a line."""
    if RIGHT_TO_LEFT.search(text) or text.count("\n") > len(words) or _LETTERS_ON_OWN_LINES.search(text):
        return "\n".join(" ".join(word.text for word in row) for row in rows(words))
    return _ITEM_NUMBER.sub("", text.replace(LINE_END_HYPHEN, "-\n"))  # A list keeps those as its structure.


def _fragments(characters: Characters) -> tuple[list[_Fragment], int]:
    """The runs of characters that look alike, and how many characters no font explains."""
    fragments, unmapped = [], 0
    for found in _FRAGMENT.finditer(characters.text):
        (start, end), text = found.span(), found[0]
        look = characters.look(start)
        if len(text) > 1 and _is_unmapped(characters, found, look):
            unmapped += len(text)
            continue
        # A unit, as in "40µm", or a note's mark, as in "140¹,", may be in the middle.
        letters = _PLAIN_WORD.fullmatch(text)
        if len(text) == 1 or (letters and characters.look(start + letters.end(1) - 1) == look):
            fragments.append(_Fragment(start, end, look))
            continue
        for look, run in groupby(range(start, end), characters.look):
            indexes = list(run)
            fragments.append(_Fragment(indexes[0], indexes[-1] + 1, look))
    return fragments, unmapped


def _is_unmapped(characters: Characters, found: re.Match[str], look: Look) -> bool:
    if is_symbol_font(look.font) or _STAND_IN_FONT in look.font:
        return False
    if characters.is_unmapped(found.start()) and characters.is_unmapped(
        (found.start() + found.end() - 1) // 2
    ):
        return True
    return 2 * len(_NO_CHARACTER.findall(found[0].rstrip(LINE_END_HYPHEN))) > len(found[0])


def _spelling(characters: Characters, fragment: _Fragment) -> str:
    start, end, look = fragment
    text = characters.text[start:end]
    if is_symbol_font(look.font):
        text = "".join(_as_drawn(character, look.font) for character in text)
    elif _STAND_IN_FONT in look.font and not _is_bullet(characters, fragment):
        text = "".join(as_drawn(character, replaced_font(character)) for character in text)
    if text.isascii():
        return text.replace(LINE_END_HYPHEN, "-")
    return joined_surrogates(text.translate(_LIGATURES))


def _is_bullet(characters: Characters, fragment: _Fragment) -> bool:
    """Whether it opens a line, and is the code of one of the bullets that Word and PowerPoint offer."""
    start, end, _ = fragment
    text = characters.text
    is_alone = (
        end == start + 1 and text[start - 1 : start] in ("", "\n") and not text[end : end + 1].isdigit()
    )
    is_defined = text[end : end + 3].lstrip().startswith("=")  # As in "λ = 500 nm".
    return is_alone and not is_defined and text[start] in "\uf06c\uf06e\uf071\uf075\uf076\uf0a7\uf0b7\uf0d8"


def _as_drawn(character: str, font: str) -> str:
    """What a character of Symbol or Wingdings shows. Some files say so themselves, and others store its code."""
    is_as_shown = character in "×÷µ¬©®•…ƒ€™·" or (
        not character.isalpha() and character < "\x7f" and "Symbol" in font
    )
    return character if is_as_shown else as_drawn(character, font)


def _words(
    characters: Characters, fragments: Sequence[_Fragment], frame: Frame, marks: Marks | None
) -> list[Word]:
    """Places fragments that run in one direction, and joins those that touch."""
    words: list[Word] = []
    before, before_end, before_index = None, 0, -1
    placed = list(_placed(characters, fragments, frame, marks))
    has_right_to_left = RIGHT_TO_LEFT.search(characters.text)
    for index in range(len(placed)) if has_right_to_left else line_order([word for _, word in placed]):
        (start, end, _), word = placed[index]
        is_moved, before_index = index != before_index + 1, index
        # A symbol font's bullets may have no characters.
        opens_line = start == 0 or characters.text[start - 1] == "\n"
        if not word.text.isprintable():
            word = word._replace(
                text=_NO_CHARACTER.sub("•" if opens_line and end == start + 1 else "", word.text)
            )
            if not word.text:
                continue
        between = None if is_moved else range(before_end, start)
        if before and _touches(before, word, characters, between):
            words[-1] = _joined(words[-1], before, word)
        else:
            words.append(word)
        before, before_end = word, end
    if has_right_to_left:
        indexes = [found.start() for found in re.finditer(" ", characters.text)]
        words = in_logical_order(words, [characters.box(index, index, frame) for index in indexes])
    return _with_true_sizes(words)


def _placed(
    characters: Characters, fragments: Sequence[_Fragment], frame: Frame, marks: Marks | None
) -> Iterator[tuple[_Fragment, Word]]:
    """Each fragment as a word in its place, cut further where it turns out to be several."""
    has_right_to_left = RIGHT_TO_LEFT.search(characters.text)
    for fragment in fragments:
        start, end, look = fragment
        size, box = look.style.size, characters.box(start, end - 1, frame)
        word = _word(characters, fragment, box, frame)
        if has_right_to_left and RIGHT_TO_LEFT.search(word.text):
            parts = [
                (fragment, word._replace(text=text, box=word.box._replace(left=own.left, right=own.right)))
                for text, own in respelled(characters, start, end, frame, size)
            ]
        elif has_right_to_left and not look.angle and is_reordered(characters, start, end, frame):
            text, own = left_to_right(characters, start, end, frame)
            parts = [
                (fragment, word._replace(text=text, box=word.box._replace(left=own.left, right=own.right)))
            ]
        elif end - start > 1 and (
            box.right - box.left > (0.66 * (end - start) + 0.4) * size
            or box.bottom - box.top > 1.7 * size
            or (marks and marks.strikes_part_of(word))
        ):
            parts = [
                (part, _word(characters, part, characters.box(part.start, part.end - 1, frame), frame))
                for part in _parts(characters, fragment, frame, marks)
            ]
        else:
            parts = [(fragment, word)]
        for part, word in parts:
            yield part, marks.applied(word) if marks else word


def _word(characters: Characters, fragment: _Fragment, box: Box, frame: Frame) -> Word:
    """A fragment as a word. Its box is one em high, since the heights that fonts claim differ widely."""
    start, _, look = fragment
    size = look.style.size
    if look.angle % 90:  # PDFium's boxes are upright, so they are too wide for a slanted letter.
        box = box._replace(left=box.left + size / 4, right=box.right - size / 4)
    if box.bottom - box.top < 4 * size:
        top = characters.baseline(start, frame) - _ASCENT * size
        box = Box(box.left, top, box.right, top + size)
    text = _with_caret(_spelling(characters, fragment), characters, fragment, frame)
    return Word(text, box, look.style, 0, look.content_id)


def _with_caret(text: str, characters: Characters, fragment: _Fragment, frame: Frame) -> str:
    """Sets apart the digits at a word's end that are raised by their shape alone, as Typst sets a note's mark."""
    stored = characters.text
    end = first = fragment.end - (len(text) - len(text.rstrip(".,;:)")))
    for index in reversed(range(fragment.start, end)):
        if stored[index] in "0123456789" and characters.is_raised_glyph(index, frame):
            first = index
        elif stored[index] != ",":
            break
    before = stored[first - 1 : first]
    if first == end or not before.strip():
        return text
    if before.isalnum() and characters.is_raised_glyph(first - 1, frame):
        return text
    cut = len(text) - (fragment.end - first)
    return f"{text[:cut]}^{text[cut:]}"


def _parts(
    characters: Characters, fragment: _Fragment, frame: Frame, marks: Marks | None
) -> Iterator[_Fragment]:
    """Cuts a fragment at gaps and line breaks that PDFium overlooked, and where a strike starts or ends."""
    start, end, look = fragment
    letters = [
        _word(characters, _Fragment(index, index + 1, look), characters.box(index, index, frame), frame)
        for index in range(start, end)
    ]
    letters = [marks.applied(letter) for letter in letters] if marks else letters
    for index, (before, letter) in enumerate(pairwise(letters), start + 1):
        is_apart = before.box.gap(letter.box) > 0.6 * look.style.size or not before.box.is_level_with(
            letter.box
        )
        if is_apart or before.struck != letter.struck:
            yield _Fragment(start, index, look)
            start = index
    yield _Fragment(start, end, look)


def _touches(before: Word, word: Word, characters: Characters, between: range | None) -> bool:
    """Whether two fragments are parts of one word. `between` is None unless they were drawn in turn."""
    if between is None:
        return is_next_to(before, word, TOUCHING) and before.struck == word.struck
    gap = (word.box.left - before.box.right) / max(before.style.size, word.style.size)
    # A browser gives a ligature the width of its ink, which is less than its place.
    touching = (
        2 * _TOUCHING if _LIGATURE.fullmatch(before.text) or _LIGATURE.fullmatch(word.text) else _TOUCHING
    )
    if gap > (touching if between else 0.6) or word.box.right < before.box.left:
        return False
    if characters.text.startswith(_LEADERS, between.stop) or before.text.startswith(_LEADERS):
        return False
    if before.struck != word.struck and before.text[-1].isalnum() and word.text[0].isalnum():
        return False
    if not before.box.is_level_with(word.box, 0.25):
        return False
    if not between:
        return True
    is_overhang = (
        before.text[-1] == "f" and gap > touching - 0.07
    )  # The hook of an f reaches into the space after it.
    if gap < -0.35 or is_overhang or RIGHT_TO_LEFT.search(before.text + word.text):
        return False
    return all(map(characters.is_guessed, between))


def _joined(word: Word, last: Word, fragment: Word) -> Word:
    """Adds a fragment to a word that ends in `last`."""
    is_main = (fragment.style.size, len(fragment.text)) > (word.style.size, len(word.text))
    main = fragment if is_main else word
    box = main.box._replace(
        left=min(word.box.left, fragment.box.left), right=max(word.box.right, fragment.box.right)
    )
    text = _before_fragment(word, last, fragment) + fragment.text
    if len(fragment.text) == 1 and unicodedata.combining(fragment.text):
        text = unicodedata.normalize("NFC", text)
    return main._replace(text=text, box=box)


def _before_fragment(word: Word, last: Word, fragment: Word) -> str:
    """The word's text, with the sign that keeps a raised or lowered fragment apart from it.

    A power or a note's mark gets a caret. Run together, 2 to the power of 31 would read as 231.
    """
    size, new_size = last.style.size, fragment.style.size
    rise = (last.box.bottom - 0.2 * size) - (fragment.box.bottom - 0.2 * new_size)
    is_smaller = new_size < 0.9 * size
    is_mark = fragment.text[0].isalnum() or fragment.text[0] in "-−"
    if rise > 0.2 * size and is_smaller and is_mark and last.style == word.style:
        return word.text if _ORDINAL.fullmatch(fragment.text) else f"{word.text}^"
    if not fragment.text[0].isdigit():
        return word.text
    if is_smaller and (fraction := _RAISED_NUMERATOR.fullmatch(word.text)):
        return f"{fraction[1]} {fraction[2]}"
    if not last.text[-1].isdigit():
        return word.text
    if size < 0.9 * new_size and abs(rise) > 0.1 * new_size:
        return f"{word.text} "
    if rise > 0.25 * size:
        return f"{word.text}^"
    return f"{word.text}_" if is_smaller and rise < -0.04 * size else word.text


def _with_true_sizes(words: list[Word]) -> list[Word]:
    """A bitmap font states no real size, so the usual height of its words stands in for one."""
    heights = [word.box.height for word in words if word.box.height >= 4 * word.style.size]
    if not heights:
        return words
    size = float(round(1.2 * median(heights)))
    return [
        word._replace(style=word.style._replace(size=size))
        if word.box.height >= 4 * word.style.size
        else word
        for word in words
    ]
