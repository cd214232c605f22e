"""Divides a page into zones, so that a table is not read together with the prose or the table beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kb_assets.cleaning.pages.drawing import Drawing, Rule
from kb_assets.cleaning.pages.tables.phrases import Phrase, TextLine, text_lines
from kb_assets.cleaning.pages.words import Box, Word

_FEWEST_PROSE_LINES = 4
_NARROWEST_PROSE = 11  # Ems.


def zones(lines: Sequence[TextLine], drawing: Drawing) -> Iterator[Sequence[TextLine]]:
    """The lines of each part of the page: what a stack of rules spans, each column, and what is above and below."""
    for box in _stacks(drawing):
        if _stands_beside_text(box, lines):
            words = [word for line in lines for word in line.words]
            yield text_lines([word for word in words if box.holds(word.box)], drawing.verticals)
            lines = text_lines([word for word in words if not box.holds(word.box)], drawing.verticals)
    gutters = _gutters(lines, drawing)
    if not gutters:
        yield lines
        return
    parts: dict[tuple[str, ...], list[Word]] = defaultdict(list)
    for word in (word for line in lines for word in line.words):
        parts[tuple(_side(word.box, gutter) for gutter in gutters)].append(word)
    for words in parts.values():
        yield text_lines(words, drawing.verticals)


def _side(box: Box, gutter: Rule) -> str:
    if box.y < gutter.start:
        return "above"
    if box.y > gutter.end:
        return "below"
    return "left" if box.x < gutter.at else "right"


def _stacks(drawing: Drawing) -> list[Box]:
    """The areas that three or more rules of one width span, with room for a header above the first."""
    alike: dict[tuple[int, int], list[Rule]] = defaultdict(list)
    for rule in drawing.horizontals:
        if rule.end - rule.start > 70:
            alike[round(rule.start / 4), round(rule.end / 4)].append(rule)
    return [
        Box(rules[0].start, rules[0].at - 14, rules[0].end, rules[-1].at)
        for rules in alike.values()
        if len(rules) > 2
    ]


def _stands_beside_text(box: Box, lines: Sequence[TextLine]) -> bool:
    """Whether the area holds whole rows, labels and all, and other text stands beside it."""
    level = [line for line in lines if box.top < line.box.y < box.bottom]
    inside = [[phrase for phrase in line.phrases if box.holds(phrase.box)] for line in level]
    if sum(len(phrases) < len(line.phrases) for phrases, line in zip(inside, level, strict=True)) < 3:
        return False
    if any(p.box.left < box.left - 3 or p.box.right > box.right + 3 for phrases in inside for p in phrases):
        return False
    rows = [phrases for phrases in inside if len(phrases) > 1]
    labelled = [phrases for phrases in rows if sum(map(str.isalpha, phrases[0].text)) > 2]
    # Rules that leave out the first column, as between the rows of a merged label, have just that beside them.
    beside = [[phrase for phrase in line.phrases if not box.holds(phrase.box)] for line in level]
    is_stub = all(
        len(phrases) < 2 and all(p.box.x < box.x and len(p.words) < 6 for p in phrases) for phrases in beside
    )
    return len(labelled) >= max(3, 0.6 * len(rows)) and not is_stub


def _gutters(lines: Sequence[TextLine], drawing: Drawing) -> list[Rule]:
    """The white strips that divide a column of prose from what stands beside it."""
    phrases = [phrase for line in lines for phrase in line.phrases]
    gutters: list[Rule] = []
    for block in sorted(_prose_blocks(phrases), key=len, reverse=True):
        box, size = Box.around(phrase.box for phrase in block), block[0].size
        level = [
            phrase for phrase in phrases if box.top < phrase.box.y < box.bottom and not phrase.is_item_mark
        ]
        if _has_label(block, level):
            continue
        for at in (box.left - 0.4 * size, box.right + 0.4 * size):
            beside = [p for p in level if (p.box.right < at if at < box.left else p.box.left > at)]
            is_known = any(
                abs(at - other.at) < 4 * size and other.start <= box.y <= other.end for other in gutters
            )
            if is_known or len({round(p.box.bottom) for p in beside}) < min(0.6 * len(block), 4):
                continue
            if not _is_between_rules(box, at, size, drawing):
                gutters.append(_extended(at, box, size, lines, drawing))
    return gutters


def _prose_blocks(phrases: Sequence[Phrase]) -> Iterator[list[Phrase]]:
    """Paragraphs: long lines of words, of about one width, each just below the last."""
    blocks: list[list[Phrase]] = []
    for phrase in phrases:
        box, size = phrase.box, phrase.size
        if box.width < _NARROWEST_PROSE * size or len(phrase.words) < 4:
            continue
        for block in blocks[-6:]:
            last = block[-1].box
            is_below = 0 < box.bottom - last.bottom < 1.7 * size and abs(box.left - last.left) < 2 * size
            if is_below and abs(box.right - last.right) < 0.25 * box.width:
                block.append(phrase)
                break
        else:
            blocks.append([phrase])
    for block in blocks:
        # Labels start with a capital each. The lines of a paragraph start in mid-sentence.
        in_mid_sentence = sum(not phrase.text[0].isupper() for phrase in block[1:])
        if len(block) >= _FEWEST_PROSE_LINES and in_mid_sentence >= 0.6 * (len(block) - 1):
            yield block


def _is_between_rules(box: Box, x: float, size: float, drawing: Drawing) -> bool:
    """Whether rules above and below the paragraph tie it to what is beside it, as those of a row do."""
    heights = [
        rule.at for rule in drawing.horizontals if rule.start < x - 2 * size and x + 2 * size < rule.end
    ]
    room = (12 if len(heights) > 2 else 3) * size  # The cell beside it may be longer.
    has_rule_above = any(box.top - 1.5 * size < y < box.y for y in heights)
    return has_rule_above and any(box.y < y < box.bottom + room for y in heights)


def _extended(x: float, prose: Box, size: float, lines: Sequence[TextLine], drawing: Drawing) -> Rule:
    """A gutter from the prose upwards and downwards, until text, a rule or a wide table crosses it."""
    stops = [rule.at for rule in drawing.horizontals if rule.start < x - 2 * size and x + 2 * size < rule.end]
    for line in lines:
        in_prose_column = [p for p in line.phrases if p.box.gap(prose) < 0 and not p.is_item_mark]
        is_crossed = any(p.box.left < x - 0.3 * size and x + 0.3 * size < p.box.right for p in line.phrases)
        if is_crossed or (len(in_prose_column) > 1 and _is_wide_row(line, x)):
            stops.append(line.box.bottom if line.box.y < prose.y else line.box.top)
    top = max([y for y in stops if y <= prose.top + 1], default=-1e9)
    return Rule(x, top, min([y for y in stops if y >= prose.bottom - 1], default=1e9))


def _is_wide_row(line: TextLine, x: float) -> bool:
    """Whether the line has cells, and no prose, on both sides of a gutter."""
    left = sum(phrase.box.x < x for phrase in line.phrases)
    is_terse = all(len(phrase.words) < 5 for phrase in line.phrases[1:])
    return is_terse and 2 <= left <= len(line.phrases) - 2


def _has_label(block: Sequence[Phrase], level: Sequence[Phrase]) -> bool:
    """Whether the paragraph is a wrapped cell: its first line starts with a label that has little under it."""
    first = block[0].box
    labels = [
        phrase for phrase in level if phrase.box.right < first.left and phrase.box.is_level_with(first, 0.8)
    ]
    if not labels:
        return False
    under = [phrase for phrase in level if phrase.box.gap(labels[0].box) < 0]
    return len(labels[0].words) < 5 and len(under) <= len(block) / 2
