"""Loads an OpenAPI description from JSON or YAML, and follows its references."""

import json
import re
from typing import Any
from urllib.parse import unquote

import yaml

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.markdown.visible import visible_text
from kb_assets.model.errors import ItemError
from kb_assets.support.surrogates import joined_surrogates

MAX_DEPTH = 100
_LONGEST_CHAIN = 50

Node = dict[str, Any]


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves scalars as text. YAML 1.1 would read the country `NO` as false, and the version `1.10` as 1.1."""


_Loader.yaml_implicit_resolvers = {"<": [("tag:yaml.org,2002:merge", re.compile("^<<$"))]}


def load(text: str) -> object:
    """Return the file's values. An error does not quote the file."""
    try:
        if text.lstrip().startswith("{"):
            try:
                return json.loads(text, parse_float=str, parse_int=str, strict=False)
            except json.JSONDecodeError:
                pass  # YAML can begin with a brace too.
        _check_nesting(text)
        return next(yaml.load_all(text, _Loader), None)
    except RecursionError:
        raise _too_deep() from None
    except (
        yaml.YAMLError,
        ValueError,
        LookupError,
        AttributeError,
    ) as cause:  # A tag such as `!!int` can raise any.
        mark = getattr(cause, "problem_mark", None)
        place = f" on line {mark.line + 1}" if mark else ""
        raise ItemError(f"is not valid YAML or JSON{place}; correct it, or exclude it") from None


def _check_nesting(text: str) -> None:
    """libyaml builds nested values by recursion, and does not check its stack."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise _too_deep()


def _too_deep() -> ItemError:
    return ItemError(f"nests its values over {MAX_DEPTH} deep; simplify or exclude it")


class Description:
    def __init__(self, root: Node, account: Account) -> None:
        self.root = root
        self.account = account
        self._unread: set[str] = set()

    def prose(self) -> str:
        """Return each different summary and description, wherever it lies outside an extension or an example."""
        found: dict[str, None] = {}
        waiting: list[object] = [self.root]
        seen = set()
        while waiting:
            if id(value := waiting.pop()) in seen:
                continue
            seen.add(id(value))
            waiting += sequence(value)
            for key, inner in mapping(value).items():
                if key in ("summary", "description") and isinstance(inner, str):
                    found[scalar(inner)] = None
                elif not scalar(key).startswith(("x-", "example")):
                    waiting.append(inner)
        return "\n".join(map(visible_text, found))

    def resolved(self, value: object) -> Node:
        """Return an object, or what its `$ref` points to. Keys beside a `$ref` come before the target's."""
        node, beside = mapping(value), Node()
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(reference := node.get("$ref"), str):
                break
            beside = {key: own for key, own in node.items() if key != "$ref"} | beside
            node = self._target(reference)
        return node | beside if beside else node

    def _target(self, reference: str) -> Node:
        """No other file is opened, and no address is requested."""
        found: object = self.root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = found[int(key)] if re.fullmatch("[0-9]{1,9}", key) and int(key) < len(found) else None
            else:
                found = mapping(found).get(key)
        if found is None and reference not in self._unread:
            self._unread.add(reference)
            self.account.add_unread("reference", reference)
        return mapping(found)


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def scalar(value: object) -> str:
    """Return a single value as text, and nothing for a list or an object."""
    if isinstance(value, bool):
        return str(value).lower()
    text = "" if value is None or isinstance(value, dict | list | set) else str(value)
    return joined_surrogates(text).strip()


def is_true(value: object) -> bool:
    return scalar(value).lower() == "true"


def name_of(value: object) -> str:
    """Return the name of the schema that an object refers to, if it does."""
    return unquote(scalar(mapping(value).get("$ref")).rpartition("/")[2])
