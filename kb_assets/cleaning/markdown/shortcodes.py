"""Shortcodes, as Hugo and Quarto write them, and the tags of GitBook and Jekyll.

Every `{{< shortcode >}}` is markup. A `{% tag %}` is only if we know it, since pages about templates quote others.
"""

import re
from bisect import bisect_left
from typing import NamedTuple

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from kb_assets.cleaning.markdown.boxes import ADMONITIONS, LAYOUTS, end_box, label_of, line_at, start_box

_ARGUMENTS = r"""(?P<arguments>(?:"[^"]{0,2000}+"|`[^`]{0,2000}+`|[^"`{}]){0,2000}?)"""
_SHORTCODE = re.compile(rf"\{{\{{[<%]\s*+(?P<end>/\s*)?(?P<name>\w[\w./-]*+){_ARGUMENTS}[>%]\}}\}}")
_TAG = re.compile(rf"\{{%-?\s*+(?P<end>end|/)?(?P<name>[a-z][\w-]*+){_ARGUMENTS}%\}}")
_ARGUMENT = re.compile(r"""(?:([\w-]++)\s*=\s*)?(?:"([^"]*)"|`([^`]*)`|'([^']*)'|([^\s"]+))""")
_REFERENCE = re.compile(
    r"""(\]\(\s*|\]:[ \t]+|href=")(?:\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?|\{%\s*(?:link|post_url)\s+)"""
    r"""["`]?([^\s"`{}<>%]+)["`]?\s*[>%]\}\}?"""
)
_EXPRESSION = re.compile(r'<code class="expression">([^<>]{1,500})</code>')
_ESCAPED = re.compile(r"(\{\{[<%])/\*([^{}]*?)\*/([>%]\}\})")

_KNOWN_TAGS = (ADMONITIONS | LAYOUTS) | {
    *("stepper", "step", "code", "embed", "content-ref", "file", "columns", "column", "updates", "update"),
    *("raw", "highlight", "openapi", "openapi-operation", "swagger", "swagger-description"),
    *("swagger-parameter", "swagger-response"),
}
_CODE = re.compile(
    r"highlight|file|(?:\w+[-_])?code(?![-_]?(?:tabs|group))[\w-]*|mermaid|terminal|command|console|katex|math|goat"
)
_LAYOUT_ONLY = re.compile(r"toc|br|pagebreak|icon|fa|children|blocks/.*|columns?|raw(?:html)?")
_LABELS = ("title", "label", "name", "header", "heading", "summary", "tabName", "question")
_TEXTS = ("text", "caption", "alt", "description", "subtitle", "content")
_FACTS = ("method", "path", "status", "in", "type", "default", "required", "date", "version", "state")
_VARIABLES = ("param", "var", "meta", "env")  # Those that the front matter states are filled in already.
_SOLE_WORD = re.compile(r"glossary|tooltip|term|abbr")  # Given only an id, these show a word like it.
_SELF_EVIDENT = ("ref", "relref", "kbd", "badge", "tooltip", "term", "abbr")


class Shortcode(NamedTuple):
    name: str
    closes: bool
    named: dict[str, str]
    positional: list[str]
    is_hugo: bool
    end: int

    def first(self, *keys: str) -> str:
        return next(filter(None, map(self.named.get, keys)), "")


def with_plain_references(source: str) -> str:
    """Replace `{{< ref "page.md" >}}` with `page.md` where it is a link's target."""
    return _REFERENCE.sub(r"\1\2", source)


def unescaped(code: str) -> str:
    """Return code as Hugo shows it, where `{{</* x */>}}` stands for `{{< x >}}`."""
    return _ESCAPED.sub(r"\1\2\3", code)


