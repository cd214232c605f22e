"""Finds out from a repository's configuration files which generator builds its site. Nothing is executed."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

from kb_assets.sources.git.generators import Antora, Docusaurus, Generator, Hugo, MkDocs, Sphinx, Starlight
from kb_assets.support.site_yaml import plugins_of, settings_in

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

_ENDLESS_KEY = re.compile(r"(?m)^(?:[^.\n=]*+\.){200}|[{,](?:[^.\n={,]*+\.){200}")
"""TOML's parser takes time and memory by the square of a key's dots."""


class _UnreadableError(Exception):
    """A generator's configuration is damaged, so no page's address is certain."""


def folders_above(path: str) -> list[str]:
    """Return a folder and all that hold it, innermost first."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(posixpath.join(folder, ""))


def generators_of(path: str, inside: Iterable[str], read: Read, branch: str | None) -> list[Generator]:
    """Return what builds the pages under `path`: one generator, or Antora's components.

    There is none if it holds several sites, or their settings cannot be read.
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
    try:
        return components or _other_than_antora(path, below, read)
    except _UnreadableError:
        return []


def _other_than_antora(path: str, below: set[str], read: Read) -> list[Generator]:
    """Look in `path` and above it, and then in the folders `below` it that have a configuration file."""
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
        return _mkdocs(root, text)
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


def _mkdocs(root: str, text: str) -> MkDocs:
    if (settings := settings_in(text)) is None:
        raise _UnreadableError
    as_files = _text(settings.get("use_directory_urls")).lower() in ("false", "no", "off")
    plugins = plugins_of(settings)
    return MkDocs(
        _inside(root, _text(settings.get("docs_dir")) or "docs"),
        ".html" if as_files else "/",
        has_blog="blog" in plugins,
        has_translations="i18n" in plugins,
    )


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
    settings = _hugo_settings(root, read)
    if not settings.keys() & {"baseurl", "contentdir", "languagecode", "theme"}:
        return None  # Other programs have a config.toml too.
    languages = {name: _table(own) for name, own in _table(settings.get("languages")).items()}
    default = _text(settings.get("defaultcontentlanguage")) or "en"
    contents = _content_folders(settings, {default: {}} | languages)
    language_of = {_inside(root, contents[name]): name for name in [*languages, default]}
    holders = [folder for folder in language_of if is_within(path, folder)]
    folder = max(holders, key=len, default=_inside(root, contents[default]))
    language = language_of[folder]
    patterned = _sections(settings.get("permalinks"))
    patterned += _sections(languages.get(language, {}).get("permalinks"))
    if _is_on(settings.get("uglyurls")) or _table(settings.get("uglyurls")):
        patterned = ("*",)
    return Hugo(
        folder,
        languages=tuple(languages),
        default_language=language,
        has_language_prefix=language != default or _is_on(settings.get("defaultcontentlanguageinsubdir")),
        patterned_sections=patterned,
        keeps_case=_is_on(settings.get("disablepathtolower")),
    )


def _hugo_settings(root: str, read: Read) -> dict[str, Any]:
    """Return the settings of all of Hugo's files. One such as `languages.toml` holds the section of its name."""
    settings: dict[str, Any] = {}
    for name in _HUGO:
        if not (text := read(posixpath.join(root, name))):
            continue
        section = posixpath.basename(name).partition(".")[0]
        stated = _parsed(name, text)
        if stated is None and (section != "config" or "baseurl" in text.lower()):
            raise _UnreadableError
        if stated:
            settings |= stated if section in ("hugo", "config") else {section: stated}
    return settings


def _content_folders(settings: dict[str, Any], languages: dict[str, dict[str, Any]]) -> dict[str, str]:
    """Return the folder of each language's pages in Hugo."""
    mounts = _table(settings.get("module")).get("mounts")
    mounted: dict[str, str] = {}  # By language, which is empty for a mount that serves all.
    for mount in map(_table, mounts if isinstance(mounts, list) else ()):
        if mount.get("target") == "content":
            mounted.setdefault(_text(mount.get("lang")), _text(mount.get("source")))
    usual = _text(settings.get("contentdir")) or "content"
    return {
        name: mounted.get(name) or mounted.get("") or _text(own.get("contentdir")) or usual
        for name, own in languages.items()
    }


def _sections(permalinks: object) -> tuple[str, ...]:
    """Return the sections that Hugo's `permalinks` gives a pattern, which it may sort by the kind of page."""
    if isinstance(permalinks, list):
        return ("*",)
    sections: list[str] = []
    for key, value in _table(permalinks).items():
        sections += _table(value) or [key]
    return tuple(section.strip("/").partition("/")[0] or "*" for section in sections)


def _antora(root: str, descriptor: str, branch: str | None) -> Antora:
    stated = settings_in(descriptor) or {}
    version = stated.get("version")
    if version == "true":
        version = branch and branch.replace("/", "-")
    if version in ("~", "null", "", "master"):
        version = ""
    known = version if isinstance(version, str) and version.isprintable() else None
    return Antora(root, ".html", name=_text(stated.get("name")), version=known)


def _parsed(name: str, text: str) -> dict[str, Any] | None:
    """Return the settings in one of Hugo's files, or None if it cannot be read."""
    try:
        if name.endswith(".toml"):
            stated = None if _ENDLESS_KEY.search(text) else tomllib.loads(text)
        elif name.endswith(".json"):
            stated = json.loads(text)
        else:
            stated = settings_in(text)
    except (ValueError, RecursionError):
        return None
    return None if stated is None else _table(stated)


def _text(value: object) -> str:
    """Return a setting that should be one line of text. Anything else is empty."""
    return value if isinstance(value, str) and value.isprintable() else ""


def _is_on(value: object) -> bool:
    return value is True or _text(value).lower() in ("true", "yes", "on")


def _table(value: object) -> dict[str, Any]:
    """Return a mapping with its keys in lower case, as Hugo reads them. Anything else is an empty one."""
    return {str(key).lower(): each for key, each in value.items()} if isinstance(value, dict) else {}


def _inside(root: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join("/", root, folder)).lstrip("/")
