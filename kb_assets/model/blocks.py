"""A cleaned document: typed blocks of plain text. Markdown is only ever written from these, never read back."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from kb_assets.model.items import Metadata


class Span(Struct, frozen=True, omit_defaults=True, cache_hash=True, gc=False):
    """A run of literal text in one style. A newline is a hard line break."""

    text: str
    code: bool = False
    strong: bool = False
    emphasis: bool = False
    struck: bool = False
    link: str | None = None


Text = tuple[Span, ...]


class _Block(Struct, frozen=True, omit_defaults=True, tag=True):
    pass


class Heading(_Block, frozen=True):
    level: int
    text: Text
    anchor: str | None = None


class Paragraph(_Block, frozen=True):
    text: Text


class Code(_Block, frozen=True):
    """Exactly the source's characters, with no final newline."""

    text: str
    language: str = ""


class Table(_Block, frozen=True):
    """A full grid: the header and every row have the same width. A header of empty cells means none."""

    header: tuple[Text, ...]
    rows: tuple[tuple[Text, ...], ...]
    subheaders: int = 0
    """How many of the first rows are lower levels of the header, such as quarters under their years."""

    def with_one_header_row(self) -> "Table":
        """The same table with each column named by all the levels of its header, as in "2026 Q1"."""
        if not self.subheaders:
            return self
        names = []
        for levels in zip(self.header, *self.rows[: self.subheaders], strict=True):
            spaced = [span for level in dict.fromkeys(levels) if level for span in (Span(" "), *level)]
            names.append(tuple(spaced[1:]))
        return Table(tuple(names), self.rows[self.subheaders :])


class ListBlock(_Block, frozen=True):
    items: "tuple[tuple[Block, ...], ...]"
    start: int | None = None
    """The first number, or None for bullets."""


class Quote(_Block, frozen=True):
    """A quotation, or an admonition that opens with its label."""

    blocks: "tuple[Block, ...]"


class Marker(_Block, frozen=True):
    """Has no text. What follows is cited with this anchor, such as `page=3`, until the next one."""

    anchor: str


Block = Heading | Paragraph | Code | Table | ListBlock | Quote | Marker


class Document(Struct, frozen=True, omit_defaults=True):
    """Opens with its only level-1 heading, which is its title."""

    blocks: tuple[Block, ...]
    metadata: Metadata = Metadata()
    untitled: bool = False
    """It has no title of its own, so one was made from its name."""
    unread_pictures: int = 0

    @property
    def title(self) -> str:
        return self.metadata.title or ""


def plain(text: Text) -> str:
    return text[0].text if len(text) == 1 else "".join([span.text for span in text])


def literal(text: str) -> Text:
    return (Span(text),) if text else ()


def check_box(is_ticked: bool) -> str:
    return "☑" if is_ticked else "☐"


def labelled_list(items: Iterable[tuple[str, Sequence[Block]]]) -> ListBlock:
    """A list whose items each open with a label of their own, such as `b.` or a check box.

    Markdown can only count in digits. As part of the item's text, a label reaches every chunk and publisher.
    """
    labelled: list[tuple[Block, ...]] = []
    for label, blocks in items:
        if blocks and isinstance(first := blocks[0], Paragraph):
            labelled.append((Paragraph((Span(f"{label} "), *first.text)), *blocks[1:]))
        else:
            labelled.append((Paragraph(literal(label)), *blocks))
    return ListBlock(tuple(labelled))
