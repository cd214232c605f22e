"""What a publisher is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kb_assets.model.atoms import Atom, Delivery
from kb_assets.model.blocks import Document
from kb_assets.model.hashing import digest
from kb_assets.model.settings import Many, Settings

Progress = Mapping[str, Delivery | None]
"""What the destination now has of these atoms, by id. None is nothing."""


@dataclass(frozen=True)
class Publication:
    knowledge_base: str
    edition: str
    atoms: Mapping[str, Atom]
    """All that this publisher may have."""
    delivered: Mapping[str, Delivery]
    body: Callable[[Atom], Document]

    @property
    def changed(self) -> Sequence[Atom]:
        """New, or not as delivered."""
        known = self.delivered
        return [
            atom for id, atom in self.atoms.items() if id not in known or known[id].version != digest(atom)
        ]

    @property
    def removed(self) -> Mapping[str, Delivery]:
        return {id: delivery for id, delivery in self.delivered.items() if id not in self.atoms}


def delivered(atom: Atom, handle: str = "") -> Progress:
    return {atom.id: Delivery(digest(atom), handle)}


class Publisher(Settings, ABC):
    groups: Many[str] = ()
    """Its readers are taken to be in all of these."""
    members: bool = False
    """Whether its readers all belong to the organization, and so may read what is open to all its members."""

    @property
    @abstractmethod
    def destination(self) -> str:
        """When this changes, everything is published afresh. It may hold a secret: only its digest is kept."""

    def written_folders(self) -> list[Path]:
        """The resolved folders on this machine that it fills, or that are built from what it writes."""
        return []

    @abstractmethod
    def publish(self, publication: Publication) -> Iterator[Progress]:
        """Removals first. Each step is recorded as it is yielded, so after a `KbError` only the rest is tried again."""
