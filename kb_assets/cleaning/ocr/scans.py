"""How a converter, which runs no engine itself, asks for OCR and gets its answer."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ParamSpec, TypeVar

from kb_assets.model.blocks import Block
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture

P = ParamSpec("P")
R = TypeVar("R")

Reading = tuple[Block, ...]
"""What OCR found on one page: nothing, if it has no text."""
ILLEGIBLE = "[illegible]"
"""Stands in a table's cell that has print which OCR could not read, so that the cell is not taken for empty."""


@dataclass(frozen=True)
class Scan:
    """Pages of a PDF, frames of an image or slides, counted from 1. A Word file is one page."""

    capture: Capture
    pages: tuple[int, ...]
    characters: int = 0
    """Of a Word file, which is billed by its length."""

    @cached_property
    def _sha256(self) -> str:
        return hashlib.sha256(self.capture.data).hexdigest()

    def key(self, page: int) -> str:
        return f"{self._sha256}:{page}"


class NeedsOcr(BaseException):
    """Convert again once these are read. Not an `Exception`, so that no handler of bad input swallows it."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        super().__init__(scans)
        self.scans = scans


class OcrUnavailable(ItemError):
    """No engine can run here. The message is the obstacle and its fix."""


@dataclass(frozen=True)
class Readings:
    """The OCR done so far for one item."""

    by_key: Mapping[str, Reading] = field(default_factory=dict)
    obstacle: str | None = None
    """Why there will be no more."""

    def of(self, scans: Sequence[Scan]) -> list[dict[int, Reading]]:
        """Each scan's readings, by page. Raises `NeedsOcr` or `OcrUnavailable` if any is lacking."""
        lacking = [scan for scan in scans if any(scan.key(page) not in self.by_key for page in scan.pages)]
        if lacking and self.obstacle:
            raise OcrUnavailable(f"needs OCR, but {self.obstacle}")
        if lacking:
            raise NeedsOcr(lacking)
        return [{page: self.by_key[scan.key(page)] for page in scan.pages} for scan in scans]


def attempt(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R | NeedsOcr:
    """For a worker process, which can only return."""
    try:
        return function(*args, **kwargs)
    except NeedsOcr as need:
        return need
