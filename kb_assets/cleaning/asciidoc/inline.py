"""AsciiDoc's inline markup as HTML: styles, links, cross-references, notes and other macros."""

import re
from collections.abc import Mapping
from functools import partial
from html import escape, unescape

from kb_assets.cleaning.account import Account
from kb_assets.support.includes.asciidoc import Attributes

_HELD = "\ue000"
"""Stands for a piece of finished HTML, so that no later rule reads it."""
_HOLE = re.compile(f"{_HELD}(\\d+)\ue001")
_BRACKETS = r"\[((?:\\\]|[^\]]){0,2000}+)\]"
_PASSTHROUGH = re.compile(
    rf"\+\+\+(.{{1,1000}}?)\+\+\+|(?<!\w)\+\+(.{{1,1000}}?)\+\+|(?<![\w+\\])\+(?![\s+])([^+\n]{{1,1000}})(?<!\s)\+(?![\w+])"
    rf"|\b(pass|stem|latexmath|asciimath):[a-z,]{{0,40}}{_BRACKETS}|\\([*_`#^~+]+|<<|\[\[)",
    re.DOTALL,
)
_MACRO = re.compile(
    r"(?:\b|(?=footnote:))"  # A footnote may touch the word before it.
    r"(link:|xref:|mailto:|image:|icon:|anchor:|footnote:|kbd:|btn:|menu:|indexterm2?:|(?=https?://))"
    rf"([^\s\[]{{0,2000}}+){_BRACKETS}"
)
_REFERENCE = re.compile(r"<<([\w#/.:][^,<>]{0,500}+)(?:,([^<>]{0,500}+))?>>")
_ADDRESS = re.compile(r"\bhttps?://[^\s\[\]<>`\ue000]{1,2000}(?<![.,;:!?)*_])")
_UNSHOWN = re.compile(
    r"(?<!\[)\[\[[A-Za-z_:][^\[\]\s,]{0,200}(?:,[^\]]{0,200})?\]\]|\(\(\([^()]{1,200}\)\)\)"
)
_OF_A_BUILD = re.compile(r"`[^`\n]{0,500}+`|(?<![^\s(*_])\{(?P<name>[a-z]\w*+(?:-\w++)++)\}")
"""Code, to pass over it, or a name such as `{product-version}`. One such as `{id}` is more often a placeholder."""
_BIBLIOGRAPHY = re.compile(r"\[\[\[(?:[^\[\],]{1,200},)?([^\[\]]{1,200})\]\]\]")
_ROLE = r"(?:\[([^\[\]\n]{1,100})\])?"
_STYLES = {"`": "code", "*": "strong", "_": "em", "#": "span"}
_RAISED = re.compile(r"\^([^\s^]{1,100})\^|~([^\s~]{1,100})~")
_SIGNS = {"(C)": "©", "(R)": "®", "(TM)": "™"}


def _style_patterns(mark: str) -> list[re.Pattern[str]]:
    """A doubled mark works anywhere, and a single one only at the edges of words."""
    m = re.escape(mark)
    return [
        re.compile(rf"{_ROLE}{m}{m}([^{m}].{{0,1000}}?){m}{m}", re.DOTALL),
        re.compile(rf"(?<![\w&{m}]){_ROLE}{m}(?![\s{m}])(.{{1,1000}}?)(?<!\s){m}(?!\w)", re.DOTALL),
    ]


_PATTERNS = {mark: _style_patterns(mark) for mark in _STYLES}