def block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a shortcode that has its lines to itself. One that holds code becomes a fence."""
    code = _shortcode_at(state.src, state.bMarks[start] + state.tShift[start])
    if not code or _is_variable(code) or state.is_code_block(start):
        return False
    last = bisect_left(state.eMarks, code.end, start)
    if last >= end or state.src[code.end : state.eMarks[last]].strip():
        return False
    if silent:
        return True
    state.line = last + 1
    if code.name == "embed" and state.env.get("is_quarto"):  # The output of a notebook's cell.
        state.env["account"].add_unread("include", " ".join(code.positional))
    if code.closes:
        end_box(state, code.name)
    elif (stop := _end_of_code(state, code, last, end)) is not None:
        title = _label(code) if code.name == "tab" else code.first("title")
        start_box(state, "code", title or _file(code), False)
        token = state.push("fence", "code", 0)
        token.info, token.map = _language(code), [start, stop + 1]
        token.content = state.getLines(last + 1, stop, state.sCount[start], True)
        state.line = stop + 1
    else:
        start_box(state, code.name, _label(code), code.name in ADMONITIONS)
        for text in _texts(code):
            state.push("markdown", "", 0).content = text
    return True


def inline(state: StateInline, silent: bool) -> bool:
    """Read a shortcode in a line of text as the words that it carries."""
    if state.src[state.pos] != "{":
        return False
    code = _shortcode_at(state.src, state.pos)
    if not code or code.end > state.posMax:
        return False
    if not silent and _is_variable(code):
        state.push("text", "", 0).content = state.env["account"].unknown_value(code.positional[0])
    elif not silent and not code.closes:
        words = " ".join(filter(None, [code.first("text") or _label(code), *_texts(code, but="text")]))
        if not words and len(code.named) == 1 and _SOLE_WORD.search(code.name):
            (words,) = code.named.values()
        is_label = words and (code.name in ADMONITIONS | LAYOUTS)
        state.push("text", "", 0).content = f"{words}: " if is_label else words
    state.pos = code.end
    return True


def expression(state: StateInline, silent: bool) -> bool:
    """Read an expression of GitBook, such as `page.vars.limit`, as its value."""
    if not (found := _EXPRESSION.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        value = state.env.get("values", {}).get(found[1].lower())
        state.pending += value or state.env["account"].unknown_value(found[1])
    state.pos = found.end()
    return True


def _is_variable(code: Shortcode) -> bool:
    return code.name in _VARIABLES and len(code.positional) == 1


def _shortcode_at(source: str, position: int) -> Shortcode | None:
    found = _SHORTCODE.match(source, position) or _TAG.match(source, position)
    if not found or (found.re is _TAG and found["name"] not in _KNOWN_TAGS):
        return None
    named, positional = {}, []
    for key, *values in _ARGUMENT.findall(found["arguments"].rstrip("/- ")):
        if key:
            named[key] = "".join(values)
        else:
            positional.append("".join(values))
    return Shortcode(
        found["name"], bool(found["end"]), named, positional, found.re is _SHORTCODE, found.end()
    )


def _end_of_code(state: StateBlock, opening: Shortcode, start: int, end: int) -> int | None:
    """Return the line that closes a shortcode whose content is bare code, and not a fence."""
    is_code_tab = opening.name == "tab" and opening.first("codelang", "lang") and not opening.first("text")
    if not (is_code_tab or _CODE.fullmatch(opening.name)):
        return None
    if opening.name != "highlight" and not opening.is_hugo:
        return None
    is_first = True
    for stop in range(start + 1, end):
        line = line_at(state, stop).rstrip()
        if is_first and line.startswith(("```", "~~~")) and opening.name != "highlight":
            return None
        is_first = is_first and not line
        if (other := _shortcode_at(line, 0)) and other.name == opening.name:
            return stop if other.closes else None
    return None


def _file(code: Shortcode) -> str:
    return code.first("file", "filename") or next((word for word in code.positional[:1] if "." in word), "")


def _language(code: Shortcode) -> str:
    file = _file(code)
    stated = code.first("lang", "language", "codelang") or ("" if file else "".join(code.positional[:1]))
    if code.name in ("mermaid", "math"):
        return code.name
    return stated or (file.rpartition(".")[2] if "." in file else "")


def _label(code: Shortcode) -> str:
    if _LAYOUT_ONLY.fullmatch(code.name) or code.name == "highlight":
        return code.first("title")
    title, words = code.first(*_LABELS), " ".join(code.positional)
    if code.name in ADMONITIONS:
        kinds = (code.first("style", "type", "color"), *code.positional[:1])
        kind = next((kind for kind in kinds if kind in ADMONITIONS), code.name)
        return label_of(kind, title or words.removeprefix(kind).strip())
    if code.name in ("tabs", "tabpane"):  # Their name is an id.
        return ""
    if title or code.name in LAYOUTS or code.name in _SELF_EVIDENT:
        return title or words
    # The name says what the rest means, as in `new-in 2.4`.
    return f"{code.name} {words}" if words else ""


def _texts(code: Shortcode, but: str = "") -> list[str]:
    texts = [text for key in _TEXTS if key != but and (text := code.named.get(key, "")) not in ("", "true")]
    if code.name not in ADMONITIONS | LAYOUTS and not _LAYOUT_ONLY.fullmatch(code.name):
        facts = [f"{key}: {value}" for key, value in code.named.items() if key.endswith(_FACTS) and value]
        texts += [", ".join(facts)] if facts else []
    if code.name in ("embed", "file", "openapi") and (address := code.first("url", "src")):
        texts.append(address)
    return texts
