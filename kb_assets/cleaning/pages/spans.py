"""Cuts and joins text that has links or struck-out words in it."""

from collections.abc import Iterable

from msgspec.structs import replace

from kb_assets.model.blocks import Span, Text


def sliced(text: Text, start: int, end: int | None = None) -> Text:
    """The characters from `start` up to `end`, in their styles."""
    spans, offset = [], 0
    for span in text:
        if part := span.text[max(start - offset, 0) : None if end is None else max(end - offset, 0)]:
            spans.append(replace(span, text=part))
        offset += len(span.text)
    return tuple(spans)


def merged(spans: Iterable[Span]) -> Text:
    """Joins neighbours of one style. A space between two of them takes their style, so a wrapped link is one link."""
    runs: list[list[Span]] = []
    for span in spans:
        if runs and _style(runs[-1][0]) == _style(span):
            runs[-1].append(span)
        elif len(runs) > 1 and runs[-1] == [Span(" ")] and _style(runs[-2][0]) == _style(span):
            space = runs.pop()
            runs[-1] += [*space, span]
        elif span.text:
            runs.append([span])
    return tuple(replace(run[0], text="".join([span.text for span in run])) for run in runs)


def _style(span: Span) -> tuple[str | None, bool]:
    return span.link, span.struck