class Inline:
    """Converts the text of one document, and collects its footnotes."""

    def __init__(self, attributes: Attributes, titles: Mapping[str, str], account: Account) -> None:
        """`titles` are those of sections, by their ids."""
        self.footnotes: list[str] = []
        self._attributes, self._titles, self._account = attributes, titles, account
        self._numbers: dict[str, int] = {}
        self._held: list[str] = []

    def html(self, text: str) -> str:
        self._held = []
        text = _PASSTHROUGH.sub(self._passthrough, text.replace(_HELD, ""))
        text = _OF_A_BUILD.sub(self._unknown, text)
        text = _UNSHOWN.sub("", _BIBLIOGRAPHY.sub(r"[\1]", self._attributes.substitute(text)))
        text = _REFERENCE.sub(lambda found: self._hold(self._reference(found[1], found[2] or "")), text)
        text = _MACRO.sub(lambda found: self._hold(self._macro(*found.groups())), text)
        text = _ADDRESS.sub(lambda found: self._hold(_link(found[0], escape(found[0]))), text)
        return self._styled(text)

    def _unknown(self, found: re.Match[str]) -> str:
        """Mark an attribute that the document does not define, and that its build presumably does."""
        if not found["name"] or found["name"].lower() in self._attributes.values:
            return found[0]
        return self._hold(escape(self._account.unknown_value(found["name"])))

    def _hold(self, html: str) -> str:
        self._held.append(html)
        return f"{_HELD}{len(self._held) - 1}\ue001"

    def _styled(self, text: str) -> str:
        text = re.sub(r'"`(?=\S)([^`]{1,1000})`"', r"“\1”", text)
        text = re.sub(r"(?<!\w)'`(?=\S)([^`]{1,1000})`'", r"‘\1’", text)
        for written, sign in _SIGNS.items():
            text = text.replace(written, sign)
        text = escape(re.sub(r"&#?\w{1,30};", lambda entity: unescape(entity[0]), text), quote=False)
        for mark, tag in _STYLES.items():
            for pattern in _PATTERNS[mark] if mark in text else ():
                text = pattern.sub(partial(self._element, tag), text)
        text = _RAISED.sub(
            lambda found: f"<sup>{found[1]}</sup>" if found[1] else f"<sub>{found[2]}</sub>", text
        )
        return self._restored(re.sub(r" \+$", "<br>", text, flags=re.MULTILINE))

    def _element(self, tag: str, found: re.Match[str]) -> str:
        if tag == "code":  # Authors seldom mean the marks in code as styles.
            return self._hold(f"<code>{self._restored(found[2])}</code>")
        tag = "del" if "line-through" in (found[1] or "") else tag
        return f"<{tag}>{found[2]}</{tag}>"

    def _restored(self, html: str) -> str:
        return _HOLE.sub(lambda hole: "".join(self._held[int(hole[1]) : int(hole[1]) + 1]), html)

    def _passthrough(self, found: re.Match[str]) -> str:
        raw, double, single, macro, content, escaped = found.groups()
        if raw or macro == "pass":
            return self._hold(raw or content)
        return self._hold(escape(f"${content}$" if macro else double or single or escaped))

    def _reference(self, target: str, label: str) -> str:
        page, _, id = target.rpartition("#")
        name = label.strip() or self._titles.get(id) or re.sub(r"\.adoc$", "", id or page)
        return self._styled(name)

    def _macro(self, name: str, target: str, content: str) -> str:
        content = content.replace("\\]", "]")
        label = re.split(r"(?:^|,) ?\w+=", content)[0].strip().strip('"').removesuffix("^")
        match name.removesuffix(":"):
            case "xref":
                return self._reference(target, label)
            case "image":
                return escape(self._plain(alt_text(content)))
            case "footnote":
                return self._footnote(target, content)
            case "kbd":
                return f"<code>{escape(self._plain(content))}</code>"
            case "btn" | "indexterm2":
                return self._styled(content)
            case "menu":
                return self._styled(" > ".join(filter(None, [target, content])))
            case "icon":  # As Asciidoctor writes it, so that a tick in a cell is read.
                return f'<i class="fa fa-{escape(self._plain(target))}"></i>'
            case "anchor" | "indexterm":
                return ""
        address = self._plain(f"mailto:{target}" if name == "mailto:" else target)
        return _link(address, self._styled(label) or escape(self._plain(target)))

    def _plain(self, text: str) -> str:
        return unescape(self._restored(escape(text)))

    def _footnote(self, id: str, content: str) -> str:
        if id not in self._numbers:
            self.footnotes.append(self._styled(content))
        number = self._numbers.setdefault(id, len(self.footnotes)) if id else len(self.footnotes)
        return f"[{number}]"


def alt_text(listed: str) -> str:
    """Return the alt text in an image's attributes."""
    found = re.search(r"""\balt=(?:"([^"]*)"|([^,]*))""", listed) or re.match(
        r"""(?:"([^"]*)"|([^,=]*)(?:,|$))""", listed
    )
    return (found[1] or found[2] or "").strip() if found else ""


def _link(address: str, label: str) -> str:
    return f'<a href="{escape(address)}">{label}</a>'
