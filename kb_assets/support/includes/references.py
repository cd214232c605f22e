"""Recognizes an include in a line of Markdown, in the syntaxes of the common generators."""

import posixpath
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from kb_assets.support.includes import excerpts
from kb_assets.support.includes.expansion import Expansion

_NAMED = re.compile(r"""([\w-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_FIRST = re.compile(r"""\s*(?:"([^"]+)"|'([^']+)'|([^\s"'=]++)(?!=))""")
_LIQUID_ARGUMENT = re.compile(r"\{\{-?\s*include\.([\w-]+)\s*-?\}\}")
_HUGO_ARGUMENT = re.compile(r'\{\{-?\s*\.Get\s+"?([\w-]+)"?\s*-?\}\}')


@dataclass(frozen=True)
class Reference:
    path: str
    """As it is written."""
    names: list[str]
    """Where the file may be, in order."""
    excerpt: Callable[[str], str | None] = str
    part: str = ""
    """How the excerpt was asked for."""
    language: str | None = None
    """If set, the file is shown as code."""
    is_optional: bool = False
    """If the file does not exist, this was no include."""
    may_recur: bool = False
    """A cycle is no mistake, and simply ends here."""
    ending: str = ""
    """What follows the text. A line end keeps the page's next line out of its last paragraph."""


def snippet(target: str, expansion: Expansion) -> Reference:
    """MkDocs' `file.md`, `file.md:3:9` or `file.md:section`."""
    path, _, part = (target, "", "") if "://" in target else target.partition(":")
    return Reference(path, expansion.in_project(path), _lines_or_region(part), part)


def _lines_or_region(part: str) -> Callable[[str], str | None]:
    if not part:
        return str
    if re.fullmatch(r"[\d:,-]+", part):
        return partial(excerpts.numbered_lines, ranges=part)
    return partial(excerpts.region, name=part)


def _mkdocs(found: re.Match[str], expansion: Expansion) -> Reference:
    reference = snippet(found[2], expansion)
    # There, a lone number is the first line of many.
    return snippet(f"{found[2]}:", expansion) if reference.part.isdigit() else reference


def _mdbook(found: re.Match[str], expansion: Expansion) -> Reference:
    path, _, part = found[1].partition(":")
    return Reference(path, expansion.beside(path), _lines_or_region(part), part)


def _whole_file(found: re.Match[str], expansion: Expansion) -> Reference:
    path = found[1].strip()
    return Reference(path, [*expansion.beside(path), *expansion.in_project(path)])


def _learn(found: re.Match[str], expansion: Expansion) -> Reference:
    path = unquote(found[1].partition(' "')[0].strip()).removeprefix("~")  # A title may follow it.
    is_a_block = found[0] == found.string
    return Reference(path, expansion.beside(path), ending="\n" if is_a_block else "")


def _learn_code(found: re.Match[str], expansion: Expansion) -> Reference:
    named = _named(found[1])
    path, part = named.get("source", "").removeprefix("~"), named.get("range") or named.get("id", "")
    return Reference(path, expansion.beside(path), _lines_or_region(part), part, named.get("language", ""))


def _learn_code_link(found: re.Match[str], expansion: Expansion) -> Reference:
    """The older `[!code-csharp[](file.cs?name=part)]`."""
    path, rest = found[2].removeprefix("~"), found[3]
    chosen = re.search(r"(?:#|\b(?:name|range)=)([\w,-]+)", rest)
    part = re.sub(r"\bL(?=\d)", "", chosen[1]) if chosen else ""
    return Reference(path, expansion.beside(path), _lines_or_region(part), part, found[1] or "")


def _vitepress(found: re.Match[str], expansion: Expansion) -> Reference:
    path, lines = found["path"].removeprefix("@"), found.groupdict().get("lines")
    part = found["region"] or (lines.replace(",", ":") if lines else "")
    language = posixpath.splitext(path)[1][1:] if "<<<" in found[0] else None
    return Reference(path, expansion.beside(path), _lines_or_region(part), part, language)


def _liquid(found: re.Match[str], expansion: Expansion) -> Reference:
    """Jekyll's and GitBook's `include`, and that of the MkDocs plug-in."""
    path, named = _first(found[2]), _named(found[2])
    after, before = named.get("start", ""), named.get("end", "")
    jekyll = expansion.in_project(f"_includes/{path}") if found[1] == "include" else []
    names = [*jekyll, *expansion.beside(path), *expansion.in_project(path)]

    def excerpt(text: str) -> str | None:
        chosen = excerpts.between(text, after, before)
        chosen = chosen and excerpts.with_headings_lowered(chosen, named.get("heading-offset", ""))
        return chosen and _with_arguments(chosen, _LIQUID_ARGUMENT, named, expansion)

    return Reference(path, names, excerpt, after + before)


