"""Finds out from a repository's configuration files which generator builds its site. Nothing is executed."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

import yaml

from kb_assets.sources.git.generators import Antora, Docusaurus, Generator, Hugo, MkDocs, Sphinx, Starlight

_SCRIPTS = ("js", "ts", "mjs", "cjs", "mts")
_DATA = ("toml", "yaml", "yml", "json")
_MKDOCS = ("mkdocs.yml", "mkdocs.yaml")
_DOCUSAURUS = tuple(f"docusaurus.config.{suffix}" for suffix in _SCRIPTS)
_DOCUSAURUS_BESIDE = tuple(f"website/{name}" for name in _DOCUSAURUS)
_ASTRO = tuple(f"astro.config.{suffix}" for suffix in _SCRIPTS)
_ASTRO_CONTENT = tuple(f"src/content{mark}config.{suffix}" for mark in "./" for suffix in _SCRIPTS)
_HUGO = (
    *(f"{stem}.{suffix}" for stem in ("hugo", "config") for suffix in _DATA),
    *(
        f"config/_default/{stem}.{suffix}"
        for stem in ("hugo", "config", "languages", "permalinks", "module")
        for suffix in _DATA
    ),
)
FILES = (
    *_MKDOCS,
    *_DOCUSAURUS,
    *_DOCUSAURUS_BESIDE,
    *_ASTRO,
    *_ASTRO_CONTENT,
    *_HUGO,
    "versions.json",
    "website/versions.json",
    "conf.py",
    "antora.yml",
)
"""All that are read, by their paths from a site's own folder."""

Read = Callable[[str], str]
"""Gives a file's text by its path in the repository, or nothing if there is no such file."""


