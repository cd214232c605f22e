"""What worker processes do to one document. It imports no ledger, so that they start quickly."""

import dataclasses
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from kb_assets import chunking, cleaning
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.cleaning.fields import filled, misfit_losses, with_values
from kb_assets.cleaning.fingerprint import fingerprint
from kb_assets.cleaning.ocr.scans import NeedsOcr
from kb_assets.gates.inspection import inspect
from kb_assets.model.blocks import Document
from kb_assets.model.chunks import Tokenizer
from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.fields import Declared, Values
from kb_assets.model.items import Capture, Metadata
from kb_assets.model.media import HTML
from kb_assets.model.payloads import Payload
from kb_assets.model.render import to_text
from kb_assets.model.snapshots import Chunked, Cleaned, Fingerprints, SiteClaims
from kb_assets.scope.gists import gist
from kb_assets.scope.links import links_of
from kb_assets.scope.repeats import outline
from kb_assets.scope.sketches import sketch
from kb_assets.support.failures import ContentError, blaming_content
from kb_assets.support.field_values import typed
from kb_assets.support.includes import PAGE_TYPES
from kb_assets.support.own_output import OWN_OUTPUT, is_own_content
from kb_assets.transforms.base import Transform
from kb_assets.transforms.document import Contents
from kb_assets.transforms.running import Effect, effect_on, scrub, transform

R = TypeVar("R")


class Transforming(NamedTuple):
    """A source's transforms, and what they are told of an item beside its cleaned document."""

    transforms: tuple[Transform, ...] = ()
    url: str = ""
    listed: Metadata = Metadata()

    @property
    def texts(self) -> Metadata:
        """Those of the listing, without its date, whose change must not clean anything again."""
        return replace(self.listed, modified=None, language=None, fields=())


UNTRANSFORMED = Transforming()


def whereabouts(url: str) -> tuple[str, str | None]:
    """All that cleaning learns from a URL: a name, and a base for links. A moved folder changes neither."""
    parts = urlsplit(url)
    # Azure Repos names a file in the query, and no relative link leads from there to another.
    if file := re.fullmatch(r"version=G[BTC][^&]+&path=.*/([^/&]+)", parts.query):
        return unquote(file[1]), None
    name = unquote(parts.path.rstrip("/").rpartition("/")[2]) or parts.netloc
    return name, url if parts.scheme in ("http", "https") else None


def job_for(capture: Capture, url: str, settings: CleaningSettings, template: Template) -> Job:
    name, base_url = whereabouts(url)
    if capture.media_type in PAGE_TYPES and url.endswith("/"):
        name += "/"  # The site has taken off the file's suffix, so `.js` in `node.js/` is none.
    return Job(capture, name, base_url, settings, template)


def with_errors_scrubbed(task: Callable[[Job, Transforming], R], transforming: Transforming, job: Job) -> R:
    """Do a task. Its failure may quote the document, so that is raised without what the transforms hide."""
    try:
        return blaming_content(task, job, transforming)
    except ItemError as error:
        kind = ContentError if isinstance(error, ContentError) else ItemError
        raise kind(scrub(str(error), transforming.transforms)) from None


def clean(job: Job, transforming: Transforming = UNTRANSFORMED) -> tuple[Cleaned, Payload | None]:
    if is_own_content(job.capture.data):
        return Cleaned(skipped=OWN_OUTPUT), None
    claims: list[SiteClaims] = []
    if job.capture.media_type == HTML:
        from kb_assets.scope.claims import read_claims

        base_url = job.base_url
        job = dataclasses.replace(job, on_page=lambda page: claims.append(read_claims(page, base_url)))
    try:
        document = cleaning.clean(job)
        contents = transformed(document, job, transforming)
    except Skip as reason:
        return Cleaned(skipped=str(reason)), None
    # What a transform takes out is no loss of cleaning's.
    losses = job.account.losses(document.blocks) + misfit_losses(contents.misfits, contents.declared)
    cleaned, payload = summarized(contents.cleaned, job.base_url, claims[0] if claims else SiteClaims())
    listed = None if contents.listed == transforming.texts else contents.listed
    return replace(cleaned, losses=losses, listed=listed), payload


def transformed(document: Document, job: Job, transforming: Transforming) -> Contents:
    """Give a cleaned document its fields, and take it through the transforms."""
    document, misfits = filled(document, job)
    contents = Contents(transforming.url, document, transforming.texts, job.settings.fields.declared, misfits)
    return transform(contents, transforming.transforms)


def effect(
    stored: Payload, held: Values, values: Values, transforming: Transforming, declared: Declared
) -> Effect:
    """Return what the transforms would take from a stored document that holds `held`, if they are shown `values`."""
    values = typed(values, declared)[0]
    # A value that they are not shown, such as that of a former field, is served all the same.
    listed = replace(transforming.texts, fields=tuple(each for each in held if each not in values))
    unstored = frozenset(name for name, value in values if (name, value) not in held)
    document = with_values(stored.read(Document), values)
    return effect_on(
        Contents(transforming.url, document, listed, declared, unstored=unstored), transforming.transforms
    )


def field_values(stored: Payload, job: Job, transforming: Transforming) -> Values:
    """Return the values that a stored document would have if it were cleaned now."""
    try:
        own = blaming_content(cleaning.clean, job).metadata.fields
    except (Skip, NeedsOcr):  # A scan has no properties.
        own = ()
    document = with_values(stored.read(Document), own)
    try:
        return transformed(document, job, transforming).cleaned.metadata.fields
    except (Skip, ItemError):
        return filled(document, job)[0].metadata.fields


def summarized(document: Document, base_url: str | None, site: SiteClaims) -> tuple[Cleaned, Payload]:
    # Fields are in `Cleaned` alone, so that a new value leads to no new chunks or summaries.
    payload = Payload.of(with_values(document, ()))
    masked, numbers = gist(document)
    links, gist_links = (links_of(each, base_url, site.canonical) for each in (document, masked))
    summary = Fingerprints(
        gist=fingerprint(masked),
        numbers=numbers,
        sketch=sketch(to_text(masked.blocks)),
        outline=outline(document),
        untitled=document.untitled,
        links=links,
        gist_links=None if gist_links == links else gist_links,
        site=site,
    )
    cleaned = Cleaned(
        payload.digest,
        fingerprint(document),
        document.metadata,
        unread_pictures=document.unread_pictures,
        summary=summary,
    )
    return cleaned, payload


def as_part_of(whole: Cleaned, part: Cleaned) -> Cleaned:
    """Return what was cut from a stored document, with all that a stored document does not hold."""
    metadata = replace(part.metadata, fields=whole.metadata.fields)
    return replace(part, metadata=metadata, losses=whole.losses, listed=whole.listed)


def chunk(
    stored: Payload, media_type: str, settings: chunking.ChunkingSettings, tokenizer: Tokenizer
) -> tuple[Chunked, Payload]:
    """Cut a stored document into chunks, and inspect them. A failure that cannot pass is a `ContentError`."""
    return blaming_content(_chunk, stored, media_type, settings, tokenizer)


def _chunk(
    stored: Payload, media_type: str, settings: chunking.ChunkingSettings, tokenizer: Tokenizer
) -> tuple[Chunked, Payload]:
    document = stored.read(Document)
    chunk_set = chunking.chunk(document, settings, tokenizer, media_type)
    payload = Payload.of(chunk_set)
    tokens = sum(chunk.tokens for chunk in chunk_set.chunks if chunk.kind != "parent")
    faults = inspect(document, chunk_set, tokenizer)
    return Chunked(payload.digest, len(chunk_set.chunks), tokens, chunk_set.strategy, faults), payload
