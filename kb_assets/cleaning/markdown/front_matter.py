"""The YAML or TOML that opens a Markdown file."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import yaml
from dateutil import parser as dates

from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.items import Metadata
from kb_assets.support.field_values import declared_among
from kb_assets.support.surrogates import joined_surrogates

DRAFT = "draft"

_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w.-]+)[ \t]*:(?!\S)(.*)$", re.MULTILINE)
_DATES = (
    "lastmod",
    "last_modified_at",
    "last_modified",
    "last_update",
    "lastupdated",
    "updated",
    "modified",
    "date-modified",
)
_LONGEST = 100_000
_LONGEST_VALUE = 200


@dataclass(frozen=True)
class FrontMatter:
    metadata: Metadata = field(default_factory=Metadata)
    descriptions: tuple[str, ...] = ()
    """The prose that a generator shows under the title."""
    variables: dict[str, str] = field(default_factory=dict)
    """Its own keys, as `page.KEY`, and MyST's substitutions."""
    is_present: bool = False


def split_front_matter(text: str, declared: Collection[str] = ()) -> tuple[FrontMatter, str]:
    """What the front matter states, and the rest. Prose between two rules is not front matter."""
    fenced = _FENCED.match(text)
    stated = fenced and _parse(fenced[1], fenced[2])
    if not fenced or stated is None:
        return FrontMatter(), text
    fields = {str(key).lower(): value for key, value in stated.items()}
    descriptions = tuple(_values(fields, "subtitle", "description", "summary", "abstract"))
    front = FrontMatter(metadata_of(fields, declared), descriptions, _variables(fields), is_present=True)
    return front, text[fenced.end() :]


def metadata_of(fields: Mapping[str, object], declared: Collection[str] = ()) -> Metadata:
    """Return what these fields state, by the lower-case names of front matter. Skip a draft."""
    values = partial(_values, fields)
    if _says(values("draft"), "true", "yes", "on") or _says(values("published"), "false", "no", "off"):
        raise Skip(DRAFT)
    tags = (tag.strip() for value in values("tags", "keywords", "categories") for tag in value.split(","))
    month_first = (re.sub(r"^(\d\d?)/(\d\d?)/(\d{4})$", r"\3-\1-\2", day) for day in values("ms.date"))
    return Metadata(
        title=next(iter(values("title")), None),
        author=", ".join(values("author") or values("authors")) or None,
        modified=next(filter(None, map(_date, [*values(*_DATES), *month_first, *values("date")])), None),
        language=next((tag.replace("_", "-") for tag in values("lang", "language", "locale")), None),
        tags=tuple(dict.fromkeys(filter(None, tags))),
        fields=declared_among(_properties(fields), declared),
    )


def _properties(fields: Mapping[str, object]) -> Mapping[str, object]:
    """Hugo keeps a page's own keys under `params`."""
    params = fields.get("params")
    return {**{str(key): params[key] for key in params}, **fields} if isinstance(params, dict) else fields


def _values(fields: Mapping[str, object], *names: str) -> list[str]:
    return [value for name in names for value in _strings(fields.get(name))]


def _variables(fields: dict[str, object]) -> dict[str, str]:
    params = fields.get("params")  # Hugo's place for a page's own keys.
    own = {**fields, **params} if isinstance(params, dict) else fields
    stated = {f"page.{str(key).lower()}": value for key, value in own.items()}
    for name, value in list(stated.items()):
        if isinstance(value, dict):
            stated.update({f"{name}.{str(key).lower()}": inner for key, inner in value.items()})
    for section in (fields, fields.get("myst")):
        if isinstance(section, dict) and isinstance(substitutions := section.get("substitutions"), dict):
            stated.update(substitutions)
    texts = {key: ", ".join(_strings(value)) for key, value in stated.items() if not isinstance(value, list)}
    return {key: text for key, text in texts.items() if 0 < len(text) <= _LONGEST_VALUE}


def _parse(fence: str, source: str) -> dict[str, object] | None:
    if len(source) > _LONGEST:
        return None
    try:
        # The base loader leaves every scalar a string: `lang: no` is Norwegian, and `title: 1.10` is not 1.1.
        stated = tomllib.loads(source) if fence == "+++" else yaml.load(source, yaml.BaseLoader)
    except tomllib.TOMLDecodeError as error:
        raise ItemError(f"has front matter that is not valid TOML ({error}); correct it") from None
    except (yaml.YAMLError, RecursionError):
        # `title: Setup: Linux` is not YAML, but it is what people type, and such a draft is still a draft.
        fields = {name: value.strip(" \t\"'[]") for name, value in _FIELD.findall(source)}
        return {**fields} if _FIELD.match(source) else None
    if isinstance(stated, dict) and any(" " not in str(key) for key in stated or ["empty"]):
        return stated
    return None if source.strip() else {}


def _strings(value: object) -> Iterator[str]:
    for entry in value if isinstance(value, list) else [value]:
        named = entry.get("name", entry.get("date")) if isinstance(entry, dict) else entry
        if (
            named is not None
            and not isinstance(named, list | dict)
            and (text := " ".join(str(named).split()))
        ):
            yield joined_surrogates(text)


def _says(values: list[str], *words: str) -> bool:
    return any(value.lower() in words for value in values)


def _date(text: str) -> datetime | None:
    """None unless the text names one day: 03/04/2024 could be either of two."""
    year_first = re.match(r"\d{4}", text) is not None
    try:
        first, second = (
            dates.parse(text, default=default, dayfirst=day_first, tzinfos=lambda _, offset: offset or 0)
            for default, day_first in [
                (datetime(2000, 1, 1, tzinfo=UTC), False),
                (datetime(2004, 1, 1, tzinfo=UTC), not year_first),
            ]
        )
        return first.astimezone(UTC) if first == second and first.year > 1970 else None
    except (ValueError, OverflowError):
        return None
