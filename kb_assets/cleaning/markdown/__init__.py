"""Markdown, MDX and Quarto, in the dialects of the common documentation generators. See docs/markdown.md."""

import re

from msgspec.structs import replace

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.comparison import words_of
from kb_assets.cleaning.included import text_and_variables
from kb_assets.cleaning.markdown.front_matter import FrontMatter, split_front_matter
from kb_assets.cleaning.markdown.parser import parser
from kb_assets.cleaning.markdown.variables import filled_in
from kb_assets.cleaning.markdown.visible import visible_text
from kb_assets.cleaning.markdown.walker import Walker
from kb_assets.model import media
from kb_assets.model.blocks import Block, Document, Paragraph
from kb_assets.model.render import to_text

_DOCUSAURUS_IMPORT = re.compile(r"""^import .* from ['"]@(?:theme|site)/""", re.MULTILINE)


def _convert(job: Job) -> Document:
    source, site = text_and_variables(job)
    front, body = split_front_matter(source, job.settings.fields.declared)
    # Docusaurus reads .md as MDX too.
    is_mdx = job.capture.media_type == media.MDX or bool(_DOCUSAURUS_IMPORT.search(body.partition("```")[0]))
    is_quarto = job.capture.media_type == media.QUARTO
    body = filled_in(body, front, site, parser(is_mdx, is_quarto), job.account)
    walker = Walker(job.base_url, is_mdx, job.account, is_quarto=is_quarto)
    job.account.add_visible(lambda: visible_text(body), own_size=len(body))
    blocks = walker.read(body, front.variables)
    opening = _descriptions(front, blocks, walker)
    if not opening or not to_text(blocks):
        return document([*opening, *blocks], front.metadata, job.name)
    whole = document(blocks, front.metadata, job.name)
    return replace(whole, blocks=(whole.blocks[0], *opening, *whole.blocks[1:]))


def _descriptions(front: FrontMatter, blocks: list[Block], walker: Walker) -> list[Block]:
    """Return the prose of the front matter, less what the page says anyway."""
    if not front.descriptions:
        return []
    paragraphs: list[Block] = []
    said = words_of(f"{front.metadata.title or ''} {to_text(blocks)}")
    for description in front.descriptions:
        paragraph = Paragraph(walker.inline(description))
        words = words_of(to_text([paragraph]))
        if words and f" {' '.join(words)} " not in f" {' '.join(said)} ":
            paragraphs.append(paragraph)
            said += words
    return paragraphs


CONVERTER = Converter(_convert)