def folders_above(path: str) -> list[str]:
    """Return a folder and all that hold it, innermost first."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(posixpath.join(folder, ""))


def generators_of(path: str, inside: Iterable[str], read: Read, branch: str | None) -> list[Generator]:
    """Return what builds the pages under `path`: one generator, Antora's components, or none if it holds several sites.

    `inside` has the paths of the files under `path`.
    """
    names = {posixpath.basename(name) for name in FILES}
    below = {posixpath.dirname(file) for file in inside if posixpath.basename(file) in names}
    below = {folder.removesuffix("config/_default").rstrip("/") for folder in below}
    components: list[Generator] = [
        _antora(root, descriptor, branch)
        for root in sorted({*folders_above(path), *below})
        if (descriptor := read(posixpath.join(root, "antora.yml")))
    ]
    if components:
        return components
    for root in folders_above(path):
        generator = _generator_at(root, path, read)
        if generator and (is_within(path, generator.folder) or is_within(generator.folder, path)):
            return [generator]
        if isinstance(generator, Docusaurus) and is_within(path, _inside(root, "blog")):
            return []  # A post's address has its date.
    sites = {root: generator for root in below if (generator := _generator_at(root, path, read))}
    outermost = [each for root, each in sites.items() if sites.keys().isdisjoint(folders_above(root)[1:])]
    if len(outermost) > 1:
        return []
    return outermost or [Generator(path)]


def _generator_at(root: str, path: str, read: Read) -> Generator | None:
    def first(names: Iterable[str]) -> str:
        return next(filter(None, (read(posixpath.join(root, name)) for name in names)), "")

    if text := first(_MKDOCS):
        named = re.search(r"""(?m)^docs_dir: *["']?([^"'#\n]+)""", text)
        as_files = re.search(r"(?mi)^use_directory_urls: *(?:false|no)\b", text)
        return MkDocs(_inside(root, named[1].strip() if named else "docs"), ".html" if as_files else "/")
    if text := first(_DOCUSAURUS):
        return _docusaurus(root, path, text, bool(first(["versions.json"])))
    if "../docs" in (text := first(_DOCUSAURUS_BESIDE)):
        return _docusaurus(root, root, text, bool(first(["website/versions.json"])))
    if "starlight" in (text := first(_ASTRO)):
        ending = ".html" if re.search(r"""\bformat: *["']file""", text) else "/"
        return Starlight(
            _inside(root, "src/content/docs"), ending, has_own_ids="generateId" in first(_ASTRO_CONTENT)
        )
    if re.search(r"(?m)^(?:extensions|html_theme|master_doc|root_doc) *=", first(["conf.py"])):
        return Sphinx(root)
    return _hugo(root, path, read)


def _docusaurus(root: str, path: str, text: str, has_versions: bool) -> Generator:
    """A `path` that names another folder of the site, such as an older version, is taken to hold docs too."""
    top = posixpath.relpath(path or ".", root or ".").split("/")
    ending = "" if re.search(r"\btrailingSlash: *false", text) else "/"
    if top[0] == "i18n" and len(top) > 3:  # Such as i18n/fr/docusaurus-plugin-content-docs/current.
        folder = "/".join(top[:4]) if "content-docs" in top[2] else "docs"
    elif top[0] in (".", "..", "blog", "src", "static", "i18n"):
        folder = "docs"
    else:
        folder = "/".join(top[:2]) if top[0].endswith("versioned_docs") else top[0]
    base = "docs/next/" if has_versions and "lastVersion" not in text else "docs/"
    if "routeBasePath" in text:
        base = ""
    return Docusaurus(_inside(root, folder), ending, base, has_own_prefix_rule="numberPrefixParser" in text)


def _hugo(root: str, path: str, read: Read) -> Hugo | None:
    settings: dict[str, Any] = {}
    for name in _HUGO:
        stated = _parsed(name, read(posixpath.join(root, name)))
        section = posixpath.basename(name).partition(".")[0]
        if stated:
            settings |= stated if section in ("hugo", "config") else {section: stated}
    if not settings.keys() & {"baseurl", "contentdir", "languagecode", "theme"}:
        return None  # Other programs have a config.toml too.
    languages = {name: _table(own) for name, own in _table(settings.get("languages")).items()}
    default = str(settings.get("defaultcontentlanguage", "en"))
    folders = {_inside(root, _content_folder(settings, name)): name for name in [*languages, default]}
    folder = next((each for each in sorted(folders, reverse=True) if is_within(path, each)), None)
    if folder is None:
        folder = _inside(root, _content_folder(settings, default))
    language = folders[folder]
    patterned = _sections(settings.get("permalinks")) + _sections(
        languages.get(language, {}).get("permalinks")
    )
    return Hugo(
        folder,
        languages=tuple(languages),
        default_language=language,
        has_language_prefix=language != default or settings.get("defaultcontentlanguageinsubdir") is True,
        patterned_sections=("*",) if settings.get("uglyurls") else patterned,
        keeps_case=settings.get("disablepathtolower") is True,
    )


def _content_folder(settings: dict[str, Any], language: str) -> str:
    """Return the folder of a language's pages in Hugo."""
    mounts = _table(settings.get("module")).get("mounts")
    for mount in map(_table, mounts if isinstance(mounts, list) else ()):
        if mount.get("target") == "content" and mount.get("lang", language) == language:
            return str(mount.get("source"))
    own = _table(_table(settings.get("languages")).get(language))
    return str(own.get("contentdir") or settings.get("contentdir") or "content")


def _sections(permalinks: object) -> tuple[str, ...]:
    """Return the sections that Hugo's `permalinks` gives a pattern, which it may sort by the kind of page."""
    if isinstance(permalinks, list):
        return ("*",)
    sections: list[str] = []
    for key, value in _table(permalinks).items():
        sections += _table(value) or [key]
    return tuple(section.strip("/").partition("/")[0] or "*" for section in sections)


def _antora(root: str, descriptor: str, branch: str | None) -> Antora:
    stated = _parsed("antora.yml", descriptor, yaml.BaseLoader)  # Version 2.10 is not 2.1.
    version = stated.get("version")
    if version == "true":
        version = branch and branch.replace("/", "-")
    if version in ("~", "null", "", "master"):
        version = ""
    return Antora(
        root, ".html", name=str(stated.get("name", "")), version=version if isinstance(version, str) else None
    )


def _parsed(name: str, text: str, loader: Any = yaml.SafeLoader) -> dict[str, Any]:
    try:
        if name.endswith(".toml"):
            return _table(tomllib.loads(text))
        return _table(json.loads(text) if name.endswith(".json") else yaml.load(text, loader))
    except (ValueError, yaml.YAMLError, RecursionError):
        return {}


def _table(value: object) -> dict[str, Any]:
    """Return a mapping with its keys in lower case, as Hugo reads them. Anything else is an empty one."""
    return {str(key).lower(): each for key, each in value.items()} if isinstance(value, dict) else {}


def _inside(root: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join("/", root, folder)).lstrip("/")
