"""The variables that a site's settings give its Markdown pages: MkDocs' macros, and MyST's substitutions."""

import ast
import re
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import yaml

from kb_assets.support.includes.expansion import Expansion

_USE = re.compile(r"(?<![${])\{\{-?\s*+[A-Za-z_]")
_MACROS = re.compile(r"(?m)^[^#\n]*?[-\[,\s](?:macros|markdownextradata)\s*(?:[:,\]#]|$)")
_ONLY_ON_REQUEST = re.compile(r"j2_variable_start_string|render_by_default: *false")
_LONGEST_SETTINGS = 200_000


class SiteVariables(NamedTuple):
    are_used: bool
    """Whether the site's build fills in `{{ name }}` at all."""
    values: Mapping[str, object]
    is_jinja: bool = False
    """MkDocs' macros also fill in code, and see the keys of a page's front matter."""

    def value(self, name: str) -> str | None:
        """Return the value at a name such as `product.version`, if it is a single one."""
        found: object = self.values
        for key in name.split("."):
            found = found.get(key) if isinstance(found, Mapping) else None
        return found if isinstance(found, str) else None


def site_variables(text: str, expansion: Expansion) -> SiteVariables | None:
    """Return those of the page's site. None if the page has no use for any, or the settings are out of reach."""
    if not _USE.search(text):
        return None
    for name, read in (("mkdocs.yml", _of_mkdocs), ("conf.py", _of_sphinx)):
        file = expansion.find(name, expansion.in_project(name)[::-1], is_optional=True)
        if file and len(file.text) <= _LONGEST_SETTINGS:
            return read(file.text)
    return None


@lru_cache(4)
def _of_mkdocs(text: str) -> SiteVariables | None:
    if not _MACROS.search(text):  # The file that it inherits from may have the plug-in.
        return None if "INHERIT" in text else SiteVariables(False, {})
    try:
        # Only the build knows its environment, so such a value becomes a list, which is never filled in.
        settings = yaml.load(re.sub(r"!ENV +\w+", "[]", text), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    if not isinstance(settings, dict):
        return None
    extra = settings["extra"] if isinstance(settings.get("extra"), dict) else {}
    values = {**extra, "extra": extra, "config": settings}
    return SiteVariables(not _ONLY_ON_REQUEST.search(text), values, is_jinja=True)


@lru_cache(4)
def _of_sphinx(text: str) -> SiteVariables | None:
    """conf.py is parsed and not run, so only its literal values are known."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    values = {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id="myst_substitutions")], value=ast.Dict() as stated):
                for key, value in zip(stated.keys, stated.values, strict=True):
                    if isinstance(key, ast.Constant) and isinstance(value, ast.Constant):
                        values[str(key.value)] = str(value.value)
    return SiteVariables(bool(re.search(r"""["']substitution["']""", text)), values)
