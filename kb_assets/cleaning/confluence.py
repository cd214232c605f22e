"""Confluence's storage format. Its own elements are rewritten as plain HTML, which is then read as any other."""

import re
from html import escape
from html.entities import html5
from urllib.parse import quote, quote_plus, unquote

import msgspec
from lxml import etree
from msgspec import Struct

from kb_assets.cleaning import Converter
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job
from kb_assets.cleaning.html import fragment_blocks
from kb_assets.cleaning.html.names import names
from kb_assets.cleaning.html.parsing import parse
from kb_assets.cleaning.html.visible import visible_text
from kb_assets.model.blocks import Document
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Metadata

Element = etree._Element

_PREFIXES = {prefix: prefix for prefix in ("ac", "ri", "at")}
_ENTITY = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w+;)", re.DOTALL)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_VOID = names("br col hr img wbr")
_SETTINGS = names("parameter placeholder task-id task-uuid task-status adf-attribute adf-parameter")
_SETTING = re.compile(
    rf"<ac:({'|'.join(sorted(_SETTINGS))}|adf-fallback)(?: [^<>]*)?(?<!/)>.*?</ac:\1>", re.DOTALL
)
_OWN_TAG = re.compile(r"</?ac:(?!inline-comment-marker)[^<>]*>")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_BOXES = names("layout layout-section layout-cell caption adf-content")
_LABELS = {"info": "Info", "note": "Note", "tip": "Tip", "warning": "Warning", "panel": ""}
# These show another page, or show their body to some readers only. Either way the page's readers may not see it.
_INCLUDES = names("include excerpt-include multiexcerpt-include")
_FOR_SOME_READERS = names("show-if hide-if show-to hide-from secure")
_MATHS = names("mathinline mathblock eazy-math-inline easy-math-inline easy-math-block easy-math-block-l")
_ENCODED = "--uriencoded--"
_NOT_CONTENT = names("style css css-stylesheet")
_SAID_BY_PARAMETER = {
    "status": "title",
    "jira": "key",
    "profile": "user",
    "view-file": "name",
    "widget": "url",
}


class _Page(Struct):
    storage: str
    names: dict[str, str]
    site: str
    space: str
    id: str
    cloud: bool


def _convert(job: Job) -> Document:
    page = msgspec.json.decode(job.capture.data, type=_Page)
    html = _Writer(page, job.title or "", job.account).inside(_parse(page.storage))
    job.account.add_visible(lambda: _visible_text(page.storage))
    return document(fragment_blocks(html, job.base_url, job.account), Metadata(title=job.title), job.name)


def _visible_text(storage: str) -> str:
    """The text of all that is not a setting, from the markup itself."""
    escaped = _CDATA.sub(lambda section: escape(section[1]).replace("\n", "<br>"), storage)
    return visible_text(_OWN_TAG.sub(" ", _SETTING.sub(" ", escaped)))


