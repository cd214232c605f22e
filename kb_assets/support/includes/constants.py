"""The constants that an MDX page imports from a script or from JSON. Only literal values are taken."""

import json
import re

from kb_assets.support.includes.expansion import Expansion
from kb_assets.support.surrogates import joined_surrogates

IMPORT = re.compile(
    r"""import\s+(?:\{(?P<names>[\w$\s,]*+)\}|(?P<default>[\w$]+))\s*from\s+['"](?P<path>(?:\.\.?|@site|@|~)/[^'"]+)['"];?"""
)

_LITERAL = r"""(?:'[^'\\\n]*+'|"[^"\\\n]*+"|`[^`$\\\n]*+`|-?\d[\d._]*+|true|false)"""
_FLAT_OBJECT = rf"""\{{(?:\s*+["']?[\w$]++["']?\s*+:\s*+{_LITERAL}\s*+,?)*+\s*+\}}"""
_EXPORT = re.compile(
    rf"^export\s+const\s+([\w$]++)(?:\s*:[^=\n]{{1,200}}+)?\s*=\s*({_LITERAL}|{_FLAT_OBJECT})"
    r"(?=(?: as const)?(?:[ \t]*;|[ \t]*+(?://[^\n]*+)?(?:\n\s*+(?:\w|/[/*])|\s*+\Z)))",  # The statement ends.
    re.MULTILINE,
)
_ENDINGS = ("", ".js", ".ts", ".mjs", ".jsx", ".tsx", "/index.js", "/index.ts")


def definitions(found: re.Match[str], shown: set[str], expansion: Expansion) -> list[str]:
    """Return an `export const` for each name of an import that the page shows, and whose value is a literal."""
    originals = {words[-1]: words[0] for each in (found["names"] or "").split(",") if (words := each.split())}
    is_json = found["path"].endswith(".json")
    if shown.isdisjoint([found["default"]] if is_json else originals):
        return []  # Components are imported too, and a page does not depend on those.
    path = re.sub(r"^(?:@site|@|~)/", "/", found["path"])
    names = [place + ending for place in expansion.beside(path) for ending in _ENDINGS]
    if not (file := expansion.find(found["path"], names, is_optional=True)):
        return []
    if is_json:
        values = {found["default"]: _flat_json(file.text)}
    else:
        exported = dict(_EXPORT.findall(file.text))
        values = {name: exported[own] for name, own in originals.items() if own in exported and name in shown}
    expansion.count(sum(map(len, values.values())))
    return [f"export const {name} = {value};".replace("\n", " ") for name, value in values.items()]


def _flat_json(text: str) -> str:
    """Return the entries of an object that hold one value, with numbers as they are written."""
    try:
        data = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        data = None
    entries = data.items() if isinstance(data, dict) else ()
    flat = {key: value for key, value in entries if isinstance(value, str | bool)}
    return joined_surrogates(json.dumps(flat, ensure_ascii=False))
