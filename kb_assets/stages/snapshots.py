"""Which snapshot of each source a build takes."""

from kb_assets.model.builds import Release
from kb_assets.model.errors import KbError
from kb_assets.model.snapshots import Chain, Snapshot
from kb_assets.stages import recipes
from kb_assets.stages.chunks import ChunksStage
from kb_assets.stages.context import Context
from kb_assets.stages.corpus import CorpusStage, template_of
from kb_assets.stages.embeddings import EmbeddingsStage


def missing_sources(context: Context) -> list[str]:
    """Those that have never passed their gates."""
    return [name for name in context.edition.sources if context.ledger.chain(name).chain.accepted is None]


def can_build(context: Context, live: Release | None) -> bool:
    """A first release needs every source. After it, a new source that fails is left out."""
    missing = missing_sources(context)
    return not missing or (live is not None and len(missing) < len(context.edition.sources))


def catch_up(context: Context) -> None:
    """Bring each source's accepted snapshot up to today's settings, if this run has not done that."""
    for name in context.edition.sources:
        if _is_behind(context, name, context.ledger.chain(name).chain):
            _catch_up(context, name)


def accepted_snapshots(context: Context) -> dict[str, Snapshot]:
    """Each source's last accepted snapshot."""
    snapshots = {}
    for name in context.edition.sources:
        if accepted := context.ledger.chain(name).chain.accepted:
            if accepted.embedded_with != context.edition.embedder.identity:
                raise KbError(
                    f"`{name}` has not passed its gates with the new embedder, and a build never mixes "
                    "models. Resolve its failure, and run `kb refresh`."
                )
            snapshots[name] = accepted
    return snapshots


def _is_behind(context: Context, name: str, chain: Chain) -> bool:
    source, embedder, accepted = context.edition.sources[name], context.edition.embedder, chain.accepted
    if accepted is None:
        return False
    template = template_of(chain)
    return (
        accepted.embedded_with != embedder.identity
        or accepted.scoped_with != source.scope_digest
        or accepted.chunked_with != recipes.for_chunking(source.chunking, embedder.tokenizer())
        or any(
            used != recipes.for_cleaning(kind, source.cleaning, template)
            for kind, used in accepted.cleaned_with.items()
        )
    )


def _catch_up(context: Context, name: str) -> None:
    stages = (
        CorpusStage(context, name, accepted_only=True),
        ChunksStage(context, name),
        EmbeddingsStage(context, name),
    )
    for stage in stages:
        if stage.run().blocked:
            return
