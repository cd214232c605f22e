"""A container in Azure Blob Storage or ADLS Gen2. See docs/sources/azure_blob.md."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from email.message import Message
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace
from pydantic import AfterValidator, Field, StringConstraints

from kb_assets.model.errors import ItemError, ItemRefusedError, RefusedError, SourceError
from kb_assets.model.items import Capture, Item, Metadata
from kb_assets.model.limits import MAX_ITEM_BYTES, too_large
from kb_assets.model.media import UNKNOWN, media_type_of
from kb_assets.model.readers import Readers
from kb_assets.model.settings import Many, Settings
from kb_assets.sources.base import End, Event, Kept, Previous, Source, SourceSettings
from kb_assets.sources.failures import as_failed
from kb_assets.support.blobs import ContainerSettings, Prefix, error_code
from kb_assets.support.globs import PathFilter, Patterns

if TYPE_CHECKING:
    from azure.storage.blob import BlobProperties

ARCHIVED = "in the archive tier"
NO_READERS = "no readers in its metadata"

_IS_ARCHIVED = "is in the archive tier; rehydrate or exclude it"
_CHANGED = "changed after it was listed; the next refresh reads it"
_FAULTS_OF_ONE_BLOB = {
    "BlobArchived": _IS_ARCHIVED,
    "BlobBeingRehydrated": _IS_ARCHIVED,
    "BlobNotFound": _CHANGED,
    "ConditionNotMet": _CHANGED,
    "BlobUsesCustomerSpecifiedEncryption": "is encrypted with a customer-provided key; exclude it",
}
_NOT_PERMITTED = "AuthorizationPermissionMismatch"
"""The credentials are good, but do not reach this blob or directory."""

Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$"), AfterValidator(str.lower)]
"""Of a blob's metadata, in which letter case does not count."""


class MetadataKeys(Settings):
    title: Key = "title"
    author: Key = "author"
    tags: Key = "tags"


class AzureBlobSettings(SourceSettings, ContainerSettings):
    is_tree = True

    has_change_feed = False

    prefix: Annotated[Many[Prefix], Field(min_length=1)] = ("",)
    include: Patterns = ()
    exclude: Patterns = ()
    base_url: Annotated[str, StringConstraints(pattern=r"^https?://[^\s#?@]+$")] | None = None
    metadata: MetadataKeys = Field(default_factory=MetadataKeys)
    readers_from: Key | None = None

    def open(self) -> "AzureBlob":
        return AzureBlob(self)

    @property
    def has_credentials(self) -> bool:
        return self.credential_name is not None

    @property
    def has_permissions(self) -> bool:
        return self.readers_from is not None

    def overlap_with(self, other: SourceSettings) -> str | None:
        if not isinstance(other, AzureBlobSettings) or other.url != self.url or self.has_permissions:
            return None
        chosen = PathFilter(self.include, self.exclude)
        for inner in other.prefix:
            for outer in self.prefix:
                names = _spellings(inner.rstrip("/"), outer)
                is_inside = inner != outer and inner.startswith(outer)
                if (
                    is_inside
                    and any(map(chosen.may_select_in, names))
                    and not any(map(chosen.excludes, names))
                ):
                    return f"/{names[0]}"
        return None


