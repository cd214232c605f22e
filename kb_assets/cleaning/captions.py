"""WebVTT and SRT files. See docs/formats.md."""

import html
import re
from itertools import zip_longest

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.model.blocks import Document
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Metadata
from kb_assets.support.captions import paragraphs, parse_cues

_NAME_AND_TIMING = re.compile(r"^(?:.*+\n)?[ \t]*+[\d:.,]++[ \t]*+--?>.*", re.MULTILINE)
_TAG = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")


def _convert(job: Job) -> Document:
    source = job.text().strip("\ufeff \n")
    cues = parse_cues(source)
    is_vtt = source.startswith("WEBVTT")
    if source and not (cues or is_vtt or "-->" in source):
        raise ItemError("has no timed captions; give it the extension of its real format, or exclude it")
    job.account.add_visible(lambda: on_screen(source))
    language = re.search(r"^Language: *([\w-]+)", source.partition("\n\n")[0] * is_vtt, re.MULTILINE)
    return document(paragraphs(cues), Metadata(language=language[1] if language else None), job.name)


def on_screen(source: str) -> str:
    """The lines that a player shows, each once, since rolling captions show a line again as the next one comes."""
    lines: list[str] = []
    for passage in re.split(r"\n\s*\n", source.replace("\r\n", "\n")):
        if not passage.startswith(("WEBVTT", "NOTE", "STYLE", "REGION")) or "-->" in passage:
            lines += html.unescape(_TAG.sub("", _NAME_AND_TIMING.sub("", passage))).split("\n")
    shown = list(dict.fromkeys(line.strip() for line in lines if line.strip()))
    return "\n".join(
        line for line, after in zip_longest(shown, shown[1:], fillvalue="") if not after.startswith(line)
    )


CONVERTER = Converter(_convert)
