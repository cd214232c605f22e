"""One row becomes an item and its capture."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urljoin

from msgspec.structs import replace

from kb_assets.model import media
from kb_assets.model.errors import ItemError
from kb_assets.model.fields import Declared, Values
from kb_assets.model.hashing import digest
from kb_assets.model.items import Capture, Item, Metadata
from kb_assets.model.readers import Readers
from kb_assets.sources.base import Fetched
from kb_assets.sources.fields import enclosed, is_html, names_in, paragraphs
from kb_assets.sources.records.settings import RecordsOptions
from kb_assets.sources.records.table import ABSENT, Row, value_of
from kb_assets.support.dates import AmbiguousDate, DateOrder, read_date
from kb_assets.support.field_values import declared_among
from kb_assets.support.surrogates import joined_surrogates

# An id is not a path: `en/1` is not in a locale's folder, nor `_drafts/1` a draft.
_PATH_SYNTAX = re.compile(r"[%/?&]|\.(?=[a-z]{2}(?:[-_]\w+)?(?:\.|$))", re.I)
_NOT_TEXT = re.compile(r"\0|\x1b\[[\d;]*m")


class Mapper:
    def __init__(
        self,
        settings: RecordsOptions,
        address: str,
        declared: Declared,
        dates: Mapping[str, DateOrder | None],
    ) -> None:
        """`dates` has the order of day and month in each column of dates."""
        self._settings, self._fields = settings, settings.fields
        self._declared, self._dates = declared, dates
        base = settings.base_url
        self._address = address if base is None else base if "?" in base else base.rstrip("/") + "/"

    def id(self, row: Row) -> str:
        """Empty if the row has none."""
        value = value_of(row.values, self._fields.id)
        return "" if isinstance(value, dict | list | bool) else _text(value).strip()

    def event(self, id: str, row: Row) -> Item | Fetched:
        item = Item(_PATH_SYNTAX.sub(lambda m: f"%{ord(m[0]):02X}", id), self._address + quote(id, safe=""))
        try:
            item = replace(
                item, readers=self._readers(row)
            )  # First, so that they narrow whatever else is wrong.
            metadata = Metadata(
                title=" ".join(" ".join(_texts(self._value(row, self._fields.title))).split()) or None,
                modified=read_date(
                    self._value(row, self._fields.date), self._dates.get(self._fields.date or "")
                ),
                tags=tuple(map(_text, names_in(self._value(row, self._fields.tags)))),
                fields=self._declared_values(row),
            )
            capture, url = self._body(row), self._url(row) or item.url
        except ItemError as cause:
            return replace(item, failed=f"{row.place} {cause}")
        return Fetched(
            replace(item, url=url, metadata=metadata, revision=digest(capture, metadata, url)), capture
        )

    def _value(self, row: Row, field: str | None) -> Any:
        return None if field is None or (value := value_of(row.values, field)) is ABSENT else value

    def _declared_values(self, row: Row) -> Values:
        """Dates are read here, since their column may show an order that one value does not."""
        values = dict(declared_among(row.values, self._declared))
        for name in values.keys() & self._dates.keys():
            with suppress(AmbiguousDate, ItemError):  # Cleaning names it as a value that does not fit.
                if self._declared[name] == "time" and (moment := read_date(values[name], self._dates[name])):
                    values[name] = moment.isoformat()
        return tuple(values.items())

    def _readers(self, row: Row) -> Readers | None:
        if (field := self._fields.readers) is None:
            return None
        if not (groups := names_in(self._value(row, field))):
            raise ItemError(f"has no `{field}`, so nobody may read it; name its groups, or `everyone`")
        return Readers.any_of(map(_text, groups))

    def _url(self, row: Row) -> str | None:
        given = _text(self._value(row, self._fields.url)).strip()
        try:
            url = given and urljoin(self._address if self._settings.base_url else "", given)
        except ValueError:
            url = "not one"
        if url and not re.match(r"https?://[^/]", url, re.I):
            raise ItemError(
                f"has a `{self._fields.url}` that is not a web address; correct it, or set `base_url` if it is a path"
            )
        return re.sub(r"\s", lambda space: quote(space[0]), url)

    def _body(self, row: Row) -> Capture:
        values = [value_of(row.values, field) for field in self._fields.body]
        if all(value is ABSENT for value in values):
            raise ItemError(f"has no `{self._fields.body[0]}`; export it whole")
        texts = [text for value in values for text in _texts(value) if text.strip()]
        format = self._settings.format
        if format == "markdown":
            text = "\n\n".join(texts)
            # A record has no front matter, which could call it a draft or take its first lines.
            guard = "<!-- -->\n\n" if text.lstrip().startswith(("---", "+++")) else ""
            return Capture((guard + text).encode(), media.MARKDOWN)
        if format == "html" or (format == "auto" and any(map(is_html, texts))):
            parts = (
                enclosed(text) if format == "html" or is_html(text) else paragraphs(text) for text in texts
            )
            return Capture("".join(parts).encode(), media.HTML_FRAGMENT)
        return Capture("\n\n".join(texts).encode(), media.TEXT)


def _texts(value: Any) -> Iterator[str]:
    for entry in value if isinstance(value, list) else [value]:
        if isinstance(entry, dict | list):
            raise ItemError(
                "has an object where text is expected; map the field inside it, as in `body.text`"
            )
        yield _text(entry)


def _text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    text = "" if value is None or value is ABSENT else joined_surrogates(str(value))
    return _NOT_TEXT.sub("", text)
