"""What Sphinx's directives and roles mean, in reStructuredText and in MyST alike."""

import re
from collections.abc import Mapping


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


CODE = _set("code code-block sourcecode doctest testcode testoutput ipython code-tab graphviz mermaid math")
UNSHOWN = _set("""
    toctree index highlight contents sectnum currentmodule default-domain default-role role tabularcolumns
    testsetup testcleanup include target-notes date
""")
UNLABELLED = _set(
    "only ifconfig container compound rst-class cssclass glossary hlist tabs tab-set grid parsed-literal"
)
VERSION_NOTICES = {
    "versionadded": "Added in version",
    "version-added": "Added in version",
    "versionchanged": "Changed in version",
    "version-changed": "Changed in version",
    "versionremoved": "Removed in version",
    "version-removed": "Removed in version",
    "deprecated": "Deprecated since version",
    "version-deprecated": "Deprecated since version",
}
SIGNATURES = re.compile(
    r"auto\w+|function|class|\w*method|attribute|data|exception|module|option|envvar|confval|type|\w+:.+"
)
"""The directives whose argument is code."""

ROLE_TAGS = {**dict.fromkeys(["del", "strike", "strikethrough"], "del"), "sub": "sub", "subscript": "sub"}
"""The roles that are read as an HTML element is."""

_BUILDERS = re.compile(
    r"\b(?:(?:builder_|format_)?(?:(?:dir|single)?html|latex(?:pdf)?|pdf|epub|man|texinfo|text)|and|or|not)\b"
)
_FACTS = ("type", "default", "value")
_PROSE_ROLES = _set("ref doc term abbr guilabel menuselection dfn download numref any")
_VERBATIM_ROLES = _set("code literal samp file")


def role_text(name: str, text: str) -> tuple[str, bool]:
    """Return the text that a role shows, and whether it is code."""
    name = name.lower()
    if name == "math":
        return f"${text}$", False
    if name in ("sup", "superscript"):  # Run together, 2 to the power of 31 would read as 231.
        return f"^{text}" if text.lstrip("-−").isdigit() else text, False
    title, bracket, target = text.rpartition("<")
    if name not in _VERBATIM_ROLES and title.strip() and bracket and target.endswith(">"):
        text = title.rstrip()
    elif name not in _PROSE_ROLES | _VERBATIM_ROLES | {"kbd"}:
        text = text.lstrip("~!")
    if name in ("pep", "rfc"):
        return f"{name.upper()} {text}", False
    return text, name not in _PROSE_ROLES


def facts(options: Mapping[str, str]) -> str:
    """Return what a directive's options state about a setting or a constant, as in `type: int, default: 30`."""
    return ", ".join(f"{name}: {options[name]}" for name in _FACTS if options.get(name))


def condition_label(name: str, argument: str) -> str:
    """Return the label for text that only some builds show, as with `only:: enterprise`.

    A condition on the output's format alone, such as `html`, changes no meaning and gets none.
    """
    if name not in ("only", "ifconfig") or not _BUILDERS.sub("", argument).strip("() \n"):
        return ""
    return f"Applies to: {' '.join(argument.split())}"
