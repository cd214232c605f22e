"""WebVTT and SRT files. See docs/formats.md."""

import re

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.model.blocks import Document
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Metadata
from kb_assets.support.captions import paragraphs, parse_cues


def _convert(job: Job) -> Document:
    source = job.text().strip("\ufeff \n")
    cues = parse_cues(source)
    is_vtt = source.startswith("WEBVTT")
    if source and not (cues or is_vtt or "-->" in source):
        raise ItemError("has no timed captions; give it the extension of its real format, or exclude it")
    language = re.search(r"^Language: *([\w-]+)", source.partition("\n\n")[0] * is_vtt, re.MULTILINE)
    return document(paragraphs(cues), Metadata(language=language[1] if language else None), job.name)


CONVERTER = Converter(_convert, version=1)
