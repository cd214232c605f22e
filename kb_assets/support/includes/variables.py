"""The variables that a site's settings give its Markdown pages: MkDocs' macros, and MyST's substitutions."""

import ast
import posixpath
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from kb_assets.support.includes.expansion import Expansion, File
from kb_assets.support.site_yaml import plugins_of, settings_in

_USE = re.compile(r"(?<![${])\{\{-?\s*+[A-Za-z_]")
_ONLY_ON_REQUEST = re.compile(r"j2_variable_start_string|render_by_default: *false")
_LONGEST_SETTINGS = 200_000

_mkdocs_settings = lru_cache(4)(settings_in)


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
        if not isinstance(found, str) or "{{" in found:  # One that uses another is not worked out.
            return None
        return found if "".join(found.split()).isprintable() else None


def site_variables(text: str, expansion: Expansion) -> SiteVariables | None:
    """Return those of the page's site. None if the page has no use for any, or the settings are out of reach."""
    if not _USE.search(text):
        return None
    mkdocs = _nearest("mkdocs.yml", expansion) or _nearest("mkdocs.yaml", expansion)
    if mkdocs and _builds(mkdocs, expansion.page):
        return _of_mkdocs(mkdocs.text)
    if sphinx := _nearest("conf.py", expansion):
        return _of_sphinx(sphinx.text)
    return SiteVariables(False, {}) if mkdocs else None


def _nearest(name: str, expansion: Expansion) -> File | None:
    file = expansion.find(name, expansion.in_project(name)[::-1], is_optional=True)
    return file if file and len(file.text) <= _LONGEST_SETTINGS else None


def _builds(mkdocs: File, page: str) -> bool:
    """Say whether the page is in MkDocs' folder of pages. No other is shown its values."""
    stated = (_mkdocs_settings(mkdocs.text) or {}).get("docs_dir")
    docs = stated if isinstance(stated, str) else "docs"
    folder = posixpath.normpath(posixpath.join("/", posixpath.dirname(mkdocs.name), docs))
    return f"/{page}".startswith(posixpath.join(folder, ""))


def _of_mkdocs(text: str) -> SiteVariables | None:
    if (settings := _mkdocs_settings(text)) is None:
        return None
    if not plugins_of(settings) & {"macros", "markdownextradata"}:
        # The file that it inherits from may have the plug-in.
        return None if "INHERIT" in settings else SiteVariables(False, {})
    extra = settings["extra"] if isinstance(settings.get("extra"), dict) else {}
    values = {**extra, "extra": extra, "config": settings}
    return SiteVariables(not _ONLY_ON_REQUEST.search(text), values, is_jinja=True)


@lru_cache(4)
def _of_sphinx(text: str) -> SiteVariables | None:
    """conf.py is parsed and not run, so only its literal values are known."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    values = {}
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="myst_substitutions")], value=ast.Dict() as stated):
                for key, value in zip(stated.keys, stated.values, strict=True):
                    if isinstance(key, ast.Constant) and isinstance(value, ast.Constant):
                        with suppress(ValueError):  # Python refuses to write out an endless number.
                            values[str(key.value)] = str(value.value)
    literals = (node.value for node in ast.walk(module) if isinstance(node, ast.Constant))
    return SiteVariables("substitution" in literals, values)
