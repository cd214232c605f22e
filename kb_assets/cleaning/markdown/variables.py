"""The variables of Jekyll, Hugo, Quarto, MyST and MkDocs' macros.

Front matter and the site's settings give some, and only the site's build knows the rest.
Generators fill them in inside code too, but code is also where a page shows their syntax. So an unknown one in code
is named, and stays as it is written.
"""

import re
from html import escape

from markdown_it import MarkdownIt

from kb_assets.cleaning import sphinx
from kb_assets.cleaning.account import VARIABLE, Account
from kb_assets.cleaning.markdown import mkdocs, myst
from kb_assets.cleaning.markdown.comments import with_code_masked
from kb_assets.cleaning.markdown.front_matter import FrontMatter
from kb_assets.model.errors import ItemError
from kb_assets.support.includes.expansion import MAX_CHARACTERS
from kb_assets.support.includes.variables import SiteVariables

_USE = re.compile(
    r"""
      (?<!\{) \{\{[<%] \s*+ (?P<shortcode>param|meta|var) \s++ "?(?P<key>[\w.-]++)"? \s*+ [>%]\}\}
    | \{\{-? \s*+ (?P<liquid>(?:site|page) [.\[] [\w.\[\]"'-]{1,200}?) \s*+ (?P<filters>\|[^{}]{1,200}?)? -?\}\}
    | \{\{-? \s*+ ["'](?P<path>[^"'{}\s]++)["'] \s*+ \| \s*+ (?:relative|absolute)_url \s*+ -?\}\}
    | (?<![${]) \{\{ \s*+ (?P<substitution>\w[\w.-]*+) \s*+ (?P<computed>[(|\[][^{}]{0,200}+)? \}\}
    | \{%-? \s*+ (?P<raw>raw|endraw) \s*+ -?%\}
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"[ \t>]*+(?P<fence>`{3,}+|~{3,}+|:{3,}+)(?:\{(?P<directive>[\w:-]++)\})?")
_CODE_DIRECTIVES = sphinx.CODE | {"code-cell"}
_JEKYLL_KEYS = ("page.layout", "page.permalink", "page.nav_order")
_SITE_ADDRESS = ("site.url", "site.baseurl")
_OF_EVERY_PAGE = re.compile(r"page\.(?:title|description|date|author|layout|permalink)", re.IGNORECASE)
"""In code, these show how to write a template. A value for the reader to copy has a name of its own."""
_OVER_PAGES = re.compile(r"\{%-?\s*for\s+page\s+in\b")
_IN_AN_ADDRESS = re.compile(
    r"""(?:\]\(|\[[^^\]][^\]]*\]: |(?:href|src|srcset)=["'])(?:[^\s(){}"'<>]|\{\{[^{}]*\}\})*\Z"""
)
_LONGEST_ADDRESS = 300
_LONGEST_VALUE = 500
_UNKNOWN_PART = "\0"
"""Stands for a variable in a link's address, until that address is taken out. No decoded text has one."""
_UNKNOWN_ADDRESS = re.compile(r"""([ ("'])[^\s("'\0]*+\0[^\s)"'>]*+""")


def filled_in(
    body: str, front: FrontMatter, site: SiteVariables | None, parser: MarkdownIt, account: Account
) -> str:
    """Return the page with the values that we know, and name the other variables in the account."""
    # Jekyll and Hugo leave a file alone if it has no front matter.
    if not (uses := [use for use in _outside_raw(body) if front.is_present or use["substitution"]]):
        return body
    site = _for_the_page(site, body, front, parser)
    is_myst = site.are_used and not site.is_jinja
    masked = with_code_masked(_with_directives_as_prose(body) if is_myst else body, parser)
    in_code = {use.start() for use in uses if masked[use.start()] != "{"}
    is_jekyll = any(key in front.variables for key in _JEKYLL_KEYS) or any(
        (use["liquid"] or use["path"]) and use.start() not in in_code for use in uses
    )
    uses_liquid = is_jekyll and front.variables.get("page.render_with_liquid") != "false"
    values = {} if _OVER_PAGES.search(body) else front.variables  # There, `page` is another one.
    pieces, position, added = [], 0, 0
    for use in uses:
        if use["shortcode"]:
            text = _shortcode(use, front, account, use.start() in in_code)
        elif use["substitution"]:
            text = _substitution(use, front, site, account, use.start() in in_code)
        else:
            text = _liquid(use, values, account, use.start() in in_code) if uses_liquid else use[0]
        added += len(text) - len(use[0])
        if added > MAX_CHARACTERS:
            raise ItemError(
                f"has variables that add over {MAX_CHARACTERS:,} characters, the limit; split or exclude it"
            )
        pieces += [body[position : use.start()], text]
        position = use.end()
    return _UNKNOWN_ADDRESS.sub(_no_address, "".join(pieces) + body[position:])


