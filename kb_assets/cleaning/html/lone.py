"""A web page that was picked on its own. What its neighbours in a list repeat says nothing about it."""

from dataclasses import replace

from kb_assets.cleaning import Converter, html
from kb_assets.cleaning.base import Job, Template
from kb_assets.model.blocks import Document


def _convert(job: Job) -> Document:
    return html.CONVERTER.convert(replace(job, template=Template()))


CONVERTER = Converter(_convert)
