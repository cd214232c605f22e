"""The keys of a source that say what to take from it."""

import re
from datetime import timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field

from kb_assets.model.settings import Many, Settings
from kb_assets.scope.tags import tag_of

ALL = "all"
_DAYS = {"d": 1, "w": 7, "mo": 30.4375, "y": 365.25}
_AGE = re.compile(r"([1-9]\d{0,3}) ?(?:(d)(?:ays?)?|(w)(?:eeks?)?|(mo)(?:nths?)?|(y)(?:ears?)?)", re.I)


def _age(value: object) -> object:
    if isinstance(value, timedelta):
        return value
    if (match := _AGE.fullmatch(str(value).strip())) is None:
        raise ValueError("write a number and a unit, such as 90d, 6 weeks, 18 months or 2 years")
    return timedelta(days=int(match[1]) * _DAYS[match[match.lastindex or 0].lower()])


def _locale(text: str) -> str:
    if (tag := ALL if text.lower() == ALL else tag_of(text)) is None:
        raise ValueError(f"{text!r} is not a locale; write one such as fr or pt-BR, or `{ALL}`")
    return tag


Locale = Annotated[str, AfterValidator(_locale)]
Version = Annotated[str, AfterValidator(lambda text: text.strip("/ ").lower())]


class ScopeSettings(Settings):
    versions: Annotated[Many[Version], Field(min_length=1)] = (ALL,)
    locales: Annotated[Many[Locale], Field(min_length=1)] = (ALL,)
    max_age: Annotated[timedelta, BeforeValidator(_age)] | None = None
    release_notes: bool = True
    drafts: bool = True

    def in_edition(self, locale: str | None) -> Self:
        """A source that names no locales takes its edition's."""
        tag = None if "locales" in self.model_fields_set else tag_of(locale)
        return self.model_copy(update={"locales": (tag,)}) if tag else self

    @property
    def chosen_versions(self) -> tuple[str, ...]:
        """Empty if all are taken."""
        return () if ALL in self.versions else self.versions

    @property
    def declared_versions(self) -> tuple[str, ...]:
        """The folders that are said to be versions. Beside `all`, a name declares without leaving any out."""
        return tuple(name for name in self.versions if name != ALL)

    @property
    def chosen_locales(self) -> tuple[str, ...]:
        """Empty if all are taken."""
        return () if ALL in self.locales else self.locales
