"""`kb gc`: applies retention, finishes purges, and deletes what is left over."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from kb_assets.stages.context import Context
from kb_assets.stages.slots import reconcile
from kb_assets.stages.spending import forget_old_accounts


@contextmanager
def exclusively(contexts: Sequence[Context]) -> Iterator[None]:
    """Waits for every refresh to end. All callers lock in the same order, so none can wait for another."""
    with ExitStack() as locks:
        for purpose in ("refresh", "shards", "index", "atoms"):
            for context in sorted(contexts, key=lambda context: str(context.edition)):
                locks.enter_context(context.lock(purpose))
        yield


def sweep(contexts: Sequence[Context]) -> Counter[str]:
    return contexts[0].ledger.sweep(context.edition.embedder.identity for context in contexts)


def apply_retention(context: Context, keep: int | None = None) -> int:
    """Keeps the live release, the newest ones, and the newest builds that could still be approved."""
    ledger, retention = context.ledger, context.edition.retention
    keep = keep or retention.releases
    live, releases = reconcile(context), ledger.releases.releases()
    waiting = [build for build in ledger.releases.builds() if build.base == (live.build.id if live else None)]
    retained = [release for position, release in enumerate(releases) if position < keep or release == live]
    dropped = {release.build.id for release in releases if release not in retained}
    kept = [release.build for release in retained] + [
        build for build in waiting[:keep] if build.id not in dropped
    ]
    ledger.releases.keep_only({build.id for build in kept})
    ledger.receipts.forget_before(datetime.now(UTC) - retention.history)
    forget_old_accounts(context)
    context.index.prune()
    return len(dropped)
