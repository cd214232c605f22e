"""What things are called in Dagster."""

from collections.abc import Iterable, Sequence

import dagster as dg

from kb_assets.config import Edition
from kb_assets.model.verdicts import Stage

CHAIN: tuple[Stage, ...] = ("source", "corpus", "chunks", "embeddings")
TAIL: tuple[Stage, ...] = ("index", "live")

PARTITION_TAG = "dagster/partition"
EDITION_TAG = "kb/edition"
SOURCES_TAG = "kb/sources"
COMMAND_TAG = "kb/command"
BUDGET_TAG = "kb/budget"
"""Runs with the same value spend from one account."""
SHARD_TAG = "kb/shard"
"""On the steps that a worker can run: their resource, stage and source."""


def identifier(name: str) -> str:
    return name.replace("-", "_").replace(".", "_")


def asset_key(base: str, stage: Stage, source: str | None = None) -> dg.AssetKey:
    """The last part stands alone in the lineage graph, so it repeats whose asset it is."""
    return dg.AssetKey([identifier(base), f"{identifier(source or base)}_{stage}"])


def chains_and_tail(edition: Edition, sources: Sequence[str], *, listing: bool = True) -> list[dg.AssetKey]:
    base = edition.knowledge_base
    chains = [
        asset_key(base, stage, source) for source in sources for stage in (CHAIN if listing else CHAIN[1:])
    ]
    return chains + [asset_key(base, stage) for stage in TAIL] + after_live(edition)


def keys_of(editions: Iterable[Edition]) -> set[dg.AssetKey]:
    """Return the exact keys of these editions' assets. A user's own may share their prefix or group."""
    keys: set[dg.AssetKey] = set()
    for edition in editions:
        keys.update(chains_and_tail(edition, list(edition.sources)))
        keys.add(asset_key(edition.knowledge_base, "atoms"))
    return keys


def after_live(edition: Edition) -> list[dg.AssetKey]:
    base = edition.knowledge_base
    return [
        asset_key(base, "atoms"),
        *(publisher_key(base, name) for name in edition.publishers),
    ] * edition.makes_atoms


def publisher_key(base: str, publisher: str) -> dg.AssetKey:
    return dg.AssetKey([identifier(base), identifier(f"{base}_{publisher}")])


def job_name(base: str) -> str:
    return f"{identifier(base)}_refresh"


def resource_key(base: str) -> str:
    return f"kb_{identifier(base)}"


def io_manager_key(base: str) -> str:
    """Not Dagster's default key, which belongs to the project that ours may be merged into."""
    return f"kb_{identifier(base)}__io"