def _parse(storage: str) -> Element:
    """As XML, since an HTML parser destroys CDATA. It uses HTML's entities, and declares no prefixes."""

    def numbered(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        return "".join(f"&#{ord(letter)};" for letter in html5.get(match[1], match[0]))

    declared = " ".join(f'xmlns:{prefix}="{prefix}"' for prefix in _PREFIXES)
    xml = f"<page {declared}>{_ENTITY.sub(numbered, _NOT_XML.sub('', storage))}</page>"
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(xml.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise ItemError(f"is not valid storage format ({error.msg}); open it and publish it again") from None


class _Writer:
    def __init__(self, page: _Page, title: str, account: Account) -> None:
        self._page, self._title, self._account = page, title, account

    def inside(self, element: Element | None) -> str:
        if element is None:
            return ""
        children = [self._element(child) + escape(child.tail or "") for child in element]
        return escape(element.text or "") + "".join(children)

    def _element(self, element: Element) -> str:
        tag = etree.QName(element)
        if tag.namespace == "ri":
            return escape(self._resource(element)[0])
        if tag.namespace:
            return self._own(element, tag.localname)
        name, attributes = tag.localname, {str(key): str(value) for key, value in element.attrib.items()}
        if name == "time":
            return self.inside(element) or escape(attributes.get("datetime", ""))
        if re.fullmatch("h[1-6]", name):
            attributes["id"] = self._anchor(_text(element))
        written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items() if "{" not in key)
        return f"<{name}{written}>" + ("" if name in _VOID else f"{self.inside(element)}</{name}>")

    def _own(self, element: Element, name: str) -> str:
        match name:
            case "structured-macro" | "macro":
                return self._macro(element)
            case "link":
                return self._link(element)
            case "image":
                alt = escape(element.get("{ac}alt", ""))
                return f'<img alt="{alt}">' + "".join(map(self._element, element.findall("{ac}caption")))
            case "emoticon":
                return escape(element.get("{ac}emoji-fallback") or _mark(element.get("{ac}name", "")))
            case "task-list":
                return f"<ul>{self.inside(element)}</ul>"
            case "task":
                is_done = _text(element.find("{ac}task-status")).strip() == "complete"
                return f"<li>{'☑' if is_done else '☐'} {self.inside(element.find('{ac}task-body'))}</li>"
            case "adf-extension":  # It holds the same content twice.
                return self.inside(element.find("{ac}adf-fallback")) or self.inside(
                    element.find("{ac}adf-node")
                )
        if name in _SETTINGS:
            return ""
        return f"<div>{self.inside(element)}</div>" if name in _BOXES else self.inside(element)

    def _macro(self, macro: Element) -> str:
        name = macro.get("{ac}name", "").lower()
        if name in _INCLUDES:
            included = (self._resource(each)[0] for each in macro.iterfind(".//{ri}*"))
            self._account.add_unread("include", next(included, "") or _text(macro).strip())
            return ""
        if name in _FOR_SOME_READERS or name in _NOT_CONTENT:
            rule = "style sheet" if name in _NOT_CONTENT else "shown to some readers only"
            self._account.drop(
                rule, _visible_text(etree.tostring(macro, encoding="unicode", with_tail=False))
            )
            return ""
        parameters = {each.get("{ac}name"): each for each in macro.findall("{ac}parameter")}
        if name in _SAID_BY_PARAMETER:
            return self.inside(parameters.get(_SAID_BY_PARAMETER[name]))
        if name in _MATHS and (formula := _formula(macro, parameters)):
            return f"<p>$${escape(formula)}$$</p>" if "block" in name else f"${escape(formula)}$"
        title = self.inside(parameters.get("title"))
        if (source := macro.find("{ac}plain-text-body")) is not None:
            if name == "html":
                return f"<div>{((body := parse(_text(source)).body) and body.inner_html) or ''}</div>"
            language = {"code": _text(parameters.get("language")), "noformat": ""}.get(name, name)
            return f'{_lead(title)}<pre data-language="{escape(language)}">{escape(_text(source))}</pre>'
        inner = self.inside(macro.find("{ac}rich-text-body"))
        if name in _LABELS:
            return f"<blockquote>{_lead(': '.join(filter(None, (_LABELS[name], title))))}{inner}</blockquote>"
        return inner and f"<div>{_lead(title)}{inner}</div>"

    def _link(self, link: Element) -> str:
        label, address = next(map(self._resource, link.findall("{ri}*")), ("", ""))
        anchor = link.get("{ac}anchor", "")
        bodies = (self.inside(link.find(tag)) for tag in ("{ac}link-body", "{ac}plain-text-link-body"))
        text = "".join(bodies) or escape(label or anchor)
        return f'<a href="{escape(address)}">{text}</a>' if address else text

    def _resource(self, resource: Element) -> tuple[str, str]:
        """What it is called, and its address."""
        page = self._page
        given = {etree.QName(key).localname: str(value) for key, value in resource.attrib.items()}
        space = f"{page.site}/display/{quote(given.get('space-key', page.space), safe='~')}"
        match etree.QName(resource).localname:
            case "user":
                known = (page.names[id] for id in given.values() if id in page.names)
                return f"@{next(known, given.get('username', 'unknown user'))}", ""
            case "page" if title := given.get("content-title"):
                return title, f"{space}/{quote_plus(title)}"
            case "space":
                return given.get("space-key", ""), space
            case "attachment" if (file := given.get("filename")) and not len(resource):
                return file, f"{page.site}/download/attachments/{page.id}/{quote(file, safe='')}"
            case "url":
                return given.get("value", ""), given.get("value", "")
        return given.get("content-title") or given.get("filename", ""), ""

    def _anchor(self, heading: str) -> str:
        if self._page.cloud:
            return "-".join(heading.split())
        anchor = "".join(f"{self._title}-{heading}".split())
        return anchor if re.match("[A-Za-z]", anchor) else f"id-{anchor}"


def _text(element: Element | None) -> str:
    return "" if element is None else "".join(map(str, element.itertext()))


def _formula(macro: Element, parameters: dict[str | None, Element]) -> str:
    """The TeX of a maths macro that keeps it in a parameter, and has no body."""
    if macro.find("{ac}plain-text-body") is not None:
        return ""
    source = _text(parameters.get("body"))
    if source.startswith(_ENCODED):
        source = unquote(source.removeprefix(_ENCODED))
    return " ".join(source.split())


def _lead(html: str) -> str:
    return html and f"<p><strong>{html}</strong></p>"


def _mark(emoticon: str) -> str:
    """These are often all that a cell says."""
    return {"tick": "✓", "cross": "✗", "warning": "⚠", "question": "?"}.get(emoticon, "")


CONVERTER = Converter(_convert)
