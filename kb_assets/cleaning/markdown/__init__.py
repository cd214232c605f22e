"""Markdown and MDX, in the dialects of the common documentation generators. See docs/markdown.md."""

import re

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.markdown.front_matter import split_front_matter
from kb_assets.cleaning.markdown.walker import Walker
from kb_assets.model import media
from kb_assets.model.blocks import Document

_DOCUSAURUS_IMPORT = re.compile(r"""^import .* from ['"]@(?:theme|site)/""", re.MULTILINE)


def _convert(job: Job) -> Document:
    metadata, body = split_front_matter(job.text())
    # Docusaurus reads .md as MDX too.
    is_mdx = job.capture.media_type == media.MDX or bool(_DOCUSAURUS_IMPORT.search(body.partition("```")[0]))
    return document(Walker(job.base_url, is_mdx).read(body), metadata, job.name)


CONVERTER = Converter(_convert)
