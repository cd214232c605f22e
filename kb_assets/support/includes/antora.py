"""What Antora adds to AsciiDoc: the attributes of a component's antora.yml, and the ids of its files."""

import re
from functools import lru_cache
from typing import NamedTuple

import yaml

from kb_assets.support.includes.expansion import Expansion

RESOURCE = re.compile(
    r"(?=.*[$:@])(?!.*://)(?:(?P<version>[\w.-]+)@)?(?:(?:(?P<component>[\w.-]+):)?(?P<module>[\w.-]*):)?"
    r"(?:(?P<family>partial|example|page|attachment)\$)?(?P<path>[^$:@]+)"
)
"""An id, as in `2.0@component:module:partial$file.adoc`. It has at least one of the parts before the path."""

_IN_A_MODULE = re.compile(r"(.*/)?modules/[^/]+/(?:pages|partials)/")
_UNSET = ("false", "~", "null")
_LONGEST_DESCRIPTOR = 100_000


class Component(NamedTuple):
    name: str = ""
    version: str = ""
    attributes: tuple[tuple[str, str], ...] = ()
    """A value that ends with `@` is one that a page may change."""


def component_of(expansion: Expansion) -> Component:
    """Return the page's component, which is empty if it has none."""
    if not (place := _IN_A_MODULE.match(expansion.page)):
        return Component()
    file = expansion.find("antora.yml", [f"{place[1] or ''}antora.yml"], is_optional=True)
    return _described(file.text) if file and len(file.text) <= _LONGEST_DESCRIPTOR else Component()


def names_of(resource: re.Match[str], own: Component, expansion: Expansion) -> list[str] | None:
    """Return where an id may lead from the current file, or None if it leads to another component or version."""
    if resource["component"] not in (None, own.name) or resource["version"] not in (None, own.version):
        return None
    module = resource["module"] or ("ROOT" if resource["component"] else "")
    inside = f"{module}/{resource['family'] or 'page'}s/{resource['path'].lstrip('/')}"
    return expansion.in_project(inside, of=expansion.current)[::-1]


@lru_cache(16)
def _described(descriptor: str) -> Component:
    try:
        stated = yaml.load(descriptor, yaml.BaseLoader)  # Every value stays a string: 2.10 is not 2.1.
    except (yaml.YAMLError, RecursionError):
        return Component()
    own = _strings(stated)
    attributes = {f"page-component-{key}": own[key] for key in ("name", "title", "version") if key in own}
    attributes |= {"site-gen-antora": "", "env-site": ""}
    if isinstance(stated, dict) and isinstance(stated.get("asciidoc"), dict):
        attributes |= _strings(stated["asciidoc"].get("attributes"))
    return Component(own.get("name", ""), own.get("version", ""), tuple(attributes.items()))


def _strings(mapping: object) -> dict[str, str]:
    """Return the entries that are set, each on one line."""
    entries = mapping.items() if isinstance(mapping, dict) else ()
    return {
        key.lower(): " ".join(value.split())
        for key, value in entries
        if re.fullmatch(r"\w[\w-]*", key) and isinstance(value, str) and value not in _UNSET
    }
