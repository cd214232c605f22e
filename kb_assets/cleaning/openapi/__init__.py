"""OpenAPI 2 and 3: a section for each operation. Other JSON and YAML files are skipped. See docs/formats.md."""

from kb_assets.cleaning import Converter
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.openapi.description import Description, load, mapping, scalar
from kb_assets.cleaning.openapi.reference import Reference
from kb_assets.model import media
from kb_assets.model.blocks import Document, Heading, literal
from kb_assets.model.errors import Skip
from kb_assets.model.items import Metadata


def _convert(job: Job) -> Document:
    if media.is_other_data(job.capture.media_type, job.capture.data):
        raise Skip(media.UNSUPPORTED)
    root = mapping(load(job.text().removeprefix("\ufeff")))
    if not (scalar(root.get("openapi") or root.get("swagger")) and mapping(root.get("info"))):
        raise Skip(media.UNSUPPORTED)
    description = Description(root, job.account)
    job.account.add_visible(description.prose)
    title = scalar(root["info"].get("title"))
    blocks = [
        Heading(1, literal(title or "API")),
        *Reference(description, job.base_url).blocks(),
    ]
    return document(blocks, Metadata(title=title), job.name)


CONVERTER = Converter(_convert)
