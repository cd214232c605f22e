"""The includes of reStructuredText: `include`, `literalinclude`, and the `file` of a table or of raw HTML."""

import posixpath
import re

from kb_assets.support.includes.excerpts import by_sphinx_options, without_front_matter
from kb_assets.support.includes.expansion import Expansion

SIGNS = ("include::", "include ::", ":file:")

_DIRECTIVE = re.compile(r"( *(?:[-*+] +|(?:#|\d+)\. +)?)\.\. +([\w:-]+?) ?::(?: +(.*))?")
_OPTION = re.compile(r" +:([\w-]+):(?: +(.*))?")
_COMMENT = re.compile(r" *\.\.(?: +(?![\[_|]).*)?")
_VERBATIM = ("code", "code-block", "sourcecode", "parsed-literal", "raw", "math")
_INCLUDES = ("include", "literalinclude", "mdinclude")


def expand(text: str, expansion: Expansion) -> str:
    lines, result = text.split("\n"), []
    number = 0
    while number < len(lines):
        line, start = lines[number].expandtabs().rstrip(), number
        number += 1
        directive = _DIRECTIVE.fullmatch(line)
        if directive:
            options = {}
            while number < len(lines) and (option := _OPTION.fullmatch(lines[number].expandtabs().rstrip())):
                options[option[1]] = option[2] or ""
                number += 1
            lead, name, argument = directive[1], directive[2].lower(), directive[3] or ""
            if name in _INCLUDES or (name in ("csv-table", "raw") and "file" in options):
                filled = _filled(name, argument, options, expansion)
                if filled is not None:
                    indented = expansion.indented(filled.strip("\n"), " " * len(lead))
                    result += ["", lead + indented[len(lead) :], ""]
                    continue
            is_verbatim = name in _VERBATIM
        else:
            is_verbatim = line.endswith("::") or bool(_COMMENT.fullmatch(line))
        while is_verbatim and number < len(lines) and _is_under(lines[number], line):
            number += 1
        result += lines[start:number]
    return "\n".join(result)


def _is_under(line: str, opening: str) -> bool:
    margin = len(opening) - len(opening.lstrip(" -*+"))
    return not line.expandtabs()[: margin + 1].strip()


def _filled(name: str, argument: str, options: dict[str, str], expansion: Expansion) -> str | None:
    """Return what stands in a directive's place, or None if the directive should stay."""
    path = argument if name in _INCLUDES else options.pop("file")
    if path.startswith("<"):  # One of docutils' own lists of characters.
        return None
    # Sphinx looks beside the page, and docutils beside the file that holds the directive.
    beside_page = [] if path.startswith("/") else [posixpath.join(posixpath.dirname(expansion.page), path)]
    missing = None if name == "literalinclude" else ""
    if not (file := expansion.find(path, [*beside_page, *expansion.beside(path)])):
        return missing
    text = by_sphinx_options(file.text, options, is_literal=name == "literalinclude")
    if text is None:
        expansion.miss(path, "it has no such part")
        return missing
    if name not in _INCLUDES:
        return _directive(f"{name}:: {argument}", options, text, expansion)
    if name == "literalinclude" or "code" in options or "literal" in options:
        language = options.get("language") or options.get("code", "")
        caption = {"caption": options["caption"] or path} if "caption" in options else {}
        return _directive(f"code-block:: {language}", caption, text, expansion)
    if name == "mdinclude" or options.get("parser", "").startswith(("myst", "markdown", "commonmark")):
        return _directive("raw:: markdown", {}, without_front_matter(text), expansion)
    with expansion.inside(file.name, str(options or "")):
        return expand(text, expansion)


def _directive(opening: str, options: dict[str, str], content: str, expansion: Expansion) -> str:
    lines = [*(f":{key}: {value}" for key, value in options.items()), "", content.strip("\n")]
    return f".. {opening}\n" + expansion.indented("\n".join(lines), "   ")