def _shortcode(found: re.Match[str], expansion: Expansion) -> Reference:
    """Quarto's `include`, and the shortcodes that Hugo's themes have for it."""
    named = _named(found[2])
    path = named.get("file") or named.get("path") or named.get("page") or _first(found[2])
    is_code = named.get("code") == "true" or "code" in found[1] or found[1] == "example"
    language = (
        named.get("lang") or named.get("language") or (posixpath.splitext(path)[1][1:] if is_code else None)
    )
    folders = ("", "content/", "includes/", "examples/" if is_code else "assets/")
    places = [
        *expansion.beside(path),
        *(name for top in folders for name in expansion.in_project(top + path)),
    ]
    endings = ("",) if posixpath.splitext(path)[1] else ("", ".md", "/index.md")
    return Reference(path, [place + ending for place in places for ending in endings], language=language)


def _own_shortcode(found: re.Match[str], expansion: Expansion) -> Reference:
    """A shortcode of a Hugo site's own. If its template is only text and arguments, it is a snippet."""
    site, content, _ = f"/{expansion.page}".rpartition("/content/")
    names = [
        f"{site}/layouts/{folder}/{found[1]}{suffix}".lstrip("/")
        for folder in (("_shortcodes", "shortcodes") if content else ())
        for suffix in (".md", ".html")
    ]
    listed = ("".join(values) for values in _FIRST.findall(found[2]))
    arguments = _named(found[2]) or {str(index): value for index, value in enumerate(listed)}

    def excerpt(template: str) -> str | None:
        text = _with_arguments(template, _HUGO_ARGUMENT, arguments, expansion)
        return None if "{{" in text else textwrap.dedent(text)

    return Reference(found[1], names, excerpt, is_optional=True)


def _with_arguments(text: str, use: re.Pattern[str], arguments: dict[str, str], expansion: Expansion) -> str:
    """Return a partial with the values that the page gave it. A name that was given none stays."""

    def value(found: re.Match[str]) -> str:
        given = arguments.get(found[1], found[0])
        expansion.count(len(given))
        return given

    return use.sub(value, text)


def _named(arguments: str) -> dict[str, str]:
    return {key: "".join(values) for key, *values in _NAMED.findall(arguments)}


def _first(arguments: str) -> str:
    found = _FIRST.match(arguments)
    return "".join(filter(None, found.groups())) if found else ""


@dataclass(frozen=True)
class Syntax:
    pattern: re.Pattern[str]
    reference: Callable[[re.Match[str], Expansion], Reference]
    works_in_code: bool = False


_VITEPRESS_PATH = r"(?P<path>[^\s#{}<>]{1,500}?)(?:#(?P<region>[\w-]+))?"
SYNTAXES = (
    Syntax(re.compile(r"""(?<![^\s>])-{1,9}8<-{1,9}[ \t]+(["'])([^"'\n]{1,500})\1$"""), _mkdocs, True),
    Syntax(re.compile(r"(?<!\\)\{\{\s*#(?:rustdoc_)?include\s+([^\s{}]{1,500})\s*\}\}"), _mdbook, True),
    Syntax(re.compile(r"\{!>?([^\s{}!]{1,500}\.\w+| [^\s{}!]{1,500}\.\w+ ?)!\}"), _whole_file, True),
    Syntax(
        re.compile(r"""<Snippet\s+file=["']([^"'\n]{1,500})["']\s*/>"""),
        lambda found, expansion: Reference(found[1], expansion.in_project(f"snippets/{found[1]}")),
    ),
    Syntax(re.compile(r"(?i)\[!INCLUDE ?\[[^\]\n]{0,200}\]\(([^()\n]{1,500})\)\s*\]"), _learn),
    Syntax(
        re.compile(r"\[!code(?:-(\w+))?\[[^\]\n]{0,200}\]\(([^\s()?#]{1,500}+)([^()\n]{0,500})\)\]"),
        _learn_code_link,
    ),
    Syntax(re.compile(r""":::code((?:\s+[\w-]+="[^"\n]{0,500}"){1,20})\s*:::"""), _learn_code),
    Syntax(
        re.compile(rf"<!--\s*@include:\s*{_VITEPRESS_PATH}(?:\{{(?P<lines>\d*,\d*)\}})?\s*-->"), _vitepress
    ),
    Syntax(re.compile(rf"^<<< +(?=[@./]){_VITEPRESS_PATH}(?:\{{[^{{}}]*\}})?(?: +\[[^\]]*\])?$"), _vitepress),
    Syntax(re.compile(r"\{%-?\s*(include(?:-markdown|_relative|_cached)?)\s([^{}]{1,1000}?)-?%\}"), _liquid),
    Syntax(
        re.compile(
            r"\{\{[<%]\s*(include(?:[-_]\w+)?|read[-_]?[fF]ile|code_?sample|codenew|example(?=\s+file))"
            r"\s([^{}]{1,1000}?)/?[>%]\}\}"
        ),
        _shortcode,
        True,
    ),
    Syntax(re.compile(r"\{\{[<%]\s*(\w[\w/-]{0,100}?)(\s[^{}]{0,500}?|)/?[>%]\}\}"), _own_shortcode, True),
)
