"""Reads the YAML that configures a site's generator, such as mkdocs.yml. Nothing in it is executed."""

from typing import Any

import yaml

_DEEPEST = 50
_MOST_ALIASES = 1_000


class _Loader(yaml.BaseLoader):
    """Leaves every scalar a string, so that version 2.10 is not 2.1, and limits nesting and aliases."""

    _depth = 0
    _aliases = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            self._aliases += 1
        if self._depth > _DEEPEST or self._aliases > _MOST_ALIASES:
            raise yaml.YAMLError
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag.startswith(("!", "tag:yaml.org,2002:python/")):
            return None
        return super().construct_object(node, deep)


def settings_in(text: str) -> dict[str, Any] | None:
    """Return the file's settings, or None if it cannot be read.

    A value with a tag such as `!ENV` or `!!python/name` is None, since only the site's build knows it.
    """
    try:
        settings = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, OverflowError):  # An escape such as "\UFFFFFFFF" raises the last two.
        return None
    return settings if isinstance(settings, dict) else {}


def plugins_of(mkdocs: dict[str, Any]) -> set[str]:
    """Return the names of MkDocs' plug-ins. They are a mapping's keys, or a list of names and such mappings."""
    stated = mkdocs.get("plugins")
    names: list[str] = []
    for entry in stated if isinstance(stated, list) else [stated]:
        if isinstance(entry, str):
            names.append(entry)
        elif isinstance(entry, dict):
            names += filter(None, entry)
    return {name.removeprefix("material/") for name in names}