def _for_the_page(
    site: SiteVariables | None, body: str, front: FrontMatter, parser: MarkdownIt
) -> SiteVariables:
    """Decide whether `{{ name }}` is a variable here. Without the site's settings, the page's dialect tells.

    In plain Markdown it is text, such as a placeholder that the reader is to type into a template.
    """
    if front.variables.get("page.render_macros") == "false":
        return SiteVariables(False, {})
    if site:
        return site
    has_substitutions = any(not name.startswith("page.") for name in front.variables)
    return SiteVariables(
        has_substitutions or bool(myst.SIGNS.search(body)) or mkdocs.is_its_page(body, parser), {}
    )


def _substitution(
    use: re.Match[str], front: FrontMatter, site: SiteVariables, account: Account, is_in_code: bool
) -> str:
    if is_in_code and not site.is_jinja:
        return use[0]
    name = use["substitution"]
    value = front.variables.get(name)
    if site.are_used:
        own = front.variables.get(f"page.{name.lower()}") if site.is_jinja else None
        value = value or own or site.value(name)
    if value and len(value) <= _LONGEST_VALUE and not use["computed"]:
        return value
    return _unknown(use, name, account, is_in_code) if site.are_used else use[0]


def _with_directives_as_prose(body: str) -> str:
    """Blank the fences of MyST's directives, such as ```{note}, which hold prose and no code."""
    lines = body.split("\n")
    open_fences: list[tuple[str, bool]] = []
    for number, line in enumerate(lines):
        if not (found := _FENCE.match(line)):
            continue
        fence, info = found["fence"], line[found.end("fence") :].strip()
        if open_fences and not info and fence.startswith(open_fences[-1][0]):
            _, is_prose = open_fences.pop()
        elif open_fences and not open_fences[-1][1]:
            continue  # It is a line of code.
        elif fence.startswith(":") and not found["directive"]:
            continue  # It belongs to a box, such as `:::note`.
        else:
            is_prose = found["directive"] is not None and found["directive"] not in _CODE_DIRECTIVES
            open_fences.append((fence, is_prose))
        if is_prose:
            lines[number] = line.replace(fence, "x" * len(fence), 1)
    return "\n".join(lines)


def _no_address(found: re.Match[str]) -> str:
    """Return an empty address, as HTML or Markdown writes it. The link then keeps only its text."""
    return found[1] if found[1] in "\"'" else f"{found[1]}<>"


def _outside_raw(body: str) -> list[re.Match[str]]:
    """Return each use of a variable, less those between `{% raw %}` and `{% endraw %}`."""
    uses, is_raw = [], False
    for use in _USE.finditer(body):
        if use["raw"]:
            is_raw = use["raw"] == "raw"
        elif not is_raw:
            uses.append(use)
    return uses


def _shortcode(use: re.Match[str], front: FrontMatter, account: Account, is_in_code: bool) -> str:
    """Quarto's `var` is never the page's own. Outside code, an unknown one is left for the parser."""
    if use["shortcode"] != "var" and (value := front.variables.get(f"page.{use['key'].lower()}")):
        return value
    if is_in_code:
        account.add_unread(VARIABLE, use["key"])
    return use[0]


def _liquid(use: re.Match[str], values: dict[str, str], account: Account, is_in_code: bool) -> str:
    name = use["liquid"]
    if is_in_code and (use["path"] or _OF_EVERY_PAGE.fullmatch(name)):
        return use[0]
    if use["path"]:
        return use["path"]
    key = name.lower().replace("page.meta.", "page.")  # As MkDocs' macros call the front matter.
    if not use["filters"] and (value := values.get(key)):
        return value
    return _unknown(use, name, account, is_in_code)


def _unknown(use: re.Match[str], name: str, account: Account, is_in_code: bool) -> str:
    if is_in_code:
        account.add_unread(VARIABLE, name)
        return use[0]
    if _IN_AN_ADDRESS.search(use.string, max(use.start() - _LONGEST_ADDRESS, 0), use.start()):
        return "" if name in _SITE_ADDRESS else _UNKNOWN_PART  # What follows those is a link within the site.
    # A bracket could open or close a link.
    return escape(account.unknown_value(name)).replace("[", "&#91;").replace("]", "&#93;")
