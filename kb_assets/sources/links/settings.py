"""The `links` section of kb.yaml, and the keys of any source that follows links."""

import re
from abc import ABC
from datetime import timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from kb_assets.model.items import Item
from kb_assets.model.settings import Many, ProjectPath
from kb_assets.sources.base import SourceSettings
from kb_assets.sources.website.urls import normalize
from kb_assets.support.globs import Patterns


def _host(text: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?", text):
        raise ValueError("write a host alone or with its port, such as wiki.internal or 10.0.0.5:8080")
    return text.lower()


def _address(text: str) -> str:
    if (url := normalize(text.strip())) is None:
        raise ValueError("must be a whole web address with no password in it, such as https://example.com/a")
    return url


class WebSettings(SourceSettings, ABC):
    has_change_feed = False
    lists_fields = False
    watch_every = timedelta(hours=1)  # A look asks other people's sites.

    allow_hosts: Many[Annotated[str, AfterValidator(_host)]] = ()
    trust_proxy: bool = False
    respect_robots: bool = True
    skip_style_sheets: Patterns = ()
    concurrency: Annotated[int, Field(ge=1, le=64)] = 8
    delay: Annotated[float, Field(ge=0, le=3600)] = 0.5
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30.0
    retries: Annotated[int, Field(ge=0, le=10)] = 2

    def place_of(self, item: Item) -> str:
        return item.url


class LinksOptions(WebSettings, ABC):
    urls: Many[Annotated[str, AfterValidator(_address)]] = ()
    file: ProjectPath | None = None

    @model_validator(mode="after")
    def _has_a_list(self) -> Self:
        if not self.urls and self.file is None:
            raise ValueError("list the addresses under `urls`, or name a `file` that has them")
        return self
