"""Garbage collection, with Dagster's own share of it: old runs, and previews that quote what was purged."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from kb_assets.model.receipts import Receipt
from kb_assets.orchestration.names import asset_key, identifier, keys_of
from kb_assets.stages import collecting, previews
from kb_assets.stages.context import Context
from kb_assets.stages.purging import erase

_FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def collect_garbage(
    instance: dg.DagsterInstance,
    contexts: Sequence[Context],
    *,
    retention: bool = True,
    keep: int | None = None,
) -> Counter[str]:
    """For all of a project's editions at once, since they share their store. Returns what was deleted."""
    removed: Counter[str] = Counter()
    with collecting.exclusively(contexts):
        quoting: set[str] = set()
        for context in contexts:
            if erased := erase(context):
                quoting |= _forget_previews(instance, context, erased)
            removed["releases"] += collecting.apply_retention(context, keep) if retention else 0
        old = set(_expired_runs(instance, contexts)) if retention else set()
        if store := contexts[0].edition.storage.captures:
            from kb_assets.orchestration.storage import forget_runs

            forget_runs(contexts[0].edition, store, quoting | old)
        for run in quoting | old:
            instance.delete_run(run)
            shutil.rmtree(Path(instance.storage_directory(), run), ignore_errors=True)
        removed["runs"] = len(quoting | old)
        removed.update(collecting.sweep(contexts))
        if quoting:
            _compact(contexts[0].edition.state / "dagster")
    note = "Deleted " + ", ".join(f"{count:,} {name}" for name, count in removed.items()) + "."
    contexts[0].conclude("gc", None, lambda: Receipt("gc", figures=dict(removed), note=note))
    return removed


def _expired_runs(instance: dg.DagsterInstance, contexts: Sequence[Context]) -> Iterator[str]:
    """Ours only: the instance may be shared with other projects."""
    before = datetime.now(UTC) - max(context.edition.retention.history for context in contexts)
    bases = {identifier(context.edition.knowledge_base) for context in contexts}
    jobs = {"kb_gc", *(f"{base}_{job}" for base in bases for job in ("refresh", "approve", "rollback"))}
    keys = keys_of(context.edition for context in contexts)
    for run in instance.get_runs(dg.RunsFilter(statuses=_FINISHED, created_before=before)):
        if run.job_name in jobs or (run.asset_selection and run.asset_selection <= keys):
            yield run.run_id


def _forget_previews(instance: dg.DagsterInstance, context: Context, erased: dict[str, set[str]]) -> set[str]:
    """Returns the runs that quote an erased item. An asset keeps a copy of its last event, so it is wiped."""
    runs, kinds = (
        set(),
        {dg.DagsterEventType.ASSET_MATERIALIZATION, dg.DagsterEventType.ASSET_CHECK_EVALUATION},
    )
    for run in instance.get_run_ids(dg.RunsFilter(tags={"dagster/partition": context.edition.name})):
        for event in instance.all_logs(run, of_type=kinds):
            made = event.asset_materialization or event.asset_check_evaluation
            for source, items in erased.items():
                keys = [
                    asset_key(context.edition.knowledge_base, stage, source) for stage in ("corpus", "chunks")
                ]
                keys.append(asset_key(context.edition.knowledge_base, "atoms"))
                preview = made.metadata.get("preview") if made and made.asset_key in keys else None
                if made and preview and any(previews.names(str(preview.value), item) for item in items):
                    runs.add(run)
                    instance.wipe_assets([made.asset_key])
    return runs


def _compact(home: Path) -> None:
    """SQLite leaves deleted rows in its free pages."""
    for path in home.rglob("*.db"):
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
