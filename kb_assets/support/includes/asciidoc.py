"""AsciiDoc's preprocessor: includes, and the conditions and attributes that they depend on."""

import operator
import re
import textwrap

from kb_assets.model.errors import ItemError
from kb_assets.support.includes import antora
from kb_assets.support.includes.excerpts import numbered_lines
from kb_assets.support.includes.expansion import MAX_CHARACTERS, Expansion

SIGNS = ("include::", "ifdef::", "ifndef::", "ifeval::", "{")

_ENTRY = re.compile(r":(!?)(\w[\w-]*)(!?):(?:[ \t]+(.*))?")
_REFERENCE = re.compile(r"(\\?)\{(\w[\w-]*)\}")
_INCLUDE = re.compile(r"include::([^\s\[][^\[]*)\[(.*)\]")
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^\s\[]*)\[(.*)\]")
_COMPARISON = re.compile(r"([^=!<>]+)(==|!=|<=|>=|<|>)(.+)")
_OPTION = re.compile(r"""([\w-]++)=(?:"([^"]*)"|'([^']*)'|([^,]*))""")
_TAG = re.compile(r"\b(tag|end)::(\S{1,100}?)\[\](?!\S)")
_VERBATIM = re.compile(r"-{4,}|\.{4,}|/{4,}|\+{4,}|```")
_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_BUILT_IN = {
    **dict.fromkeys(["empty", "blank", "zwsp", "wj", "backend-html5", "basebackend-html", "asciidoctor"], ""),
    **{"sp": " ", "nbsp": "\xa0", "deg": "°", "plus": "+", "vbar": "|", "brvbar": "¦", "amp": "&", "lt": "<"},
    **{"gt": ">", "startsb": "[", "endsb": "]", "caret": "^", "asterisk": "*", "tilde": "~", "apos": "'"},
    **{
        "backslash": "\\",
        "backtick": "`",
        "quot": '"',
        "lsquo": "‘",
        "rsquo": "’",
        "ldquo": "“",
        "rdquo": "”",
    },
    **{
        "two-colons": "::",
        "two-semicolons": ";;",
        "cpp": "C++",
        "cxx": "C++",
        "pp": "++",
        "backend": "html5",
    },
}


class Attributes:
    """A document's attributes, as they stand at the line that is being read."""

    def __init__(self) -> None:
        self.values = dict(_BUILT_IN)
        self._substituted = 0

    def define(self, line: str) -> bool:
        """Apply a line such as `:name: value`, and say whether it was one."""
        if not (entry := _ENTRY.fullmatch(line)):
            return False
        if entry[1] or entry[3]:
            self.values.pop(entry[2].lower(), None)
        else:
            self.values[entry[2].lower()] = self.substitute((entry[4] or "").strip())
        return True

    def substitute(self, text: str) -> str:
        """Replace each `{name}` that is defined."""
        return _REFERENCE.sub(self._value, text)

    def _value(self, reference: re.Match[str]) -> str:
        if reference[1]:
            return reference[0][1:]
        value = self.values.get(reference[2].lower(), reference[0])
        self._substituted += len(value)
        if self._substituted > MAX_CHARACTERS:
            raise ItemError(
                f"has attributes that grow to over {MAX_CHARACTERS:,} characters, the limit; shorten them"
            )
        return value


def expand(text: str, expansion: Expansion) -> str:
    return "\n".join(_Preprocessor(expansion).page(text))


