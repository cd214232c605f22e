"""Counts what is wrong with a document's chunks, from what they hold and with no help from the chunker."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from kb_assets.model.blocks import Block, Code, Document, Heading, Paragraph, Table, Text, literal, plain
from kb_assets.model.chunks import Chunk, ChunkFaults, ChunkSet, Tokenizer
from kb_assets.model.inline import cell
from kb_assets.model.render import to_markdown, to_text
from kb_assets.support.leaves import leaves
from kb_assets.support.sentences import sentences

_NESTING = r"(?:[ >]|[-+] |\d+[.)] )*+"
_FENCE = re.compile(rf"({_NESTING})(`{{3,}})[^`]*")
_ROW = re.compile(rf"^{_NESTING}\| (.*) \|$", re.MULTILINE)
_WORD = re.compile(r"\b\w{1,12}\b")  # A longer run of letters may have been cut.
_ENDING = 30  # Characters that identify the end of a sentence.
_FURNITURE = re.compile(
    r"(?:[\W_]|skip to (?:main )?content|(?:table of )?contents|on this page|back to top|prev(?:ious)?|next"
    r"|edit (?:this page|on \w+)|was this (?:page |article )?helpful(?:\W+yes\W+no)?|home|menu|search"
    r"|(?:sign|log) in|privacy(?: policy)?|terms of (?:use|service)|cookie (?:policy|settings)"
    r"|accept(?: all)?(?: cookies)?|(?:we|this (?:web)?site) uses? cookies[^.\n]*|all rights reserved"
    r"|(?:powered by|last updated:?) [^.\n]{,40})++",
    re.IGNORECASE,
)
_COPYRIGHT = re.compile(r"(?:copyright|©)[ ©(c)]*\d{4}[^.\n]{,60}", re.IGNORECASE)


def inspect(document: Document, chunk_set: ChunkSet, tokenizer: Tokenizer) -> ChunkFaults:
    chunks = [chunk for chunk in chunk_set.chunks if chunk.kind != "parent"]
    blocks = list(leaves(document.blocks))
    return ChunkFaults(
        empty=sum(not (chunk.content.strip() and chunk.text.strip()) for chunk in chunks) if chunks else 1,
        oversized=sum(tokenizer.count(chunk.content) > chunk_set.size for chunk in chunks),
        lost_code=_lost_code(blocks, chunks),
        lost_rows=_lost_rows(blocks, chunks, chunk_set.size, tokenizer),
        cut_sentences=_cut_sentences(blocks, chunks, chunk_set.size, tokenizer),
        boilerplate=sum(map(_is_boilerplate, chunks)),
    )


def _lost_code(blocks: Sequence[Block], chunks: Sequence[Chunk]) -> int:
    """A block is kept if fences hold exactly its characters: one fence, or several in a row."""
    wanted = Counter(_unix(block.text) for block in blocks if isinstance(block, Code) and block.text.strip())
    if not wanted:
        return 0
    fences = [fence for chunk in chunks for fence in _fences(chunk.content)]
    joined = "".join(fences).replace("\n", "")
    whole = Counter(fences)
    return sum(
        max(times - joined.count(code.replace("\n", "")), 0)
        for code, times in wanted.items()
        if whole[code] < times
    )


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _fences(markdown: str) -> Iterator[str]:
    lines = iter(markdown.split("\n") if "```" in markdown else ())
    for line in lines:
        if opening := _FENCE.fullmatch(line):
            code: list[str] = []
            for inner in lines:
                if (text := inner[len(opening[1]) :]) == opening[2]:
                    yield "\n".join(code)
                    break
                code.append(text)


def _lost_rows(blocks: Sequence[Block], chunks: Sequence[Chunk], size: int, tokenizer: Tokenizer) -> int:
    """A row is kept if it is whole in a chunk or, when none could hold it, if its words are in chunks."""
    tables = [block.with_one_header_row() for block in blocks if isinstance(block, Table)]
    if not tables:
        return 0
    kept = Counter(row for chunk in chunks for row in _ROW.findall(chunk.content))
    words: set[str] | None = None
    lost = 0
    for table in tables:
        for row in table.rows:
            if kept[line := " | ".join(map(cell, row))]:
                kept[line] -= 1
            elif text := to_text([Table(row, ())]):
                words = words or {word for chunk in chunks for word in _WORD.findall(chunk.text)}
                fits = tokenizer.count(to_markdown([Table(table.header, (row,))])) <= size
                lost += fits or not words.issuperset(_WORD.findall(text))
    return lost


def _cut_sentences(blocks: Sequence[Block], chunks: Sequence[Chunk], size: int, tokenizer: Tokenizer) -> int:
    """Each step is dearer than the last, and is taken only for the chunks that are still in doubt."""
    endings = [_ending(chunk.text) for chunk in chunks if not chunk.content.endswith(("```", " |"))]
    texts = [block.text for block in blocks if isinstance(block, Paragraph | Heading)]
    if not (endings := _not_ending(endings, texts)):
        return 0
    tables = [block for block in blocks if isinstance(block, Table)]
    texts += [text for table in tables for row in (table.header, *table.rows) for text in row]
    every = [sentence for text in texts for sentence in sentences(text)]
    last_sentences = [plain(sentences(literal(ending))[-1]) for ending in _not_ending(endings, every)]
    if not (endings := _not_ending(last_sentences, every)):
        return 0
    fitting: list[str] = []
    overlong: list[str] = []
    for sentence in every:
        fits = tokenizer.count(to_markdown([Paragraph(sentence)])) <= size
        (fitting if fits else overlong).append(plain(sentence).rstrip() + "\n")
    cuttable, uncuttable = "".join(overlong), "".join(fitting)
    cuts = position = 0
    for ending in endings:
        if (found := cuttable.find(ending, position)) >= 0:
            position = found
        else:
            cuts += ending not in cuttable and ending in uncuttable and f"{ending}\n" not in uncuttable
    return cuts


def _ending(text: str) -> str:
    return text.rstrip()[-_ENDING:].rpartition("\n")[2].strip()


def _not_ending(endings: list[str], texts: Sequence[Text]) -> list[str]:
    known = {_ending(plain(text)) for text in texts}
    return [ending for ending in endings if ending and ending not in known]


def _is_boilerplate(chunk: Chunk) -> bool:
    """Only a site's furniture, under the section path. Lists of links and short answers are content."""
    body = chunk.text.partition("\n")[2] if chunk.section_path else chunk.text
    if chunk.kind != "text" or len(body) > 500 or "`" in chunk.content or not re.search(r"[^\W_]", body):
        return False
    return _FURNITURE.fullmatch(_COPYRIGHT.sub(" ", body)) is not None
