"""The text of a page's properties. The server chooses whether their values are wrapped or flattened."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from kb_assets.model.errors import SourceError
from kb_assets.sources.cms.optimizely.rich_text import html_of
from kb_assets.sources.cms.settings import CmsSettings
from kb_assets.sources.cms.text import Composer, Fields
from kb_assets.sources.fields import enclosed

_BUILT_IN = frozenset(
    """contentLink name language existingLanguages masterLanguage contentType parentLink routeSegment url changed
    created startPublish stopPublish saved status propertyDataType""".split()  # noqa: SIM905
)
# What rich text holds in place of a block that the server has no view for.
_EMBEDDED = re.compile(r'<div\s[^<>]*\bdata-contentlink="([\w-]+)"[^<>]*>\s*(?:\{\}\s*)?</div>')


class Link(Struct, rename="camel"):
    id: int | None = None
    guid_value: str | None = None
    provider_name: str | None = None

    @property
    def key(self) -> str:
        """What the API finds it by. A site that is set up to be headless gives no numbers. Empty for no link."""
        if self.id:
            return f"{self.id}__{self.provider_name}" if self.provider_name else str(self.id)
        return self.guid if self.guid.strip("0-") else ""

    @property
    def guid(self) -> str:
        return (self.guid_value or "").lower()


class Language(Struct, rename="camel"):
    name: str
    is_master_language: bool = False
    url_segment: str | None = None


class Head(Struct, rename="camel"):
    """What all content has, beside its own properties."""

    content_link: Link
    name: str = ""
    content_type: tuple[str, ...] = ()
    language: Language | None = None
    existing_languages: list[Language] | None = None
    url: str | None = None
    status: str | None = None
    start_publish: datetime | None = None
    stop_publish: datetime | None = None
    saved: datetime | None = None
    """`changed` moves only when an editor asks it to."""

    @property
    def is_published(self) -> bool:
        now = datetime.now(UTC)
        start, stop = (
            at and at.replace(tzinfo=at.tzinfo or UTC) for at in (self.start_publish, self.stop_publish)
        )
        return self.status in (None, "Published") and (start or now) <= now and not (stop and stop <= now)


def head_of(content: object) -> Head:
    try:
        return msgspec.convert(content, Head, strict=False)
    except msgspec.ValidationError as error:
        raise SourceError(f"Optimizely gave content of another shape than its API's ({error}).") from None


def own(content: Fields) -> Fields:
    return {name: value for name, value in content.items() if name not in _BUILT_IN}


class Properties(Composer):
    def __init__(
        self,
        settings: CmsSettings,
        load: Callable[[str], Fields | None],
        check: Callable[[str, dict[str, Any]], None],
    ) -> None:
        """`check` is given a block's key and values, and raises `RestrictedError` if it may not be in this page."""
        super().__init__(settings)
        self._check = check
        self._load = load
        self._expanded: dict[str, Fields] = {}

    def bare(self, value: Any) -> Any:
        return value.get("value", value) if isinstance(value, dict) and "propertyDataType" in value else value

    def value(self, name: str, value: Any) -> str:
        html = super().value(name, value)
        return self._with_embedded(html) if isinstance(value, str) else html

    def structure(self, name: str, value: Fields) -> str:
        if "propertyDataType" in value and "value" in value:
            return self._wrapped(name, value)
        if isinstance(inline := value.get("inlineBlock"), dict):
            return self.block(own(inline))
        if (html := html_of(value)) is not None:
            return self._with_embedded(enclosed(html))
        if (
            "href" in value and "text" in value
        ):  # In a list of links, which also names the content it leads to.
            return self.other(value)
        if "contentLink" in value and "contentType" not in value:  # An entry of a content area.
            return self.value(name, value["contentLink"])
        if "guidValue" in value or "workId" in value:
            self._note(value.get("expanded"))
            key = head_of({"contentLink": value}).content_link.key
            return self._linked(key) if key else ""
        return (
            self.block(own(value))
            if value.keys() & {"contentType", "propertyDataType"}
            else self.other(value)
        )

    def _wrapped(self, name: str, wrapped: Fields) -> str:
        self._note(wrapped.get("expandedValue"))
        value, kind = wrapped["value"], wrapped["propertyDataType"]
        if isinstance(value, str) and kind == "PropertyXhtmlString":
            return self._with_embedded(enclosed(value))
        return self.value(name, value)

    def _note(self, expanded: Any) -> None:
        for content in expanded if isinstance(expanded, list) else [expanded]:
            if isinstance(content, dict) and content.get("contentLink"):
                self._expanded[head_of(content).content_link.key] = content

    def _with_embedded(self, html: str) -> str:
        return _EMBEDDED.sub(lambda match: self._linked(match[1]), html)

    def _linked(self, key: str) -> str:
        def load() -> Fields | None:
            content = self._expanded.get(key) or self._load(key)  # Expansion goes one level deep.
            if content is None:
                return None
            # A page is a document of its own, with readers of its own.
            head = head_of(content)
            if "Block" not in head.content_type or not head.is_published:
                return None
            self._check(key, {name: self.bare(value) for name, value in own(content).items()})
            return own(content)

        return self.shared(key, load)
