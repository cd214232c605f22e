"""What a stage did, as the CLI prints it, Dagster shows it and the ledger keeps it."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kb_assets.model.inferences import Inference
from kb_assets.model.operations import Signature
from kb_assets.model.verdicts import Operation, Stage, Verdict


class Changes(Struct, omit_defaults=True):
    """Every item of a stage, by what became of it."""

    added: list[str] = []
    updated: list[str] = []
    removed: list[str] = []
    unchanged: int = 0
    skipped: dict[str, str] = {}
    """Item to reason."""
    failed: dict[str, str] = {}
    """Item to cause."""

    @classmethod
    def between(
        cls,
        old: Mapping[str, Any],
        new: Mapping[str, Any],
        name: Callable[[str], str] = str,
        *,
        skipped: dict[str, str] | None = None,
        failed: dict[str, str] | None = None,
    ) -> "Changes":
        """A failed item that keeps its last good version counts as failed, and not also as unchanged."""
        added = [name(key) for key in new if key not in old]
        updated = [name(key) for key, value in new.items() if key in old and old[key] != value]
        removed = [name(key) for key in old if key not in new]
        kept = sum(1 for key in failed or () if key in new and old.get(key) == new[key])
        return cls(
            added, updated, removed, len(new) - len(added) - len(updated) - kept, skipped or {}, failed or {}
        )

    @property
    def changed(self) -> bool:
        return bool(self.added or self.updated or self.removed)

    def counts(self) -> dict[str, int]:
        return {
            "added": len(self.added),
            "updated": len(self.updated),
            "removed": len(self.removed),
            "unchanged": self.unchanged,
            "skipped": len(self.skipped),
            "failed": len(self.failed),
        }


class Receipt(Struct, omit_defaults=True):
    stage: Stage | Operation
    source: str | None = None
    changes: Changes | None = None
    verdicts: list[Verdict] = []
    figures: dict[str, int | float] = {}
    note: str = ""
    preview: str = ""
    """Markdown. It quotes public documents only, because Dagster's UI has no login."""
    quotes: list[tuple[str, str]] = []
    """The source and the document id of each document that `preview` quotes."""
    error: str | None = None
    """Why the stage could not finish."""
    error_code: int = 1
    """The exit code that `error` calls for."""
    seconds: float = 0.0
    failing_since: dict[str, datetime] = {}
    """When each failed item began to fail."""
    routine: bool = False
    """It holds no news, so the log need not keep it."""
    publisher: str | None = None
    signature: Signature | None = None
    restored: list[str] = []
    """The deleted documents that a rollback brought back."""
    incomplete: dict[str, str] = {}
    """Each document that lost most of its text, or has content that was not read, and which of those."""
    inferred: list[Inference] = []
    """The versions and locales that the stage worked out."""

    @property
    def blocked(self) -> bool:
        return any(verdict.blocks for verdict in self.verdicts)

    def without_causes(self, items: Collection[str], instead: str) -> "Receipt":
        """Return a copy that gives `instead` as the cause of these items' failures, wherever it names them."""
        if self.changes is None or not any(item in self.changes.failed for item in items):
            return self
        causes = {item: cause for item, cause in self.changes.failed.items() if item in items}
        lines = {f"{item}: {cause}": f"{item}: {instead}" for item, cause in causes.items()}
        return replace(
            self,
            changes=replace(self.changes, failed=self.changes.failed | dict.fromkeys(causes, instead)),
            verdicts=[
                replace(verdict, offenders=tuple(lines.get(line, line) for line in verdict.offenders))
                for verdict in self.verdicts
            ],
        )

    def asset(self, knowledge_base: str) -> str:
        return f"{self.source or knowledge_base}_{self.publisher or self.stage}"
