"""Parses with docutils, which reads no file of the user's and runs nothing. Markup that it lacks keeps its text."""

import re
from collections import defaultdict
from importlib.resources import files
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Directive, Parser, directives, roles
from docutils.parsers.rst.states import Inliner, SubstitutionDef
from markdown_it import MarkdownIt

from kb_assets.cleaning import sphinx
from kb_assets.model.errors import ItemError

MAX_LINE = 100_000
MAX_MARKS = 2_000
"""In one paragraph. For each, docutils may search all the rest of it."""
MAX_WORD = 4_000
"""Outside code. docutils searches the rest of a word from each `-`, `.` or `:` in it."""

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "warning_stream": False,
    "syntax_highlight": "none",
    "doctitle_xform": False,
    "docinfo_xform": False,
    "line_length_limit": MAX_LINE,
    "tab_width": 8,
}
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|\n]+\| +)?([\w.+:-]+?) ?::(?!\S)")
_ROLE = re.compile(r":([\w.+:-]{1,60}):`|`:([\w.+:-]{1,60}):")
_STANDARD_INCLUDE = re.compile(r"\.\. +include ?:: +<([\w-]+\.txt)>")
_DEFINITION = re.compile(r"\.\. +\|([^|\n]+)\| +\S+::.*")
_MARK = re.compile(r"(?<![\w*`|])[*`|]++(?=\S)|(?<=[^\W_]|\])__?(?!\w)")
_ENDLESS_WORD = re.compile(rf"(?<![\w.+:-])[\w.+:-]{{{MAX_WORD + 1}}}")
_OPTION = re.compile(r":([\w -]+):(?: +(.*))?")

_DOCUTILS_OWN = {
    *("image", "figure", "table", "list-table", "csv-table", "replace", "unicode", "meta", "title", "rubric"),
    *("epigraph", "line-block"),
}
_ADMONITIONS = (
    "note",
    "warning",
    "tip",
    "hint",
    "important",
    "caution",
    "danger",
    "attention",
    "error",
    "todo",
)
_NOTICES = {**{name: name.title() for name in _ADMONITIONS}, "seealso": "See also", **sphinx.VERSION_NOTICES}
_STYLES = {"emphasis": nodes.emphasis, "strong": nodes.strong}


def parse(source: str) -> nodes.document:
    if max(map(len, source.split("\n"))) > MAX_LINE:
        raise ItemError(f"has a line of over {MAX_LINE:,} characters, the limit; wrap or exclude it")
    source = "\n\n".join([source, *_standard_substitutions(source)])
    # docutils has one registry for the process. A name always gets the same handler, so no file affects another.
    for name in {name.lower() for name in _DIRECTIVE.findall(source)} - _DOCUTILS_OWN:
        directives.register_directive(name, _AnyDirective)
    for before, after in set(_ROLE.findall(source)):
        roles.register_local_role(before or after, _any_role)  # type: ignore[arg-type]
    try:
        tree: nodes.document = publish_doctree(
            source, parser=Parser(inliner=_limited_inliner()), settings_overrides=_SETTINGS
        )
    except ValueError:  # Such as for an item's number that has thousands of digits.
        raise ItemError("is not valid reStructuredText; correct or exclude it") from None
    return tree


def _limited_inliner() -> Inliner:
    """Return docutils' reader of paragraphs, made to refuse an endless one. It does not work as a subclass."""
    inliner = Inliner()
    parse_paragraph = inliner.parse

    def parse_within_limit(text: str, *others: Any) -> Any:
        if len(_MARK.findall(text)) > MAX_MARKS:
            raise ItemError(
                f"has over {MAX_MARKS:,} marked phrases in one paragraph, the limit; split or exclude it"
            )
        if _ENDLESS_WORD.search(text):
            raise ItemError(f"has a word of over {MAX_WORD:,} characters, the limit; split or exclude it")
        return parse_paragraph(text, *others)

    inliner.parse = parse_within_limit  # type: ignore[assignment,method-assign]
    return inliner


def _standard_substitutions(source: str) -> list[str]:
    """Return the definitions that the page needs from docutils' own lists of characters, such as `<isonum.txt>`."""
    if not (included := set(_STANDARD_INCLUDE.findall(source))):
        return []
    needed = set(source.split("|")) - set(_DEFINITION.findall(source))
    lists = (each for each in (files("docutils.parsers.rst") / "include").iterdir() if each.name in included)
    lines = (line for each in lists for line in _DEFINITION.finditer(each.read_text("utf-8")))
    return list({line[1]: line[0] for line in lines if line[1] in needed}.values())


