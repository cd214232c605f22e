"""Runs tesseract on one page, whichever way up it lies."""

import io
import os
import re
import subprocess
from collections.abc import Container, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from PIL import Image

from kb_assets.cleaning.ocr.pixels import render
from kb_assets.cleaning.ocr.rules import PAGE_POINTS, straightened, take_rules
from kb_assets.cleaning.ocr.scans import ILLEGIBLE, Reading
from kb_assets.cleaning.ocr.tables import Placed, read_tables
from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.grid import Grid
from kb_assets.cleaning.pages.words import Box
from kb_assets.cleaning.pages.wrapping import is_unspaced, unwrap, vocabulary
from kb_assets.model.blocks import Block, Paragraph, literal
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture

_SECONDS = 120
_SURE = 75  # Tesseract's confidence, out of 100. Print that is upside down, and foliage, get about 30.
_SURE_OF_A_FIGURE = 85  # A misread digit often gets 75 to 80, and few right ones get less than this.
_PLAUSIBLE = 50
_FEWEST_TO_TURN_FOR = 12  # Characters.
_ANY_LAYOUT, _ONE_BLOCK = "3", "6"  # Tesseract's modes of page segmentation.
_SMALL = 1000  # Pixels. Print on a smaller image is usually too fine for tesseract as it is.


class _Word(NamedTuple):
    paragraph: tuple[str, str]
    line: str
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str

    def box(self, scale: float = 1) -> Box:
        sides = self.left, self.top, self.left + self.width, self.top + self.height
        return Box(*(side / scale for side in sides))


class _Page(NamedTuple):
    """A page that was read one way up."""

    image: Image.Image
    """Without the rules of its tables."""
    drawing: Drawing
    words: list[_Word]


def recognize(capture: Capture, number: int, languages: str) -> Reading:
    image = render(capture, number)
    if max(image.size) < _SMALL:
        image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS)
    page = _upright(image, languages)
    scale = max(page.image.size) / PAGE_POINTS
    tables = _tables(page, scale, languages)
    loose = [word for word in page.words if not any(grid.box.holds(word.box(scale)) for grid in tables)]
    paragraphs = [list(words) for _, words in groupby(loose, lambda word: word.paragraph)]
    texts = [
        [list(line) for _, line in groupby(words, lambda word: word.line)]
        for words in paragraphs
        if _confidence(words) >= _PLAUSIBLE and any(word.text[0].isalnum() for word in words)
    ]
    known = vocabulary(_text(line) for lines in texts for line in lines)
    placed: list[tuple[Box, Block]] = [(lines[0][0].box(scale), _paragraph(lines, known)) for lines in texts]
    for grid in tables:
        box = grid.box
        above = [
            index for index, (other, _) in enumerate(placed) if other.y < box.top and other.left < box.right
        ]
        placed.insert(max(above, default=-1) + 1, (box, grid.table(known)))
    return tuple(block for _, block in placed)


def _tables(page: _Page, scale: float, languages: str) -> list[Grid]:
    def read(image: Image.Image) -> Placed:
        words = _words(image, languages, _ONE_BLOCK)
        return [
            (word.text if _is_legible(word) else ILLEGIBLE, word.box())
            for word in words
            if word.text.strip("|_[]")  # What is left of a rule.
        ]

    return read_tables(page.image, page.drawing, [(word.text, word.box(scale)) for word in page.words], read)


def _is_legible(word: _Word) -> bool:
    """A figure or a code has to be read surely, since a reader cannot tell a wrong one from its spelling."""
    if any(map(str.isdigit, word.text)):
        return word.confidence >= _SURE_OF_A_FIGURE
    return word.confidence >= (_PLAUSIBLE if word.text.isalpha() and len(word.text) > 3 else _SURE)


def _upright(image: Image.Image, languages: str) -> _Page:
    """By trial: tesseract's own detection of orientation gives up on a page with few lines."""
    tried: list[tuple[int, float, _Page]] = []
    for angle in (0, 180, 270, 90):
        page = _read(image.rotate(angle, expand=True), languages)
        words = page.words
        # It reads some lines that run down the page, but not in their order.
        level = [word for word in words if word.width >= word.height or len(word.text) < 4]
        if _characters(words) < _FEWEST_TO_TURN_FOR and not tried:
            return page if _confidence(words) >= _SURE else page._replace(words=[])
        if _confidence(words) >= _SURE and _characters(level) > 0.8 * _characters(words):
            return page
        tried.append((_characters([w for w in level if w.confidence >= _SURE]), _confidence(words), page))
    _, confidence, page = max(tried, key=lambda trial: trial[:2])
    return page if confidence >= _PLAUSIBLE else _Page(page.image, Drawing(), [])


def _read(image: Image.Image, languages: str) -> _Page:
    drawing, without_rules = take_rules(straightened(image))
    return _Page(without_rules, drawing, list(_words(without_rules, languages)))


def _words(image: Image.Image, languages: str, layout: str = _ANY_LAYOUT) -> Iterator[_Word]:
    pixels = io.BytesIO()
    image.save(pixels, "PPM")
    try:
        done = subprocess.run(
            ["tesseract", "stdin", "stdout", "-l", languages, "--psm", layout, "-c", "tessedit_create_tsv=1"],
            input=pixels.getvalue(),
            capture_output=True,
            timeout=_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # Pages are read side by side instead.
        )
    except subprocess.TimeoutExpired:
        raise ItemError(f"has a page that tesseract did not read within {_SECONDS} s; exclude it") from None
    complaint = done.stderr.decode(errors="replace").strip()
    # It carries on with the other languages, and so would misread this one.
    if lacking := re.search(r"Failed loading language '(.+)'", complaint):
        raise ItemError(
            f"needs OCR, but tesseract lacks the language `{lacking[1]}`; install it, or correct "
            "`cleaning.ocr.languages` (`tesseract --list-langs` names those installed)"
        )
    if done.returncode:
        raise ItemError(f"could not be read by tesseract ({complaint[-200:]}); scan it again, or exclude it")
    for row in done.stdout.decode().split("\n")[1:]:
        match row.split("\t"):
            case ["5", _, block, paragraph, line, _, left, top, width, height, sure, text] if text.strip():
                yield _Word(
                    (block, paragraph),
                    line,
                    int(left),
                    int(top),
                    int(width),
                    int(height),
                    float(sure),
                    text.strip(),
                )


def _characters(words: Sequence[_Word]) -> int:
    return sum(len(word.text) for word in words)


def _confidence(words: Sequence[_Word]) -> float:
    return sum(word.confidence * len(word.text) for word in words) / max(_characters(words), 1)


def _text(line: Sequence[_Word]) -> str:
    return line[0].text + "".join(
        word.text if is_unspaced(before.text[-1]) and is_unspaced(word.text[0]) else f" {word.text}"
        for before, word in pairwise(line)
    )


def _paragraph(lines: Sequence[Sequence[_Word]], known: Container[str]) -> Paragraph:
    """A line that stops short, or has columns, keeps its break."""
    widths = [max(w.left + w.width for w in line) - min(w.left for w in line) for line in lines]
    text = _text(lines[0])
    for (before, line), width in zip(pairwise(lines), widths, strict=False):
        columns = any(b.left - a.left - a.width > 3 * max(a.height, b.height) for a, b in pairwise(before))
        wrapped = width + line[0].width >= 0.85 * max(widths) and not columns
        text = unwrap(text, _text(line), known) if wrapped else f"{text}\n{_text(line)}"
    return Paragraph(literal(text))