class AzureBlob(Source):
    concurrency = 8
    checks_itself = True

    def __init__(self, settings: AzureBlobSettings) -> None:
        self._settings = settings
        self._filter = PathFilter(settings.include, settings.exclude)
        self._open = ExitStack()
        self._container = self._open.enter_context(settings.service()).get_container_client(
            settings.container
        )

    def close(self) -> None:
        self._open.close()

    def check(self) -> None:
        """By listing, since a SAS for a container may not read the container's properties."""
        with self._settings.failing_as(SourceError, "Reader"):
            for prefix in self._settings.prefix:
                next(self._container.list_blobs(prefix or None, results_per_page=1, retry_total=0).by_page())

    def listing(self, previous: Previous) -> Iterator[Event]:
        prefixes = set(self._settings.prefix)
        outermost = sorted(p for p in prefixes if not any(map(p.startswith, prefixes - {p})))
        warnings, refusals = [], 0
        for prefix in outermost:
            found = False
            try:
                for blob in self._blobs(prefix):
                    found = True
                    if self._selects(blob, prefix):
                        yield self._event(blob, previous)
            except RefusedError as error:  # In ADLS, each directory has an ACL of its own.
                refusals += 1
                if refusals == len(outermost):
                    raise
                warnings.append(cause := f"`{prefix}` cannot be listed: {error}")
                under = (item for id, item in previous.items.items() if id.startswith(prefix))
                yield from as_failed(under, cause, is_refusal=True)
                continue
            if prefix and not found:
                warnings.append(f"Nothing is under `{prefix}`. Check `prefix` and its letter case.")
        yield End(warnings=tuple(warnings))

    def fetch(self, item: Item) -> Capture:
        from azure.core import MatchConditions
        from azure.core.exceptions import HttpResponseError

        with self._settings.failing_as(SourceError, "Reader"):
            try:
                # Only the version that was listed, since its readers were listed with it.
                download = self._container.get_blob_client(item.id).download_blob(
                    etag=f'"{item.revision}"', match_condition=MatchConditions.IfNotModified, decompress=False
                )
                data = download.readall()
            except HttpResponseError as error:
                if error_code(error) == _NOT_PERMITTED:
                    raise ItemRefusedError(
                        "may be listed but not read; check the SAS, the role or its ACL"
                    ) from None
                if fault := _FAULTS_OF_ONE_BLOB.get(error_code(error)):
                    raise ItemError(fault) from None
                raise
        content = download.properties.content_settings
        if (content.content_encoding or "").lower() == "gzip":
            data = _unzipped(data)
        return Capture(data, item.media_type or UNKNOWN, _header(content.content_type).get_content_charset())

    def _blobs(self, prefix: str) -> Iterator["BlobProperties"]:
        from azure.core.exceptions import DeserializationError, ResourceNotFoundError

        with self._settings.failing_as(SourceError, "Reader"):
            try:
                yield from self._container.list_blobs(prefix or None, include=["metadata"])
            except ResourceNotFoundError as error:
                raise RefusedError(
                    f"There is no container {self._settings.url} ({error_code(error)}). "
                    "Check `container` and the credentials, or create it."
                ) from None
            except (DeserializationError, AttributeError, TypeError):  # As from a proxy's own page.
                raise SourceError(
                    f"{self._settings.url} answered with no listing. Check its address."
                ) from None

    def _selects(self, blob: "BlobProperties", prefix: str) -> bool:
        names = _spellings(blob.name, prefix)
        is_directory = blob.name.endswith("/") or _stated(blob).get("hdi_isfolder", "").lower() == "true"
        if is_directory or any(part.startswith(".") for part in names[-1].split("/")):
            return False
        # A pattern may be written from any of the prefixes, and one that misses would publish what it names.
        names += [blob.name.removeprefix(other) for other in self._settings.prefix]
        return any(map(self._filter.selects, names)) and not any(map(self._filter.excludes, names))

    def _event(self, blob: "BlobProperties", previous: Previous) -> Item | Kept:
        settings, stated = self._settings, _stated(blob)
        item = Item(
            blob.name,
            f"{(settings.base_url or settings.url).rstrip('/')}/{quote(blob.name)}",
            revision=blob.etag.strip('"'),
            media_type=_media_type(blob),
            metadata=_metadata(stated, settings.metadata),
            file_time=blob.last_modified,
        )
        if settings.readers_from:
            try:
                groups = _values(stated.get(settings.readers_from, ""))
            except msgspec.DecodeError:
                return replace(
                    item, failed=f'its `{settings.readers_from}` is not a list such as ["hr", "it"]'
                )
            if not groups:
                return Item(item.id, item.url, skipped=NO_READERS)
            item = replace(item, readers=Readers.any_of(groups))
        if not previous.readable(item.media_type or UNKNOWN):
            return item
        if blob.size > MAX_ITEM_BYTES:
            return replace(item, failed=str(too_large(blob.size)))
        return _archived(item, previous) if blob.blob_tier == "Archive" else item


def _archived(item: Item, previous: Previous) -> Item | Kept:
    """It cannot be downloaded, but a change of tier leaves the ETag, and so the capture, as they were."""
    last = previous.items.get(item.id)
    if last is None or last.skipped:
        return replace(item, skipped=ARCHIVED)
    if last.failed or last.revision != item.revision:
        return replace(item, failed=_IS_ARCHIVED)
    return Kept(item) if previous.full else item


def _spellings(name: str, prefix: str) -> list[str]:
    """From the container, and from the prefix."""
    return [name, name.removeprefix(prefix)]


def _stated(blob: "BlobProperties") -> dict[str, str]:
    return {key.lower(): value or "" for key, value in (blob.metadata or {}).items()}


def _media_type(blob: "BlobProperties") -> str:
    """Uploaders often set no type, or a wrong one, so it counts only for a name with no extension."""
    stated = blob.content_settings.content_type
    has_extension = re.search(r"\.[A-Za-z]\w{0,7}$", blob.name)
    return _header(stated).get_content_type() if stated and not has_extension else media_type_of(blob.name)


def _header(content_type: str | None) -> Message:
    message = Message()
    message["Content-Type"] = content_type or UNKNOWN
    return message


def _metadata(stated: Mapping[str, str], keys: MetadataKeys) -> Metadata:
    title, author, listed = (_decoded(stated.get(key, "")) for key in (keys.title, keys.author, keys.tags))
    try:
        tags = _values(listed)
    except msgspec.DecodeError:
        tags = _values(listed.strip("[] "))
    return Metadata(title=title or None, author=author or None, tags=tuple(dict.fromkeys(tags)))


def _decoded(value: str) -> str:
    """Metadata is ASCII, so other text is percent-encoded, and then it has no spaces."""
    try:
        return (value if " " in value else unquote(value, errors="strict")).strip()
    except UnicodeDecodeError:
        return value


def _values(text: str) -> list[str]:
    """`a, b`, `a; b`, `["a", "b"]` or `['a', 'b']`."""
    if text.lstrip().startswith("["):
        values = msgspec.json.decode(text if '"' in text else text.replace("'", '"'), type=list[str])
    else:
        values = re.split("[,;]", text)
    return list(filter(None, map(str.strip, values)))


def _unzipped(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            plain = file.read(MAX_ITEM_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise ItemError("has the Content-Encoding gzip, but is not gzip; upload it again") from None
    if len(plain) > MAX_ITEM_BYTES:
        raise ItemError(f"expands to over {MAX_ITEM_BYTES / 1e6:,.0f} MB, the limit; split or exclude it")
    return plain
