"""What schedules and sensors ask Dagster to run."""

from collections.abc import Sequence

import dagster as dg

from kb_assets.config import Edition
from kb_assets.orchestration.names import BUDGET_TAG, EDITION_TAG, SOURCES_TAG, chains_and_tail


def run_request(
    edition: Edition,
    sources: Sequence[str],
    budget: str,
    run_key: str | None = None,
    assets: list[dg.AssetKey] | None = None,
) -> dg.RunRequest:
    """Ask for these sources' chains and the tail, or else for `assets`, to be paid from this budget."""
    return dg.RunRequest(
        run_key,
        partition_key=edition.name,
        asset_selection=assets or chains_and_tail(edition, sources),
        tags={EDITION_TAG: str(edition), SOURCES_TAG: ",".join(sources) or "none", BUDGET_TAG: budget},
    )


def budget_of(run: dg.DagsterRun) -> str:
    """Return the account that a run spends from.

    A backfill's runs share one, and so do automatic retries. A person who executes a run again starts afresh.
    """
    if run.parent_run_id and "dagster/retry_number" not in run.tags:
        return run.run_id
    return run.tags.get(BUDGET_TAG) or run.tags.get("dagster/backfill") or run.root_run_id or run.run_id
