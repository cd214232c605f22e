"""The index's fields, declared once. Each back end's schema, and the table in the manual, is made from this."""

from dataclasses import dataclass
from typing import Any, Literal

Row = dict[str, Any]
"""A chunk as the index holds it, by field name."""

Use = Literal["search", "filter", "facet", "sort"]


@dataclass(frozen=True)
class Field:
    name: str
    type: Literal["string", "strings", "integer", "number", "boolean", "time", "vector"]
    origin: Literal["source", "derived", "security"]
    uses: tuple[Use, ...]
    meaning: str


VECTOR = "contentVector"

FIELDS = (
    Field("id", "string", "derived", ("filter", "sort"), "Hex. Stable when other parts of the document change"),
    Field("title", "string", "source", ("search",), "The document's title"),
    Field("content", "string", "derived", ("search",), "Markdown, with its own headings"),
    Field(VECTOR, "vector", "derived", ("search",), "The section path and content, embedded. Null on a parent"),
    Field("sourceUrl", "string", "source", ("filter",), "What a citation opens, with no fragment"),
    Field("anchor", "string", "derived", (), "The fragment that leads to this chunk, without `#`"),
    Field("sectionPath", "strings", "derived", ("search",), "The headings above the chunk, as plain text"),
    Field("source", "string", "source", ("filter", "facet"), "The source's name in kb.yaml"),
    Field("itemId", "string", "source", ("filter",), "The item's id or relative path in its source"),
    Field("documentId", "string", "derived", ("filter",), "Hex, from `source` and `itemId`"),
    Field("parentId", "string", "derived", ("filter",), "The `id` of the section stored as this chunk's parent"),
    Field("chunkKind", "string", "derived", ("filter", "facet"), "`text`, `code`, `table` or `parent`"),
    Field("chunkIndex", "integer", "derived", ("filter", "sort"), "The position in the document, from 0"),
    Field("author", "string", "source", ("filter", "facet"), "As the source or the document states it"),
    Field("lastModified", "time", "source", ("filter", "sort"), "As stated, else the file's time at its last edit"),
    Field("retrievedAt", "time", "derived", ("filter", "sort"), "When this content was captured"),
    Field("contentType", "string", "source", ("filter", "facet"), "The media type of the original"),
    Field("language", "string", "source", ("filter", "facet"), "As the source or the document states it"),
    Field("tags", "strings", "source", ("search", "filter", "facet"), "The source's and the document's"),
    Field("version", "strings", "source", ("filter", "facet"), "The product versions that have this page"),
    Field("isLatest", "boolean", "derived", ("filter",), "False on a page that a later version replaced or dropped"),
    Field("wordCount", "integer", "derived", ("filter", "sort"), "Words in the chunk"),
    Field("readingLevel", "number", "derived", ("filter", "sort"), "Flesch-Kincaid grade; English prose only"),
    Field("groupIds", "strings", "security", ("filter",), "A reader needs one of these; `everyone` is public"),
    Field("sensitivityLabel", "string", "security", ("filter", "facet"), "The source's label, if it has one"),
)  # fmt: skip

RETRIEVED = tuple(field.name for field in FIELDS if field.name != VECTOR)
"""What a search or an export returns."""
