"""Gives a run the stages' context for the edition that is its partition."""

import logging
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, cast

import dagster as dg

from kb_assets.config import Edition, KnowledgeBase, Project
from kb_assets.model.reporting import Reporter
from kb_assets.orchestration.names import COMMAND_TAG, PARTITION_TAG, asset_key
from kb_assets.orchestration.requests import budget_of
from kb_assets.stages.context import Context
from kb_assets.stages.narrowing import narrow_project


class RunLog(Reporter):
    def __init__(self, log: logging.Logger) -> None:
        self._log = log

    def begin(self, task: str, total: int | None, unit: str) -> None:
        if total != 0:
            self._log.info(task if total is None else f"{task}: {total:,} {unit}")

    def say(self, message: str) -> None:
        self._log.info(message)


def context_resource(
    project: Project, base: KnowledgeBase, reporter: Reporter | None, *, on_worker: bool
) -> dg.ResourceDefinition:
    @dg.resource(description=f"The ledger, index and embedder of {base.name}.")
    def knowledge_base(init: dg.InitResourceContext) -> Iterator[Context]:
        assert init.run
        assert init.log
        edition = base.editions.get(init.run.tags.get(PARTITION_TAG, ""))
        if edition is None:
            raise dg.Failure(f"A run takes one edition as its partition: {', '.join(base.editions)}.")
        modes = {
            mode: init.run.tags.get(f"kb/{mode}") == "true" for mode in ("full", "replay", "resummarize")
        }
        log = reporter or RunLog(init.log)
        # A command has done this already, and a worker's run has a process of its own.
        if not on_worker and COMMAND_TAG not in init.run.tags:
            narrow_project(project.path, log, partial(_lists, init.run, edition))
        with closing(Context(edition, init.run.run_id, log, budget=budget_of(init.run), **modes)) as context:
            if on_worker:  # The run's own process holds the lock.
                yield context
                return
            with context.lock("refresh"):
                yield context

    return knowledge_base


def _lists(run: dg.DagsterRun, own: Edition, edition: Edition, source: str) -> bool:
    """Whether this run is going to list a source."""
    if str(edition) != str(own) or source not in own.sources:
        return False
    return not run.asset_selection or asset_key(own.knowledge_base, "source", source) in run.asset_selection


def io_manager_of(edition: Edition) -> dg.FilesystemIOManager | dg.IOManagerDefinition:
    """For the plans and shards that pass between steps."""
    if (store := edition.storage.captures) is None:
        return dg.FilesystemIOManager()

    def in_blob_storage(_: dg.InitResourceContext) -> Iterator[dg.IOManager]:
        from kb_assets.orchestration.storage import io_manager

        yield from io_manager(edition, store)

    # Dagster takes a generator here, as for any resource, though its annotation does not say so.
    return dg.IOManagerDefinition(cast(Any, in_blob_storage), description=f"Steps' outputs, in {store.url}.")
