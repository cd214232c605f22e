"""`_live`: makes the candidate the live release. Every route to production ends here."""

from kb_assets.indexes.base import Label
from kb_assets.model.builds import Build, Release
from kb_assets.model.errors import BlockedError
from kb_assets.model.readers import NOBODY
from kb_assets.model.receipts import Receipt
from kb_assets.stages import previews
from kb_assets.stages.context import Context
from kb_assets.stages.narrowing import enforce
from kb_assets.stages.slots import mirror, reconcile
from kb_assets.stages.withdrawals import apply_overlay, withdraw_versions

_AGAIN = "Nothing was promoted; run `kb refresh`."


def run(context: Context) -> Receipt:
    def step() -> Receipt:
        enforce(context)
        with context.lock("index"):
            live = reconcile(context)
            build = context.ledger.releases.candidate()
            if live and (build is None or build.id == live.build.id):
                return _receipt(live, promoted=False)
            if build is None:
                raise BlockedError(f"There is no candidate. {_AGAIN}")
            return _receipt(promote(context, build, live), promoted=True)

    return context.conclude("live", None, step)


def promote(context: Context, build: Build, live: Release | None) -> Release:
    if build.unpassed:
        raise BlockedError(f"The candidate has not passed: {', '.join(build.unpassed)}. {_AGAIN}")
    if build.base != (live.build.id if live else None):
        raise BlockedError(f"The candidate was gated against a release that is no longer live. {_AGAIN}")
    if context.ledger.hold.get():
        raise BlockedError("Promotions are held since a rollback. Nothing was promoted; run `kb approve`.")
    release = switch(context, build, is_new=True)
    for source in context.ledger.sources():
        if source not in build.snapshots and source not in context.edition.sources:
            _forget(context, source)
    mirror(context, build)
    return release


def _forget(context: Context, source: str) -> None:
    """Drop a source that has left kb.yaml. If it had permissions, nothing can confirm them for a rollback."""
    store = context.ledger.chain(source)
    if store.chain.access_expires:
        withdraw_versions(context, source, {entry.version: NOBODY for entry in store.entries_ever()})
    context.ledger.unconfirmed.remove(source)
    store.forget()


def switch(context: Context, build: Build, *, is_new: bool = False) -> Release:
    """Readers get this build, which the standby slot holds. The caller has the index lock."""
    slot = context.index.standby()
    if slot is None or slot.label != Label(context.ledger.id, build.id, build.embedded_with):
        raise BlockedError(f"The standby slot no longer holds the gated build. {_AGAIN}")
    apply_overlay(context, context.ledger.access.overlay(), slot, live=False)
    if is_new:
        context.ledger.releases.intend(build)
    context.index.switch()
    release = context.ledger.releases.settle(build.id)
    assert release
    return release


def _receipt(release: Release, *, promoted: bool) -> Receipt:
    build = release.build
    row = [release.number, f"{release.promoted_at:%Y-%m-%d %H:%M} UTC", build.documents, build.chunks]
    return Receipt(
        "live",
        figures={"release": release.number, "promoted": int(promoted)},
        note=f"Release {release.number} is {'now' if promoted else 'still'} live.",
        preview=previews.table(["Release", "Promoted", "Documents", "Chunks"], [row]),
    )
