"""Block tokens to blocks."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from markdown_it.token import Token
from msgspec.structs import replace

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.markdown import critic, hidden, mkdocs, myst, obsidian, quarto, shortcodes
from kb_assets.cleaning.markdown.anchors import Anchors
from kb_assets.cleaning.markdown.boxes import label_of, title_in
from kb_assets.cleaning.markdown.comments import with_code_masked, without_comments
from kb_assets.cleaning.markdown.directives import cell_text, directive_blocks, grid
from kb_assets.cleaning.markdown.parser import MAX_NESTING, parser
from kb_assets.cleaning.markdown.spans import spans
from kb_assets.model.blocks import (
    Block,
    Code,
    Heading,
    ListBlock,
    Paragraph,
    Quote,
    Table,
    Text,
    literal,
    plain,
)
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_text

_ALERT = re.compile(r"\[!(\w+)\][+-]?[ \t]*(.*)\n?")
_DEEPEST_ADMONITION = 4  # Deeper ones keep their labels, and are no longer set off as quotes.


class Walker:
    """Reads one document."""

    def __init__(
        self, base_url: str | None, is_mdx: bool, account: Account | None = None, *, is_quarto: bool = False
    ) -> None:
        self.account = account or Account()
        self._base_url = base_url
        self._is_quarto = is_quarto
        self._parser = parser(is_mdx, is_quarto)
        self._env: dict[str, Any] = {"account": self.account, "is_quarto": is_quarto}
        self._anchors = Anchors()
        self._depth = 0
        self._cell_defaults: dict[str, str] = {}

    def read(self, source: str, values: Mapping[str, str] | None = None) -> list[Block]:
        """`values` are the front matter's variables, which MDX shows for `{frontMatter.title}`."""
        self._env["values"] = dict(values or {})
        if self._is_quarto:
            self._cell_defaults = quarto.cell_defaults(self._env["values"])
            source = quarto.without_equation_labels(source)
        # Some signs are ordinary text elsewhere, so they count only beside others of their dialect.
        is_obsidian = obsidian.is_note(source) and obsidian.is_note(with_code_masked(source, self._parser))
        self._env.update(is_obsidian=is_obsidian, is_myst=bool(myst.SIGNS.search(source)))
        self._env["is_mkdocs"] = mkdocs.is_its_page(source, self._parser)
        source = without_comments(source, self._parser, self.account, is_obsidian)
        source = critic.with_changes_accepted(source, self._parser, self.account)
        return self._parse(shortcodes.with_plain_references(source))

    def nested(self, source: str) -> list[Block]:
        """Read the Markdown inside a directive or a column."""
        self._depth += 1
        blocks = self._parse(source)
        self._depth -= 1
        return blocks

    def html(self, source: str) -> list[Block]:
        from kb_assets.cleaning.html import fragment_blocks

        return list(fragment_blocks(source, self._base_url, self.account))

    def rst(self, source: str) -> list[Block]:
        from kb_assets.cleaning.rst import read_rst

        return list(read_rst(source, self._base_url, self.account)[0])

    def label(self, source: str) -> list[Block]:
        return _strong(self.inline(source))

    def inline(self, source: str) -> Text:
        return self._text(self._parser.parseInline(source, self._env)[0])

    def _parse(self, source: str) -> list[Block]:
        tokens = self._parser.parse(source, self._env)
        if any(self._depth + token.level + token.nesting >= MAX_NESTING for token in tokens):
            # The parser has skipped whatever lies deeper.
            raise ItemError(
                f"nests lists {MAX_NESTING // 2} deep or quotes {MAX_NESTING} deep, the limit; flatten it"
            )
        return self._blocks(iter(hidden.shown_blocks(tokens, self.account)))

    def _blocks(self, tokens: Iterator[Token]) -> list[Block]:
        """Up to the token that closes the current container."""
        blocks: list[Block] = []
        boxes: dict[str, list[tuple[Token, int]]] = {}
        for token in tokens:
            if token.nesting < 0:
                break
            if token.type == "box_start":
                boxes.setdefault(token.info, []).append((token, len(blocks)))
                blocks += self.label(token.content)
            elif token.type == "box_end" and (alike := boxes.get(token.info)):
                opening, start = alike.pop()
                if len(alike) < _DEEPEST_ADMONITION or quarto.is_hidden(opening.meta["attributes"]):
                    blocks[start:] = self._closed_box(opening, blocks[start:])
            elif token.nesting:
                self._depth += 1
                blocks += self._container(token, tokens)
                self._depth -= 1
            else:
                blocks += self._leaf(token)
        return blocks

    def _closed_box(self, opening: Token, blocks: list[Block]) -> list[Block]:
        attributes, scope = opening.meta["attributes"], opening.meta["scope"]
        if self._is_quarto and quarto.is_hidden(attributes):
            self.account.drop("hidden text", to_text(blocks))
            return []
        if self._is_quarto and opening.meta["is_admonition"]:  # Its title is written as a heading.
            return [Quote(tuple(_as_label(block) for block in blocks))]
        if opening.meta["is_admonition"]:
            return [Quote(tuple(blocks))]
        if self._is_quarto and "panel-tabset" in attributes:
            return [_as_label(block) for block in blocks]
        if scope:  # A section is chunked apart from the label above it.
            mark = literal(f" ({scope})")
            return [replace(b, text=b.text + mark) if isinstance(b, Heading) else b for b in blocks]
        return blocks

    def _container(self, token: Token, tokens: Iterator[Token]) -> list[Block]:
        match token.type.removesuffix("_open"):
            case "heading":
                inline, _ = next(tokens), next(tokens)
                return [self._heading(int(token.tag[1]), inline)]
            case "dt":
                term, _ = next(tokens), next(tokens)
                return _strong(self._text(term))
            case "blockquote":
                return [Quote(tuple(self._blocks(tokens)))]
            case "bullet_list" | "ordered_list":
                items = []
                while next(tokens).nesting > 0:
                    items.append(tuple(self._blocks(tokens)))
                return [
                    ListBlock(tuple(items), int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
                ]
            case "table":
                return [self._table(tokens)]
            case "footnote_reference":
                note, label = self._blocks(tokens), literal(f"[{token.meta['label']}] ")
                if note and isinstance(note[0], Paragraph):
                    return [Paragraph(label + note[0].text), *note[1:]]
                return [Paragraph(label), *note]
        return self._blocks(tokens)

    def _heading(self, level: int, inline: Token) -> Heading:
        if self._is_quarto:
            title, anchor = quarto.without_attributes(inline.content)
            text, usual = self._anchors.take(self.inline(title), ())
            return Heading(level, text, anchor or usual)
        return Heading(level, *self._anchors.take(self._text(inline), inline.children or ()))

    def _leaf(self, token: Token) -> list[Block]:
        match token.type:
            case "inline" if token.level > 1 and (alert := _ALERT.match(token.content)):
                label = label_of(alert[1], alert[2]) or alert[1].capitalize()
                return [*self.label(label), *_paragraph(self.inline(token.content[alert.end() :]))]
            case "inline":
                return _paragraph(self._text(token))
            case "literal":
                return _paragraph(literal(token.content))
            case "fence" | "code_block":
                return self._code(token)
            case "math_block":
                return [Code(token.content.strip("\n"), "math")]
            case "html_block":
                return self.html(token.content)
            case "markdown":
                return self.nested(token.content)
            case "pandoc_table":
                return grid([map(self._cell, row) for row in token.meta["rows"]], token.meta["has_header"])
            case "data":
                return grid([map(literal, row) for row in token.meta["rows"]], has_header=True)
            case "comment":
                self.account.drop("comment", token.content)
            case "module":
                self.account.drop("import or export", token.content)
        return []

    def _code(self, token: Token) -> list[Block]:
        info, text = token.info.strip(), shortcodes.unescaped(token.content.removesuffix("\n"))
        if self._is_quarto and (blocks := self._quarto_fence(info, text)) is not None:
            return blocks
        if directive := myst.directive_of(info, text):
            if (blocks := directive_blocks(directive, self, token.markup.startswith(":"))) is not None:
                return blocks
            info = directive.name
        tab = re.search(r"\s\[([^\]]+)\]", info)
        language = re.search(r"^[{. ]*([\w+#-]+)(?![\w=])", info)
        title = literal(title_in(info) or (tab[1] if tab else ""))
        return [*_strong(title), Code(text, language[1] if language else "")]

    def _quarto_fence(self, info: str, text: str) -> list[Block] | None:
        if info == "{=html}":
            return self.html(text)
        if info.startswith("{="):
            self.account.drop("not shown", text)
            return []
        if not (cell := quarto.cell_of(info, text, self._cell_defaults)):
            return None
        if cell.child:
            self.account.add_unread("include", cell.child)
            return []
        self._cell_defaults |= quarto.defaults_set_by(cell)
        captions = [block for caption in cell.captions for block in _paragraph(self.inline(caption))]
        if cell.is_hidden:
            self.account.drop("hidden code", cell.code)
            return captions
        return [Code(cell.code, cell.language), *captions]

    def _table(self, tokens: Iterator[Token]) -> Table:
        rows: list[list[Text]] = []
        while (token := next(tokens)).type != "table_close":
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(self._text(token))
        return Table(tuple(rows[0]), tuple(map(tuple, rows[1:])))

    def _cell(self, source: str) -> Text:
        """A single line is no block, even if it reads `> 5` or `-`."""
        return cell_text(self.nested(source)) if "\n" in source else self.inline(source)

    def _text(self, inline: Token) -> Text:
        return spans(hidden.shown_tokens(inline.children or (), self.account), self._base_url)


def _paragraph(text: Text) -> list[Block]:
    return [Paragraph(text)] if plain(text).strip() else []


def _as_label(block: Block) -> Block:
    if isinstance(block, Heading):
        return Paragraph(tuple(replace(span, strong=True) for span in block.text))
    return block


def _strong(text: Text) -> list[Block]:
    return _paragraph(tuple(replace(span, strong=True) for span in text))
