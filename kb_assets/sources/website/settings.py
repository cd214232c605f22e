"""The `website` section of kb.yaml."""

import re
from abc import ABC
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, SecretStr, field_validator, model_validator

from kb_assets.model.items import Item, Outline, PathRule
from kb_assets.model.secrets import Secret
from kb_assets.model.settings import Many, ProjectPath
from kb_assets.sources.base import SourceSettings
from kb_assets.sources.website.scope import Scope, folder_of
from kb_assets.sources.website.urls import bare, normalize, path_on, resolve, split
from kb_assets.support.globs import Patterns


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+(:\d+)?", text):
        raise ValueError("write a host's name alone, such as cdn.example.com")
    return text.lower()


Host = Annotated[str, AfterValidator(_host)]


class WebsiteOptions(SourceSettings, ABC):
    has_change_feed = False
    is_tree = True
    lists_fields = False

    url: str
    scope: str | None = None
    include: Patterns = ()
    exclude: Patterns = ()
    sitemaps: Many[str] | None = None
    headers: dict[str, Secret] = Field(default_factory=dict)
    respect_robots: bool = True
    skip_style_sheets: Patterns = ()
    concurrency: Annotated[int, Field(ge=1, le=64)] = 8
    delay: Annotated[float, Field(ge=0, le=3600)] = 0.0
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30.0
    retries: Annotated[int, Field(ge=0, le=10)] = 3
    max_pages: Annotated[int, Field(ge=1)] = 50_000
    render: bool | Literal["always"] = False
    render_hosts: Many[Host] = ()
    browser: ProjectPath | None = None
    browser_sandbox: bool = True
    _pruning: Callable[[Outline], PathRule] | None = PrivateAttr(None)

    def pruned_by(self, pruning: Callable[[Outline], PathRule]) -> Self:
        """With a way to tell which paths the keys that every source has rule out."""
        copy = self.model_copy()
        copy._pruning = pruning
        return copy

    def path_rule(self, outline: Outline) -> PathRule:
        return self._pruning(outline) if self._pruning else lambda path: None

    def place_of(self, item: Item) -> str:
        return item.url

    def takes(self, place: str) -> bool:
        path = self._scope.path(normalize(place))
        return path is not None and self._scope.selects(path)

    @cached_property
    def _scope(self) -> Scope:
        folder = self.declared_folder or folder_of(self.url)
        return Scope(split(self.url)[0], folder, self.include, self.exclude, folder)

    @property
    def declared_folder(self) -> str | None:
        """`scope`, as a path that ends in a slash."""
        address = resolve(self.url, self.scope) if self.scope else None
        return address and bare(split(address)[1]).rstrip("/") + "/"

    @property
    def has_credentials(self) -> bool:
        return bool(self.headers)

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        if re.match(r"[^/]*//[^/?#]*@", url):
            raise ValueError(
                "a user name or password here would appear in every citation; "
                'send it as `headers: {Authorization: "Basic ${TOKEN}"}`'
            )
        if (normal := normalize(url.strip())) is None:
            raise ValueError("must be a whole web address, such as https://docs.example.com/")
        return normal

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError("a header's name must be one word, such as Authorization")
            if not re.fullmatch(r"[ -~]+", value.get_secret_value().strip()):
                raise ValueError(f"the value of {name} must be one line of ASCII, and not empty")
        return headers

    @model_validator(mode="after")
    def _stays_on_the_site(self) -> Self:
        for key, links in ("scope", [self.scope] if self.scope else []), ("sitemaps", self.sitemaps or ()):
            if any(path_on(self.url, resolve(self.url, link)) is None for link in links):
                raise ValueError(f"`{key}` must be on the same host as `url`; no other host is contacted")
        return self
