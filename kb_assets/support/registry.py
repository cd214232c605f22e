"""Finds the settings class behind a `type:` in kb.yaml, importing only what is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    group: str
    """The entry-point group in which other packages add their own."""
    built_in: Mapping[str, str]
    """Name to `module:attribute`."""

    def names(self) -> list[str]:
        return sorted({*self.built_in, *entry_points(group=self.group).names})

    def find(self, name: str) -> T | None:
        target = self.target(name)
        found: T | None = resolve_name(target) if target else None
        return found

    def target(self, name: str) -> str | None:
        """Return the `module:attribute` behind a name, without importing it."""
        if name in self.built_in:
            return self.built_in[name]
        return next((entry.value for entry in entry_points(group=self.group, name=name)), None)
