"""The includes of Markdown, MDX and Quarto: finds them outside code, and puts each file in its place."""

import re
from functools import cached_property, partial

from kb_assets.support.includes import constants, excerpts, obsidian, references, rst
from kb_assets.support.includes.expansion import Expansion
from kb_assets.support.includes.references import SYNTAXES, Reference, Syntax

SIGNS = (
    "8<-",
    "include",
    "INCLUDE",
    "Include",
    "{{",
    "{!",
    "<<<",
    ":::code",
    "[!code",
    "<Snippet",
    "import ",
    "![[",
    ":file:",
    "mdx-code-block",
)

_MAY_HOLD_ONE = re.compile(r"8<-|\{[{%!]|\[!|!\[\[|<|:::")
_MARGIN = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?")
_CONTAINER = re.compile(r" *(?:[-*+:] |\d+[.)] |!!!|\?\?\?|===|:::|[<{]|\[\^)")
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")
_MYST = re.compile(r"(`{3,}|~{3,}|:{3,})\{(include|literalinclude)\}\s+(.+)")
_MYST_PROSE = re.compile(
    r"\{(?:note|tip|hint|warning|important|caution|danger|admonition|tab|dropdown|grid|card"
    r"|only|seealso|attention|error|toggle|div|container|margin|sidebar|topic|version|deprecated|list-table)"
)
_MYST_WITH_FILES = re.compile(r"(`{3,}|~{3,}|:{3,})\{(eval-rst|csv-table)\}.*")
_FILE_OPTION = re.compile(r"^:file: +(.+)\n", re.MULTILINE)
_OPTION = re.compile(r":?([\w-]+):(?:\s+(.*))?")
_SNIPPET_LIST = re.compile(r"-+8<-+")
_SECTION_MARK = re.compile(r"-8<-+ *\[ *(?:start|end) *:")
_IMPORT = re.compile(
    r"""import\s+([A-Za-z_]\w*)\s*(?:,\s*\{[^{}]*\}\s*)?from\s+['"](!*raw-loader!)?([^'"]+?)(\?raw)?['"];?"""
)
_USE = re.compile(
    r"""<([A-Z]\w*)((?:\s+[\w-]+(?:=(?:"[^"]*"|'[^']*'|\{[^{}]*\}))?)*+)\s*(?:/>|>(?P<children>[^<>{}]*)</\1>)"""
    r"|\{(?P<source>\w+)\}"
)
_PROPERTY = re.compile(r"""([\w-]+)=\{?(?:"([^"]*)"|'([^']*)'|([\d.]+))""")
_VARIABLE = re.compile(rf"{excerpts.CODE}|\{{\s*(?:props\.)?(?P<name>\w+)\s*\}}", re.MULTILINE)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,500}?(?<!`)\1(?!`)")
_MOST_LINES_IN_A_TAG = 20


def expand(text: str, expansion: Expansion) -> str:
    return _File(text, expansion).expanded()


