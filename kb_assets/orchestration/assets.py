"""The graph of one knowledge base.

docs_source → docs_corpus → docs_chunks → docs_embeddings ─┐
wiki_source → wiki_corpus → wiki_chunks → wiki_embeddings ─┴→ support_index → support_live → support_atoms → …
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import dagster as dg

from kb_assets.config import KnowledgeBase
from kb_assets.model.receipts import Receipt
from kb_assets.model.verdicts import GATES, NOTICES, Stage
from kb_assets.orchestration.names import (
    SHARD_TAG,
    asset_key,
    identifier,
    io_manager_key,
    publisher_key,
    resource_key,
)
from kb_assets.orchestration.results import not_in_edition, outputs
from kb_assets.stages import atoms, building, listing, promotion, publishing
from kb_assets.stages.chunks import ChunksStage
from kb_assets.stages.context import Context
from kb_assets.stages.corpus import CorpusStage
from kb_assets.stages.embeddings import EmbeddingsStage
from kb_assets.stages.previews import fit_for_ui
from kb_assets.stages.sharded import Done, Plan, ShardedStage

_DESCRIPTIONS: dict[Stage, str] = {
    "source": "Every item of the source, and a capture of its raw bytes. Narrowed access goes live from here.",
    "corpus": "The usable documents: main content only, as typed blocks.",
    "chunks": "The documents cut on their headings, with code and tables whole.",
    "embeddings": "A vector for each chunk. What passes here is the source's accepted snapshot.",
    "index": "The candidate: every source's accepted snapshot, written where no reader sees it.",
    "live": "The release that readers see. Only a candidate that passed every gate becomes one.",
    "atoms": "A record for each live document, with a summary, topics and links.",
    "publish": "A destination, kept in step with the atoms that its readers may see.",
}

# Every listing comes before any cleaning. Withdrawals then wait for no other source's slow work, and content
# that has moved between two sources is seen at both ends.
_LISTINGS_FIRST = {"dagster/priority": "1"}


def assets_of(base: KnowledgeBase) -> Iterator[dg.AssetsDefinition]:
    graph = _Graph(base)
    for source, kind in base.source_types.items():
        yield graph.single("source", source, [], partial(listing.run, name=source), {kind})
        yield graph.sharded(CorpusStage, source, after="source")
        yield graph.sharded(ChunksStage, source, after="corpus")
        yield graph.sharded(EmbeddingsStage, source, after="chunks")
    embeddings = [asset_key(base.name, "embeddings", source) for source in base.source_types]
    yield graph.single("index", None, embeddings, building.run, {"python"})
    yield graph.single("live", None, [asset_key(base.name, "index")], promotion.run, {"python"})
    yield graph.single("atoms", None, [asset_key(base.name, "live")], atoms.run, {"python"})
    for name, publisher in next(iter(base.editions.values())).publishers.items():
        run, kinds = partial(publishing.run, name=name), {type(publisher).__name__.lower()}
        yield graph.single(
            "publish", None, [asset_key(base.name, "atoms")], run, kinds, publisher_key(base.name, name)
        )


@dataclass
class _Graph:
    base: KnowledgeBase

    def single(
        self,
        stage: Stage,
        source: str | None,
        deps: list[dg.AssetKey],
        run: Callable[[Context], Receipt],
        kinds: set[str],
        key: dg.AssetKey | None = None,
    ) -> dg.AssetsDefinition:
        key = key or asset_key(self.base.name, stage, source)

        @dg.asset(
            **self._declaration(key, stage),
            deps=deps,
            op_tags=_LISTINGS_FIRST if source else {},
            kinds=kinds,
            dagster_type=dg.Nothing,
            output_required=False,
            required_resource_keys={resource_key(self.base.name)},
        )
        def _asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
            kb = self._context(context)
            if source and source not in kb.edition.sources:
                yield from outputs(key, not_in_edition(stage, source))
            else:
                yield from outputs(key, fit_for_ui(kb.ledger, kb.run, run(kb)))

        return cast(dg.AssetsDefinition, _asset)

    def sharded(self, kind: type[ShardedStage[Any]], source: str, after: Stage) -> dg.AssetsDefinition:
        key = asset_key(self.base.name, kind.stage, source)
        declaration = self._declaration(key, kind.stage)
        checks = [spec.get_python_identifier() for spec in declaration["check_specs"]]

        def op(step: str, **options: Any) -> Callable[[Callable[..., Any]], dg.OpDefinition]:
            name = f"{step}_{key.to_python_identifier()}"
            resources = {resource_key(self.base.name)}
            shard = (
                {SHARD_TAG: f"{resource_key(self.base.name)} {kind.stage} {source}"} if step == "work" else {}
            )
            tags = self._priority(source) | shard
            return dg.op(name=name, required_resource_keys=resources, tags=tags, **options)

        stored: dict[str, Any] = {"io_manager_key": io_manager_key(self.base.name)}
        planning = {"plan": dg.Out(**stored), "shards": dg.DynamicOut(**stored)}

        @op("plan", ins={"upstream": dg.In(dg.Nothing)}, out=planning)
        def plan(context: dg.OpExecutionContext) -> Iterator[Any]:
            kb = self._context(context)
            planned, shards = kind(kb, source).plan() if source in kb.edition.sources else (None, [])
            yield dg.Output(planned, "plan")
            for number, shard in enumerate(shards):
                yield dg.DynamicOutput(shard, str(number), "shards")

        @op("work", out=dg.Out(Done, **stored))
        def work(context: dg.OpExecutionContext, shard: Any) -> Done:
            return kind(self._context(context), source).work(shard)

        @op(
            "commit",
            out={"result": dg.Out(dg.Nothing, is_required=False)} | {c: dg.Out(None) for c in checks},
        )
        def commit(context: dg.OpExecutionContext, planned: Plan | None, done: list[Done]) -> Iterator[Any]:
            if planned is None:
                yield from outputs(key, not_in_edition(kind.stage, source))
            else:
                kb = self._context(context)
                yield from outputs(key, fit_for_ui(kb.ledger, kb.run, kind(kb, source).commit(planned, done)))

        upstream = dg.AssetIn(asset_key(self.base.name, after, source), dagster_type=dg.Nothing)

        @dg.graph_asset(**declaration, ins={"upstream": upstream}, kinds={"python"})
        def _asset(upstream: None) -> dict[str, Any]:
            planned, shards = plan(upstream)
            return dict(zip(["result", *checks], commit(planned, shards.map(work).collect()), strict=True))

        return _asset

    @cached_property
    def _editions(self) -> dg.StaticPartitionsDefinition:
        return dg.StaticPartitionsDefinition(list(self.base.editions))

    def _declaration(self, key: dg.AssetKey, stage: Stage) -> dict[str, Any]:
        rules = GATES[stage] | (NOTICES if stage == "source" else {})
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
            checks = [
                dg.AssetCheckSpec(
                    gate.value,
                    asset=key,
                    description=rule,
                    blocking=gate not in NOTICES,
                    partitions_def=self._editions,
                )
                for gate, rule in rules.items()
            ]
        return {
            "key": key,
            "description": _DESCRIPTIONS[stage],
            "group_name": identifier(self.base.name),
            "partitions_def": self._editions,
            "check_specs": checks,
        }

    def _priority(self, source: str) -> dict[str, str]:
        """In one process, a chain runs to its end before the next begins."""
        return {"dagster/priority": str(-list(self.base.source_types).index(source))}

    def _context(self, context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Context:
        found: Context = getattr(context.resources, resource_key(self.base.name))
        return found
