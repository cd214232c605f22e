"""Plain text: paragraphs, underlined headings, lists, and preformatted parts exactly as they are."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.model.blocks import Block, Code, Document, Heading, ListBlock, Paragraph, literal
from kb_assets.model.items import Metadata

_PASSAGE = re.compile(r"(?:^[^\S\n]*+\S.*\n?)+", re.MULTILINE)
_RULE = re.compile(r"([=~^*_-])\1{2,}")
_ITEM = re.compile(r"\s*(?:[-*+•]|(\d{1,3})[.)])\s+")
_COLUMNS = re.compile(r"[^\s.!?](?: {3,}|\t+)\S|[│┃─━═║]|[+|][-=]{3}")
_NARROWEST_WRAP = 40


def _convert(job: Job) -> Document:
    text = job.text().replace("\f", "\n")
    job.account.add_visible(text)
    return document(_blocks(text), Metadata(), job.name)


def _blocks(text: str) -> Iterator[Block]:
    rules: dict[str, int] = {}  # A style of underline takes its level from when it first appears.
    code: tuple[int, int] | None = None
    for passage in _PASSAGE.finditer(text):
        lines = passage[0].removesuffix("\n").split("\n")
        heading, rule, lines = _take_heading(lines)
        is_code = bool(lines) and _is_preformatted(lines)
        if code and (heading or not is_code):
            yield Code(text[slice(*code)])
            code = None
        if heading:
            yield Heading(rules.setdefault(rule, len(rules) + 1), literal(heading))
        if is_code:  # It runs on over blank lines.
            end = passage.end() - passage[0].endswith("\n")
            code = (code[0] if code else end - len("\n".join(lines)), end)
        elif lines and not (len(lines) == 1 and _RULE.fullmatch(lines[0].strip())):
            yield from _prose(lines)
    if code:
        yield Code(text[slice(*code)])


def _take_heading(lines: list[str]) -> tuple[str, str, list[str]]:
    """An underlined first line, the character that underlines it, and the lines after."""
    start = int(len(lines) > 2 and bool(_RULE.fullmatch(lines[0].strip())))
    if len(lines) > start + 1 and _RULE.fullmatch(rule := lines[start + 1].strip()):
        title = lines[start].strip()
        if len(title) <= 2 * len(rule) + 10 and re.search(r"\w", title) and not _COLUMNS.search(title):
            return title, rule[0], lines[start + 2 :]
    return "", "", lines


def _is_preformatted(lines: list[str]) -> bool:
    unmarked = [_ITEM.sub("", line, count=1) if _ITEM.match(line) else line.strip() for line in lines]
    if sum(bool(_COLUMNS.search(line)) for line in unmarked) >= max(2, len(lines) / 2):
        return True
    indented = [line[0] in " \t" for line in lines]
    if not (all(indented) or any(indented[1:])) or _ITEM.match(lines[0]):
        return False
    # Licences and RFCs indent their prose too.
    words = " ".join(unmarked).split()
    wordy = sum(word.strip(".,;:!?()\"'").replace("-", "").isalpha() for word in words) >= 0.75 * len(words)
    return not (wordy and (len(words) >= 6 * len(lines) or words[-1].endswith((".", "。"))))


def _prose(lines: list[str]) -> Iterator[Block]:
    marks = {index: mark for index, line in enumerate(lines) if (mark := _ITEM.match(line))}
    numbers = [int(mark[1]) for mark in marks.values() if mark[1]]
    in_order = len(numbers) == len(marks) and all(after == before + 1 for before, after in pairwise(numbers))
    if not marks or (numbers and not in_order) or (len(marks) == 1 and 0 not in marks):
        yield _paragraph(lines)
        return
    if first := min(marks):
        yield _paragraph(lines[:first])
    items = (
        (_paragraph([lines[start][marks[start].end() :], *lines[start + 1 : stop]]),)
        for start, stop in pairwise([*marks, len(lines)])
    )
    yield ListBlock(tuple(items), numbers[0] if numbers else None)


def _paragraph(lines: list[str]) -> Paragraph:
    """Lines that were wrapped to a width are joined. Other line breaks, as in an address or a log, stay."""
    lines = [line.strip() for line in lines]
    width = max(*map(len, lines), _NARROWEST_WRAP)
    parts = [lines[0]]
    for before, line in pairwise(lines):
        is_full = len(before) + len(line.partition(" ")[0]) >= 0.85 * width
        is_entry = re.match(r"[\[<\d]|[\w ]{1,30}: ", line)
        parts += [" " if is_full and not is_entry else "\n", line]
    return Paragraph(literal("".join(parts)))


CONVERTER = Converter(_convert)