class _Preprocessor:
    def __init__(self, expansion: Expansion) -> None:
        self._expansion = expansion
        self._attributes = Attributes()
        self._attributes.values |= {
            "docdir": ".",
            "partialsdir": "partial$",
            "examplesdir": "example$",
        }
        self._conditions: list[bool] = []
        """For each that is open, whether it and all those around it hold."""
        self._delimiter = ""
        """That of the listing or comment which the current line is in."""
        self._component = antora.component_of(expansion)
        self._fixed: set[str] = set()
        """The attributes that the page may not change."""

    def page(self, text: str) -> list[str]:
        """Return the page's lines, after those that define its component's attributes."""
        attributes = self._component.attributes
        lines = [f":{name}: {value.removesuffix('@')}" for name, value in attributes]
        for line in lines:
            self._attributes.define(line)
        self._fixed = {name for name, value in attributes if not value.endswith("@")}
        return lines + self.lines_of(text)

    def lines_of(self, text: str) -> list[str]:
        return [result for line in text.removesuffix("\n").split("\n") for result in self._line(line)]

    def _line(self, written: str) -> list[str]:
        line, is_shown = written.rstrip(), self._conditions[-1:] != [False]
        if self._delimiter.startswith("/") and line != self._delimiter:
            return [written]
        if condition := _CONDITION.fullmatch(line):
            kind, names, content = condition.groups()
            if kind == "endif":
                del self._conditions[-1:]
                return []
            is_shown = is_shown and self._holds(kind, names, content)
            if kind == "ifeval" or not content:
                self._conditions.append(is_shown)
                return []
            written = line = content
        if not is_shown:
            self._expansion.excluded_lines.append(line)
            return []
        if include := _INCLUDE.fullmatch(line):
            return self._included(*map(self._attributes.substitute, include.groups()))
        if self._delimiter:
            self._delimiter = "" if line == self._delimiter else self._delimiter
        elif delimiter := _VERBATIM.fullmatch(line[:3] if line.startswith("```") else line):
            self._delimiter = delimiter[0]
        elif self._changes_a_fixed_attribute(line):
            return []
        else:
            self._attributes.define(line)
        return [written[1:] if line.startswith(("\\include::", "\\if", "\\endif::")) else written]

    def _holds(self, kind: str, names: str, expression: str) -> bool:
        if kind != "ifeval":
            defined = [name in self._attributes.values for name in re.split("[,+]", names.lower())]
            return (all(defined) if "+" in names else any(defined)) == (kind == "ifdef")
        if not (found := _COMPARISON.fullmatch(self._attributes.substitute(expression))):
            return False
        left, right = (side.strip().strip("\"'") for side in (found[1], found[3]))
        try:
            return bool(_OPERATORS[found[2]](float(left), float(right)))
        except ValueError:
            return found[2] in ("==", "!=") and bool(_OPERATORS[found[2]](left, right))

    def _changes_a_fixed_attribute(self, line: str) -> bool:
        """A value that goes on in the next line is let through, since its other lines would become text."""
        entry = _ENTRY.fullmatch(line)
        return entry is not None and entry[2].lower() in self._fixed and not line.endswith("\\")

    def _included(self, path: str, listed: str) -> list[str]:
        expansion = self._expansion
        options = {key: "".join(values) for key, *values in _OPTION.findall(listed)}
        resource = antora.RESOURCE.fullmatch(path)
        names = antora.names_of(resource, self._component, expansion) if resource else expansion.beside(path)
        if names is None:
            expansion.miss(path, "it is in another component or version")
            return []
        if not (file := expansion.find(path, names, is_optional="optional" in listed)):
            return []
        text: str | None = file.text
        if part := options.get("lines"):
            text = numbered_lines(file.text, part)
        elif part := options.get("tag") or options.get("tags"):
            text = _tagged(file.text, [name.strip() for name in re.split("[,;]", part)])
        if text is None:
            expansion.miss(path, "it has no such part")
            return []
        if "indent" in options:
            text = textwrap.dedent(text)
        if not file.name.endswith((".adoc", ".asciidoc", ".asc", ".ad", ".txt")):
            return text.removesuffix("\n").split("\n")
        with expansion.inside(file.name, part or ""):
            lines = self.lines_of(text)
        offset = options.get("leveloffset", "")
        if self._delimiter or not re.fullmatch(r"[+-]?\d", offset):
            return lines
        return [f":leveloffset: {int(offset):+}", "", *lines, "", f":leveloffset: {-int(offset):+}"]


def _tagged(text: str, names: list[str]) -> str | None:
    """Return the lines of the regions that `tags` chooses, or None if one that it names is missing."""
    wanted = {name.removeprefix("!"): not name.startswith("!") for name in names}
    takes_untagged = wanted.get("**", not any(wanted.values()))
    shown, chosen, seen = [takes_untagged], [], {"*", "**"}
    for line in text.split("\n"):
        if not (mark := _TAG.search(line)):
            chosen += [line] if shown[-1] else []
        elif mark[1] == "tag":
            seen.add(mark[2])
            inherited = shown[-1] if len(shown) > 1 and not shown[-1] else wanted.get("*", shown[-1])
            shown.append(wanted.get(mark[2], inherited))
        elif len(shown) > 1:
            shown.pop()
    return "\n".join(chosen) if all(name in seen for name, is_wanted in wanted.items() if is_wanted) else None
