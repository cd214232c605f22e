"""The text of the files that go into a site. Whatever was captured stays text in them."""

import csv
import io
import re
from collections.abc import Iterable

import yaml
from msgspec.structs import replace

from kb_assets.model.atoms import Atom
from kb_assets.model.blocks import Block, Document, Heading, ListBlock, Quote, Span, plain
from kb_assets.model.render import to_markdown
from kb_assets.publishers.page import page_of

SHORTCODE = (
    "layouts/shortcodes/kb-text.html",
    "{{- /* Prints nothing. kb-assets breaks up markup with it. */ -}}",
)
_BREAK = "{{% kb-text %}}"
# Hugo finds these before it reads any Markdown, so even in code. With `%`, ours is gone before Markdown is read.
_ACTIVE = re.compile(r"(?<=\{)(?=\{[<%])|(?<=<!--)(?=more-->)")
_FORMULA = ("=", "+", "-", "@")

STARTER = {
    "config.toml": (
        'title = "Knowledge"\n'
        "cleanDestinationDir = true  # Otherwise a removed page stays in the built site.\n\n"
        "[markup.goldmark.extensions]\n"
        "typographer = false  # It would turn --flag into a dash.\n"
    ),
    "static/.keep": "",  # Hugo 0.111 cleans its destination only if this folder exists.
    "layouts/_default/single.html": (
        '<!doctype html>\n<meta charset="utf-8">\n<title>{{ .Title }}</title>\n<h1>{{ .Title }}</h1>\n{{ .Content }}\n'
    ),
    "layouts/_default/list.html": (
        '<!doctype html>\n<meta charset="utf-8">\n<title>{{ .Title }}</title>\n<h1>{{ .Title }}</h1>\n<ul>\n'
        "{{ range cond .IsHome .Site.RegularPages .Pages }}"
        '<li><a href="{{ .RelPermalink }}">{{ .Title }}</a></li>\n{{ end }}</ul>\n'
    ),
}
"""Enough to build, for a folder that is not a site yet."""


def marker(owner: str) -> str:
    return f"---\n# Written by kb-assets for {owner}. Edits will be lost.\n"


def tags(atom: Atom) -> list[str]:
    """Its topics, as names that Hugo uses unchanged for their folders."""
    names = ("-".join(re.findall(r"[^\W_]+", topic.casefold()))[:60] for topic in atom.topics)
    return [name for name in names if name]


def tags_in(page: str) -> list[str]:
    """Read the tags back from a page that `page` wrote."""
    listed = re.search(r"^tags:\n((?:- .*\n)+)", page.partition("\n---\n")[0], re.MULTILINE)
    return [line[2:].strip("\"'") for line in listed[1].splitlines()] if listed else []


def page(atom: Atom, body: Document, owner: str) -> str:
    front = {
        "title": atom.title,
        "slug": atom.slug,
        "date": atom.created_at,  # Never in the future, where Hugo would not build it.
        "lastmod": atom.processed_at,
        "description": atom.summary,
        "tags": tags(atom),
        "params": {
            "id": atom.id,
            "source": atom.source,
            "sourceUrl": atom.url if atom.url.startswith(("https://", "http://")) else None,
            "author": atom.author,
            "capturedAt": atom.captured_at,
            "captureHash": atom.capture_hash,
            "topics": list(atom.topics),
            "projects": [project.name for project in atom.projects],
            "related": [other.slug for other in atom.related],
            "schemaVersion": atom.schema_version,
        },
    }
    # On one line each, so that no value can hold the `---` that ends the front matter.
    matter = yaml.dump(front, Dumper=_Quoting, sort_keys=False, allow_unicode=True, width=float("inf"))
    markdown = to_markdown(map(_without_attributes, page_of(atom, body, lambda other: f"../{other.slug}/")))
    return f"{marker(owner)}{matter}---\n\n{_ACTIVE.sub(_BREAK, markdown)}\n"


class _Quoting(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Quoting.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if text.isidentifier() and len(text) > 1 else '"'
    ),
)


def _without_attributes(block: Block) -> Block:
    """Hugo makes HTML attributes of a `{...}` that ends a heading. An invisible joiner after it leaves it as text."""
    match block:
        case Heading() if plain(block.text).rstrip().endswith("}"):
            return replace(block, text=(*block.text, Span("\u2060")))
        case Quote():
            return Quote(tuple(map(_without_attributes, block.blocks)))
        case ListBlock():
            return replace(block, items=tuple(tuple(map(_without_attributes, item)) for item in block.items))
    return block


def feed(atoms: Iterable[Atom], most: int) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["date", "slug", "title", "source", "url", "summary", "topics"])
    for atom in sorted(atoms, key=lambda atom: (atom.created_at, atom.slug), reverse=True)[:most]:
        url = atom.url if atom.url.startswith(("https://", "http://")) else ""
        cells = (
            atom.created_at.isoformat(),
            atom.slug,
            atom.title,
            atom.source,
            url,
            atom.summary,
            " ".join(atom.topics),
        )
        writer.writerow(
            f"'{cell}" if cell.startswith(_FORMULA) else cell for cell in (" ".join(c.split()) for c in cells)
        )
    return text.getvalue()
