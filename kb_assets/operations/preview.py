"""Cleaning and chunking on their own, with nothing stored and nothing embedded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from kb_assets import chunking, cleaning
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.cleaning.fields import misfit_losses
from kb_assets.cleaning.omissions import Omissions, omissions_after, omissions_in
from kb_assets.config import Edition
from kb_assets.embedding.local import LocalSettings
from kb_assets.model.chunks import Chunk, ChunkSet, Tokenizer
from kb_assets.model.errors import ItemError, Skip, SourceError
from kb_assets.model.fields import FieldRules, Row, as_columns
from kb_assets.model.items import Capture, Item
from kb_assets.model.media import HTML, UNKNOWN, UNSUPPORTED, media_type_of
from kb_assets.model.render import to_markdown
from kb_assets.operations.omissions import scrubbed
from kb_assets.pipeline.corpus.cleaners import with_ocr
from kb_assets.pipeline.corpus.templates import settle_template
from kb_assets.pipeline.tasks import Transforming, job_for, transformed, with_errors_scrubbed
from kb_assets.sources.base import Previous
from kb_assets.sources.files import FilesSettings, read_file
from kb_assets.sources.folder import Folder
from kb_assets.sources.includes import Includer
from kb_assets.support.cores import cores
from kb_assets.support.threads import map_ahead
from kb_assets.support.workers import Workers
from kb_assets.transforms.running import scrub


class _Found(NamedTuple):
    item: Item
    read: Callable[[], Capture]
    losses: tuple[str, ...] = ()
    """What is known to be lacking before it is cleaned."""


@dataclass(frozen=True)
class Preview:
    url: str
    title: str | None = None
    markdown: str | None = None
    chunk_set: ChunkSet | None = None
    skipped: str | None = None
    error: str | None = None
    losses: tuple[str, ...] = ()
    """What a receipt would say of it."""
    omissions: Omissions = field(default_factory=Omissions)
    """Worked out only on request."""
    fields: Row = field(default_factory=dict)

    @property
    def chunks(self) -> list[Chunk]:
        return [chunk for chunk in self.chunk_set.chunks if chunk.kind != "parent"] if self.chunk_set else []


def preview(
    targets: list[str],
    *,
    with_omissions: bool = False,
    editions: Sequence[Edition] = (),
    source: str | None = None,
) -> Iterator[Preview]:
    """Show what cleaning and chunking make of files or URLs: one result for each, whatever becomes of it.

    A folder is treated as one site. With a project's `editions`, each file gets its fields and its transforms.
    """
    tokenizer, settings = LocalSettings().tokenizer(), CleaningSettings()
    readable = cleaning.CONVERTERS.names()

    def jobs() -> Iterator[tuple[_Found, Template]]:
        for target in targets:
            found = list(_find(target))
            pages = {item.id: read for item, read, _ in found if item.media_type == HTML}
            site = len(pages) > 1
            template = (
                settle_template(None, pages, lambda read: read(), settings, workers) if site else Template()
            )
            yield from ((each, template) for each in found)

    def one(job: tuple[_Found, Template]) -> Preview:
        (item, read, losses), template = job
        if item.skipped or item.failed:
            return Preview(item.url, skipped=item.skipped, error=item.failed)
        if item.media_type not in readable:
            return Preview(item.url, skipped=UNSUPPORTED)
        try:
            fields, transforming = _rules_for(item, editions, source)
            task = partial(_clean_and_chunk, item.url, tokenizer, with_omissions)
            its_job = job_for(read(), item.url, settings.with_fields(fields), template)
            shown = with_ocr(workers, partial(with_errors_scrubbed, task, transforming), its_job)
            return replace(shown, losses=shown.losses + losses)
        except Skip as reason:
            return Preview(item.url, skipped=str(reason))
        except ItemError as cause:
            return Preview(item.url, error=str(cause))

    with closing(Workers()) as workers:
        yield from map_ahead(one, jobs(), cores())


def _rules_for(
    item: Item, editions: Sequence[Edition], chosen: str | None
) -> tuple[FieldRules, Transforming]:
    """Return the rules of the chosen source, or else of the first that takes the item, or else of the first base."""
    for source in (source for edition in editions for source in edition.sources.values()):
        if source.name == chosen or (chosen is None and source.settings.takes(item.url)):
            url = item.url
            if isinstance(source.settings, FilesSettings) and url.startswith("file:"):
                url = source.settings.url_of(Path(url2pathname(urlsplit(url).path))) or url
            return source.cleaning.fields, Transforming(source.transforms, url)
    if editions:
        return FieldRules(editions[0].fields), Transforming(editions[0].transforms, item.url)
    return FieldRules({}), Transforming()


def _find(target: str) -> Iterator[_Found]:
    if target.lower().startswith(("http://", "https://")):
        yield _download(target)
        return
    path = Path(target).expanduser().resolve()
    item = Item(path.name, path.as_uri(), media_type=media_type_of(path.name))
    if path.is_dir():
        source = FilesSettings(path=path).open()
        try:
            for event in source.listing(Previous()):
                if isinstance(event, Item):
                    yield _Found(event, partial(source.fetch, event))
        except SourceError as cause:
            yield _Found(Item(item.id, item.url, failed=str(cause)), partial(read_file, path))
    else:
        missing = Item(item.id, item.url, failed="there is no such file or folder; check the path")
        read = partial(Includer(Folder(path.parent), Previous()).capture, path.name)
        yield _Found(item if path.is_file() else missing, read)


def _download(url: str) -> _Found:
    from kb_assets.sources.website.pages import download

    try:
        final, capture, outage = download(url)
    except ItemError as cause:
        return _Found(Item(url, url, failed=str(cause)), lambda: Capture(b"", UNKNOWN))
    item = Item(final, final, media_type=capture.media_type)
    return _Found(item, lambda: capture, (outage,) if outage else ())


def _clean_and_chunk(
    url: str, tokenizer: Tokenizer, with_omissions: bool, job: Job, transforming: Transforming
) -> Preview:
    try:
        cleaned = cleaning.clean(job)
        contents = transformed(cleaned, job, transforming)
    except (Skip, ItemError) as outcome:
        if not with_omissions:
            raise
        said = scrub(str(outcome), transforming.transforms)
        skipped, error = (said, None) if isinstance(outcome, Skip) else (None, said)
        omissions = scrubbed(omissions_after(job.account, outcome), transforming.transforms, None)
        return Preview(url, skipped=skipped, error=error, omissions=omissions)
    document = contents.cleaned
    omissions = omissions_in(job.account, cleaned.blocks) if with_omissions else Omissions()
    return Preview(
        url,
        document.title,
        to_markdown(document.blocks),
        chunking.chunk(document, chunking.ChunkingSettings(), tokenizer, job.capture.media_type),
        losses=job.account.losses(cleaned.blocks) + misfit_losses(contents.misfits, contents.declared),
        omissions=scrubbed(omissions, transforming.transforms, contents),
        fields=as_columns(document.metadata.fields, contents.declared),
    )
