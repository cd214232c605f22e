"""Writes an OpenAPI description as a reference: an introduction, and a section for each operation."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from kb_assets.cleaning.html.inline import joined
from kb_assets.cleaning.markdown.walker import Walker
from kb_assets.cleaning.openapi.description import (
    Description,
    Node,
    is_true,
    mapping,
    name_of,
    scalar,
    sequence,
)
from kb_assets.cleaning.openapi.schemas import Schemas
from kb_assets.model.blocks import Block, Code, Heading, Paragraph, Span, Table, Text, literal, plain
from kb_assets.model.render import to_text

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_LONGEST_EXAMPLE = 4000


class Reference:
    def __init__(self, description: Description, base_url: str | None) -> None:
        self._description = description
        self._root = description.root
        self._schemas = Schemas(description)
        self._written: set[str] = set()
        self._markdown = cache(lambda text: tuple(Walker(base_url, False, description.account).read(text)))

    def blocks(self) -> Iterator[Block]:
        yield from self._introduction()
        for section, prefix in (("paths", ""), ("webhooks", "Webhook: ")):
            for path, stated in mapping(self._root.get(section)).items():
                if not scalar(path).startswith("x-"):
                    yield from self._path(scalar(path), stated, prefix)
        yield from self._other_schemas()

    def _introduction(self) -> Iterator[Block]:
        root, info = self._root, mapping(self._root.get("info"))
        yield from _fact("Version", scalar(info.get("version")))
        yield from self._prose(info.get("summary"))
        yield from self._prose(info.get("description"))
        yield from _fact("Server", scalar(root.get("host")) + scalar(root.get("basePath")))
        for server in map(mapping, sequence(root.get("servers"))):
            yield from _fact("Server", scalar(server.get("url")), scalar(server.get("description")))
        yield from _fact("Contact", *map(scalar, mapping(info.get("contact")).values()))
        yield from _fact("Licence", scalar(mapping(info.get("license")).get("name")))
        yield from _fact("See", *map(scalar, mapping(root.get("externalDocs")).values()))
        schemes = mapping(root.get("components")).get("securitySchemes") or root.get("securityDefinitions")
        if mapping(schemes):
            yield Heading(2, literal("Authentication"))
        for name, stated in mapping(schemes).items():
            yield from self._scheme(scalar(name), self._description.resolved(stated))
        for tag in map(mapping, sequence(root.get("tags"))):
            if prose := list(self._prose(tag.get("description"))):
                yield from (Heading(2, literal(scalar(tag.get("name")))), *prose)

    def _scheme(self, name: str, scheme: Node) -> Iterator[Block]:
        yield from _fact(name, *(scalar(scheme.get(key)) for key in ("type", "scheme", "in", "name")))
        yield from self._prose(scheme.get("description"))
        for flow in (scheme, *map(mapping, mapping(scheme.get("flows")).values())):
            for key in ("authorizationUrl", "tokenUrl", "refreshUrl", "openIdConnectUrl"):
                yield from _fact(key, scalar(flow.get(key)))
            scopes = mapping(flow.get("scopes")).items()
            yield from self._table(
                ("Scope", "Description"), ((_code(s), self._cell(about)) for s, about in scopes)
            )

    def _path(self, path: str, stated: object, prefix: str) -> Iterator[Block]:
        item = self._description.resolved(stated)
        for method in item:
            if method in _METHODS:
                yield from self._operation(
                    f"{prefix}{method.upper()} {path}", self._description.resolved(item[method]), item
                )

    def _operation(self, name: str, operation: Node, item: Node) -> Iterator[Block]:
        self._schemas.spend(1, len(name))
        summary = " ".join(scalar(operation.get("summary") or item.get("summary")).split())
        yield Heading(2, literal(f"{name}: {summary}" if summary else name))
        if is_true(operation.get("deprecated")):
            yield Paragraph((Span("Deprecated.", strong=True),))
        yield from self._prose(item.get("description"))
        yield from self._prose(operation.get("description"))
        yield from _fact("Operation", scalar(operation.get("operationId")))
        yield from _fact("Tags", *map(scalar, sequence(operation.get("tags"))))
        yield from _fact("Authentication", _security(operation.get("security", self._root.get("security"))))
        yield from _fact("See", *map(scalar, mapping(operation.get("externalDocs")).values()))
        stated = [*sequence(item.get("parameters")), *sequence(operation.get("parameters"))]
        # An operation's own parameter replaces its path's of the same name.
        resolved = ({"name": name_of(each)} | self._description.resolved(each) for each in stated)
        parameters = list({(scalar(p.get("name")), scalar(p.get("in"))): p for p in resolved}.values())
        if table := list(self._parameters(p for p in parameters if p.get("in") != "body")):
            yield from (_label("Parameters"), *table)
        for parameter in parameters:
            if "schema" in parameter and parameter.get("in") != "body":
                yield from self._fields(parameter["schema"], f"{scalar(parameter['name'])}.")
        bodies = (p for p in parameters if p.get("in") == "body")
        if body := self._description.resolved(operation.get("requestBody")) or next(bodies, {}):
            yield _label("Request body (required)" if is_true(body.get("required")) else "Request body")
            yield from self._body(body)
        for status, response in mapping(operation.get("responses")).items():
            if not scalar(status).startswith("x-"):
                yield _label(f"Response {scalar(status)}")
                yield from self._body(self._description.resolved(response))
        for callback in mapping(operation.get("callbacks")).values():
            if not name.startswith("Callback"):
                for address, inner in self._description.resolved(callback).items():
                    yield from self._path(scalar(address), inner, "Callback: ")

    def _parameters(self, parameters: Iterable[Node]) -> Iterator[Block]:
        rows = []
        for parameter in parameters:
            # In version 2 a parameter is its own schema.
            contents = (mapping(each).get("schema") for each in mapping(parameter.get("content")).values())
            schema = parameter.get("schema") or next(contents, parameter)
            about = self._about(self._schemas.merged(schema) | parameter)
            place, kind = literal(scalar(parameter.get("in"))), literal(self._schemas.type_of(schema))
            rows.append(
                (_code(parameter["name"]), place, kind, _yes_or_no(is_true(parameter.get("required"))), about)
            )
        return self._table(("Name", "In", "Type", "Required", "Description"), rows)

    def _body(self, body: Node) -> Iterator[Block]:
        """A request's body or a response. Its media types mostly share one schema, which is given once."""
        self._schemas.spend(1)
        yield from self._prose(body.get("description"))
        headers = mapping(body.get("headers")).items()
        yield from self._parameters(
            self._description.resolved(h) | {"name": n, "in": "header"} for n, h in headers
        )
        alike: dict[object, tuple[Node, list[str]]] = {}
        for media_type, stated in (mapping(body.get("content")) or {"": body}).items():
            own = mapping(mapping(stated).get("schema"))
            key = scalar(own.get("$ref") or mapping(own.get("items")).get("$ref")) or id(stated)
            alike.setdefault(key, (mapping(stated), []))[1].append(scalar(media_type))
        for content, media_types in alike.values():
            schema = content.get("schema")
            kind, formats = self._schemas.type_of(schema), ", ".join(media_types)
            yield from _fact("Type", f"{kind} as {formats}" if kind and formats else kind or formats)
            yield from self._schema(schema)
            named = (self._description.resolved(each) for each in mapping(content.get("examples")).values())
            for example in (content.get("example"), *(each.get("value", each) for each in named)):
                yield from self._example(example)

    def _schema(self, schema: object) -> Iterator[Block]:
        node = self._schemas.merged(schema)
        if about := self._about(node):
            yield Paragraph(about)
        yield from self._fields(schema)
        if isinstance(node.get("example"), dict):
            yield from self._example(node["example"])

    def _fields(self, schema: object, prefix: str = "") -> Iterator[Block]:
        rows = (
            (
                _code(prefix + each.path),
                literal(self._schemas.type_of(each.stated)),
                _yes_or_no(each.is_required),
                self._about(self._schemas.merged(each.stated)),
            )
            for each in self._schemas.fields(schema)
        )
        return self._table(("Field", "Type", "Required", "Description"), rows)

    def _other_schemas(self) -> Iterator[Block]:
        """Those that no operation showed: they are unused, or lie too deep in a long table."""
        named = mapping(self._root.get("components")).get("schemas") or self._root.get("definitions")
        for name, schema in mapping(named).items():
            about = scalar(mapping(schema).get("description"))
            if name not in self._schemas.shown:
                blocks = list(self._schema(schema))
            else:  # A field that refers to it may have had a description of its own.
                blocks = [] if about in self._written else list(self._prose(about))
            if blocks:
                yield from (Heading(2, literal(f"Schema: {scalar(name)}")), *blocks)

    def _example(self, value: object) -> Iterator[Block]:
        if not value:
            return
        text = ""
        try:
            # Piece by piece, since aliases can make a small file stand for a huge value.
            for piece in json.JSONEncoder(indent=2, ensure_ascii=False, default=str).iterencode(value):
                if len(text := text + piece) > _LONGEST_EXAMPLE:
                    text = text[:_LONGEST_EXAMPLE] + "\n…"
                    break
        except (ValueError, TypeError, RecursionError):
            return
        self._schemas.spend(1, len(text))
        yield Code(scalar(value)) if isinstance(value, str) else Code(scalar(text), "json")

    def _about(self, node: Node) -> Text:
        description = self._cell(node.get("description") or node.get("title"))
        return joined([description, literal(self._schemas.notes(node))], " ")

    def _prose(self, value: object) -> Iterator[Block]:
        """A description is Markdown. Its headings go below the operation's."""
        self._schemas.spend(1, len(scalar(value)))
        self._written.add(scalar(value))
        for block in self._markdown(scalar(value)):
            yield (
                Heading(min(max(block.level + 1, 3), 6), block.text) if isinstance(block, Heading) else block
            )

    def _cell(self, value: object) -> Text:
        blocks = self._prose(value)
        return joined((b.text if isinstance(b, Paragraph) else literal(to_text([b])) for b in blocks), "\n")

    def _table(self, header: Sequence[str], rows: Iterable[tuple[Text, ...]]) -> Iterator[Block]:
        filled = []
        for row in rows:
            self._schemas.spend(1, sum(len(plain(cell)) for cell in row))
            filled.append(row)
        if filled:
            yield Table(tuple(map(literal, header)), tuple(filled))


def _security(requirements: object) -> str:
    """Any one requirement is enough, and each may name several schemes."""
    if requirements == []:
        return "none"
    options = []
    for requirement in map(mapping, sequence(requirements)):
        scopes = {
            scalar(name): ", ".join(map(scalar, sequence(listed))) for name, listed in requirement.items()
        }
        options.append(
            " and ".join(f"{name} ({own})" if own else name for name, own in scopes.items()) or "none"
        )
    return ", or ".join(options)


def _fact(name: str, *values: str) -> Iterator[Block]:
    if text := ", ".join(filter(None, values)):
        yield Paragraph(literal(f"{name}: {text}"))


def _label(text: str) -> Block:
    return Paragraph((Span(text, strong=True),))


def _code(value: object) -> Text:
    return (Span(text, code=True),) if (text := " ".join(scalar(value).split())) else ()


def _yes_or_no(is_so: bool) -> Text:
    return literal("yes" if is_so else "no")