class _AnyDirective(Directive):
    """Takes all of its block as content, so that no option or argument can be wrong."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        if isinstance(self.state, SubstitutionDef):  # Such as a line break in raw HTML.
            return [nodes.Text(" ")]
        if name in sphinx.UNSHOWN:
            rule = "table of contents" if name in ("toctree", "contents") else "not shown"
            return [nodes.comment(text="\n".join(self.content), rule=rule, directive=name)]
        argument, options, start = self._head()
        if name == "raw":
            return [_raw(argument.lower(), "\n".join(self.content[start:]))]
        if name == "literalinclude":  # The file could not be read, so a reader is told where the code is.
            lead = f"{options['caption']}: see " if options["caption"] else "See "
            return [nodes.paragraph("", lead, nodes.literal(text=argument))]
        if name in sphinx.CODE:
            code = "\n".join(self.content[start:]).strip("\n")
            if name == "math":
                return [nodes.paragraph(text=f"$${' '.join(f'{argument} {code}'.split())}$$")]
            caption = [nodes.paragraph(text=options["caption"])] if options["caption"] else []
            return [*caption, nodes.literal_block(text=code, language=argument.partition(" ")[0])]
        condition = sphinx.condition_label(name, argument)
        is_set_off = condition or name in _NOTICES or name == "admonition"
        box: nodes.Element = nodes.block_quote() if is_set_off else nodes.container()
        if condition:
            box.append(nodes.rubric(text=condition))
        elif name in _NOTICES:
            version = "".join(argument.split()[:1]) if "version" in _NOTICES[name] else ""
            box.append(nodes.rubric(text=f"{_NOTICES[name]} {version}".strip()))
            start = 0 if argument else start
            if version:
                self.content[0] = self.content[0].removeprefix(version).lstrip()
        elif sphinx.SIGNATURES.fullmatch(name):
            box.extend(
                [nodes.paragraph("", "", nodes.literal(text=line)) for line in argument.split("\n") if line]
            )
            if facts := sphinx.facts(options):
                box.append(nodes.paragraph("", "", *self.state.inline_text(facts, self.lineno)[0]))
        elif argument and name not in sphinx.UNLABELLED:
            box.append(nodes.rubric("", "", *self.state.inline_text(argument, self.lineno)[0]))
        box.extend(
            [nodes.paragraph(text=options[key]) for key in ("synopsis", "caption", "alt") if options[key]]
        )
        self.state.nested_parse(self.content[start:], self.content_offset + start, box)
        return [box]

    def _head(self) -> tuple[str, dict[str, str], int]:
        """The argument, the options, and the index of the content's first line."""
        first, _, following = self.block_text.partition("\n")
        has_argument = bool(first.partition("::")[2].strip())
        options: dict[str, str] = defaultdict(str)
        argument: list[str] = []
        if not has_argument and not following.partition("\n")[0].strip():
            return "", options, 0
        for index, line in enumerate(self.content):
            if option := _OPTION.fullmatch(line.strip()):
                options[option[1]] = option[2] or ""
            elif (
                not line.strip()
                or (index and not options and self.name.lower() in sphinx.CODE)
                or not (has_argument or options)
            ):
                return "\n".join(argument), options, index
            elif not options:
                argument.append(line.strip())
        return "\n".join(argument), options, len(self.content)


def _raw(language: str, content: str) -> nodes.Node:
    if language == "markdown":  # An included README.
        return nodes.raw(text=MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(content))
    return nodes.raw(text=content) if language == "html" else nodes.comment(text=content, rule="not shown")


def _any_role(name: str, raw: str, text: str, *_: object) -> tuple[list[nodes.Node], list[nodes.Node]]:
    name = name.lower()
    if tag := sphinx.ROLE_TAGS.get(name):
        return [nodes.inline(raw, nodes.unescape(text), tag=tag)], []
    shown, is_code = sphinx.role_text(name, nodes.unescape(text, restore_backslashes=name == "math"))
    return [_STYLES.get(name, nodes.literal)(raw, shown) if is_code else nodes.Text(shown)], []
