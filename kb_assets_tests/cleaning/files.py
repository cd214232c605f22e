"""Cleans a file's content as a source would hand it over."""

from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model.items import Capture
from kb_assets.model.media import media_type_of
from kb_assets.model.render import to_markdown


def cleaned(content, name="notes.md", base_url=None):
    data = content.encode() if isinstance(content, str) else content
    return clean(Job(Capture(data, media_type_of(name)), name, base_url, CleaningSettings(), Template()))


def body(content, name="notes.md"):
    """The Markdown under the title."""
    return to_markdown(cleaned(content, name).blocks[1:])


def accounted(content, name="notes.md"):
    """The document, and the account of what it lacks."""
    data = content.encode() if isinstance(content, str) else content
    job = Job(Capture(data, media_type_of(name)), name, None, CleaningSettings(), Template())
    return clean(job), job.account


def dropped(content, name="notes.md"):
    """The rule and the text of each passage that cleaning left out."""
    document, account = accounted(content, name)
    return [(passage.rule, passage.text) for passage in account.dropped(document.blocks)]