class _File:
    """Reads one file, line by line."""

    def __init__(self, text: str, expansion: Expansion) -> None:
        self._lines = text.split("\n")
        self._next = 0
        self._expansion = expansion
        self._fence = ""
        """That of the code which the current line is in."""
        self._used: set[str] = set()
        self._unfilled: set[str] = set()
        """The tags outside code that were left as they are."""
        self._is_in_comment = False
        self._may_indent = False
        """Whether an indented line belongs to a list, a box or a tag above it."""
        self._prose_fences: list[str] = []
        self._mdx_fence = ""
        """That of Docusaurus' `mdx-code-block`, which only keeps a formatter away from the MDX in it."""
        self._imports: dict[str, Reference] = {}

    def expanded(self) -> str:
        result = []
        while self._next < len(self._lines):
            line = self._lines[self._next]
            self._next += 1
            margin = found[0] if (found := _MARGIN.match(line)) else ""
            content = line[len(margin) :].rstrip()
            filled = None if self._is_example(line, content) else self._filled(content, len(margin))
            if filled is None or filled == content:
                result.append(line)
            elif filled or not _SECTION_MARK.search(line):
                indented = self._expansion.indented(filled, re.sub(r"[^\s>]", " ", margin))
                result.append(margin + indented[len(margin) :] if filled[:1].strip() else indented)
        text = "\n".join(result)
        left = set(re.findall(r"(?:<|=\{)(\w+)", text)) if self._imports else set()
        for name in sorted(((left - self._used) | self._unfilled) & self._imports.keys()):
            self._expansion.miss(self._imports[name].path, "it is used in a way that is not understood")
        return text

    def _is_example(self, line: str, content: str) -> bool:
        """Say whether a line is in an HTML comment, or is code by its indent alone."""
        if self._fence or not content:
            return False
        was_in_comment = self._is_in_comment
        if content.startswith("<!--") or was_in_comment:
            self._is_in_comment = "-->" not in content
        if not line.startswith(("    ", "\t")):
            self._may_indent = bool(_CONTAINER.match(line)) or (self._may_indent and line[0] == " ")
            return was_in_comment
        return was_in_comment or not (self._may_indent or self._imports or "8<-" in content)

    def _filled(self, line: str, margin: int) -> str | None:
        """Return what stands in the place of a line, and of any that belong to it."""
        if not self._fence and (directive := _MYST.fullmatch(line)):
            return self._myst(directive)
        if not self._fence and (directive := _MYST_WITH_FILES.fullmatch(line)):
            return self._myst_with_files(directive, margin)
        if fence := _FENCE.fullmatch(line):
            if not self._fence and (fence[2] == "mdx-code-block" or line == self._mdx_fence):
                self._mdx_fence = fence[1] if fence[2] else ""
                return ""
            self._follow(*fence.groups())
            return None
        if not self._fence and line.startswith("import ") and (defined := self._with_constants(line)):
            return defined
        if not self._fence and (imported := _IMPORT.fullmatch(line)):
            return self._import(imported)
        if _SECTION_MARK.search(line) and not self._fence:
            return ""
        if _SNIPPET_LIST.fullmatch(line):
            return self._snippet_list()
        if not _MAY_HOLD_ONE.search(line) and not (self._imports and "{" in line):
            return None
        return self._with_includes(self._whole_tag(line))

    def _follow(self, fence: str, info: str) -> None:
        """Keep track of what is code. The fences of some MyST directives hold Markdown."""
        if self._fence:
            if fence.startswith(self._fence) and not info:
                self._fence = ""
        elif _MYST_PROSE.match(info):
            self._prose_fences.append(fence)
        elif not info and self._prose_fences[-1:] == [fence]:
            self._prose_fences.pop()
        else:
            self._fence = fence

    def _whole_tag(self, line: str) -> str:
        """Join an include or a partial that is written over several lines."""
        name = re.match(r"<(\w+)[^>]*$", line)
        if line.startswith("{{"):
            ending = "}}"
        elif line.startswith("{%"):
            ending = "%}"
        else:
            ending = "/>" if name and name[1] in self._imports else ""
        following = self._lines[self._next : self._next + _MOST_LINES_IN_A_TAG]
        if self._fence or ending in line:
            return line
        count = next((index + 1 for index, each in enumerate(following) if ending in each), 0)
        whole = " ".join([line, *map(str.strip, following[:count])])
        if ending != "/>" and not re.match(r"(?:\{%-?|\{\{[<%])\s*(?:include|read)", whole):
            return line
        self._next += count
        return whole

    def _with_includes(self, line: str) -> str:
        prose = line if self._fence else _CODE_SPAN.sub(lambda code: "`" * len(code[0]), line)
        matches: list[tuple[re.Match[str], Syntax | None]] = [
            (found, syntax)
            for syntax in SYNTAXES
            if syntax.works_in_code or not self._fence
            for found in syntax.pattern.finditer(prose)
        ]
        if self._imports and not self._fence:
            matches += [(found, None) for found in _USE.finditer(prose)]
        if not self._fence:
            matches += [(found, None) for found in obsidian.EMBED.finditer(prose)]
        pieces, position = [], 0
        for found, syntax in sorted(matches, key=lambda each: each[0].start()):
            if found.start() < position:
                continue
            is_in_a_cell = line.startswith("|")
            if syntax:
                text = self._included(syntax.reference(found, self._expansion))
            else:
                text = self._note(found, is_in_a_cell) if found.re is obsidian.EMBED else self._partial(found)
            if text is not None:
                pieces += [line[position : found.start()], " ".join(text.split()) if is_in_a_cell else text]
                position = found.end()
        if self._imports and not self._fence:
            self._unfilled.update(re.findall(r"<(\w+)", _USE.sub("", prose)))
        return "".join(pieces) + line[position:]

    def _included(self, reference: Reference) -> str | None:
        """Return the text for an include, or None if what was written should stay."""
        expansion = self._expansion
        # In code, an include that leads nowhere may well be an example of one.
        missing = None if reference.is_optional or self._fence else ""
        names = reference.names
        if len(names) > 1 and not (reference.part or reference.may_recur):
            # A page never means itself, as when CHANGELOG.md only stands for the file of that name above it.
            names = [name for name in names if name != expansion.current]
        if not (file := expansion.find(reference.path, names, is_optional=reference.is_optional)):
            return missing
        if (text := reference.excerpt(file.text)) is None:
            if not reference.is_optional:
                expansion.miss(reference.path, "it has no such part")
            return missing
        text = "\n".join(line for line in text.split("\n") if not _SECTION_MARK.search(line)).strip("\n")
        if self._fence:
            return text
        if reference.language is not None:
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}{reference.language}\n{text}\n{fence}"
        if reference.may_recur and expansion.is_inside(file.name, reference.part):
            return ""
        with expansion.inside(file.name, reference.part):
            return expand(excerpts.without_front_matter(text), expansion).strip("\n") + reference.ending

    def _note(self, embed: re.Match[str], is_in_a_cell: bool) -> str | None:
        """Return a link to an embedded note, and then its text as a quote, so that its headings stay its own."""
        if (reference := obsidian.reference(embed, self._expansion)) is None:
            return None
        text, link = self._included(reference) or "", f"[[{reference.path}#]]"
        if is_in_a_cell or not text:
            return f"{link} {text}".rstrip()
        return f"{link}\n{self._expansion.indented(text, '> ')}\n\n"

    def _snippet_list(self) -> str | None:
        """Read MkDocs' block of several files. A pair of scissors that holds anything else is a drawing."""
        targets: list[str] = []
        for number in range(self._next, len(self._lines)):
            line = self._lines[number].strip(" \t>")
            if _SNIPPET_LIST.fullmatch(line) and targets:
                self._next = number + 1
                found = (self._included(references.snippet(each, self._expansion)) for each in targets)
                return "\n\n".join(filter(None, found))
            if line and not line.startswith(";"):
                if not re.fullmatch(r"[^\s<]+", line) or "." not in line.rstrip("."):
                    break
                targets.append(line)
        return None

    def _myst(self, directive: re.Match[str]) -> str | None:
        options, path = {}, directive[3].strip()
        while self._next < len(self._lines):
            line = self._lines[self._next].strip(" \t>")
            if option := _OPTION.fullmatch(line):
                options[option[1]] = (option[2] or "").strip("\"'")
            elif line.strip("-") and not line.startswith(directive[1]):
                break
            self._next += 1
            if line.startswith(directive[1]):
                break
        is_literal = directive[2] == "literalinclude"
        is_code = is_literal or "code" in options or "literal" in options
        language = options.get("language") or options.get("code", "") if is_code else None
        excerpt = partial(excerpts.by_sphinx_options, options=options, is_literal=is_literal)
        text = self._included(
            Reference(path, self._expansion.beside(path), excerpt, str(options or ""), language)
        )
        caption = f"**{options['caption']}**\n" if options.get("caption") else ""
        return f"\n{caption}{text or (f'See `{path}`' if is_code else '')}\n"

    def _myst_with_files(self, directive: re.Match[str], margin: int) -> str:
        """Return a block of reStructuredText, or a table, with the files that it names."""
        body = ""
        while self._next < len(self._lines):
            line = self._lines[self._next]
            self._next += 1
            line = line[:margin].lstrip(" \t>") + line[margin:]
            if line.strip().startswith(directive[1]) and not line.strip().strip(directive[1]):
                break
            body += f"{line}\n"
        if directive[2] == "eval-rst":
            body = rst.expand(body, self._expansion)
        elif option := _FILE_OPTION.search(body):
            path = option[1].strip()
            file = self._expansion.find(path, self._expansion.beside(path))
            body = f"{body.replace(option[0], '')}\n{file.text if file else ''}"
        fence = directive[1]
        while f"\n{fence}" in body:  # An included file may hold a fence.
            fence += fence
        return f"{fence}{directive[0].removeprefix(directive[1])}\n{body.rstrip()}\n{fence}"

    def _with_constants(self, line: str) -> str | None:
        """Return an import, which may run over several lines, and then the values of the constants that it names."""
        statement = "\n".join([line, *self._lines[self._next : self._next + _MOST_LINES_IN_A_TAG]])
        if not (found := constants.IMPORT.match(statement)):
            return None
        if not (defined := constants.definitions(found, self._shown_names, self._expansion)):
            return None
        self._next += found[0].count("\n")
        return "\n".join([" ".join(found[0].split()), *defined])

    @cached_property
    def _shown_names(self) -> set[str]:
        """The names that open an expression."""
        lines = (line for line in self._lines if not line.startswith("import "))
        return {name for line in lines for name in re.findall(r"(?<!=)\{ *!?([\w$]+)", line)}

    def _import(self, found: re.Match[str]) -> str | None:
        """Note an imported partial, or the imported text of a file."""
        name, is_raw = found[1], bool(found[2] or found[4])
        path = re.sub(r"^(?:@site|@|~)/", "/", found[3])
        if not is_raw and not path.endswith((".md", ".mdx")):
            return None
        language = path.rpartition(".")[2] if is_raw else None
        names = (
            self._expansion.beside(path) if path.startswith((".", "/")) else self._expansion.in_project(path)
        )
        self._imports[name] = Reference(found[3], names, language=language)
        return ""

    def _partial(self, use: re.Match[str]) -> str | None:
        """Return the text of `<Partial name="x" />`, or of `{source}` for a file imported as text."""
        reference = self._imports.get(use[1] or use["source"])
        if not reference or (reference.language is None) != bool(use[1]):
            return None
        if not use[1] and use.string[use.start() - 1 : use.start()] == "=":
            return None
        self._used.add(use[1] or use["source"])
        if not use[1]:
            return f"\n{self._included(reference)}\n"
        values = {name: "".join(value) for name, *value in _PROPERTY.findall(use[2])}
        values["children"] = use["children"] or ""

        def value(variable: re.Match[str]) -> str:
            text = values.get(variable["name"], variable[0])
            self._expansion.count(len(text))
            return text

        template = self._included(reference) or ""
        if values["children"].strip() and "children" not in template:
            self._unfilled.add(use[1])
            return None
        text = _VARIABLE.sub(value, template)
        return f"\n{text}\n" if use[0] == use.string else text
