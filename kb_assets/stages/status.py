"""Where an edition stands, from the ledger alone."""

from contextlib import closing
from datetime import UTC, datetime

from msgspec import Struct

from kb_assets.config import Edition
from kb_assets.ledger import Ledger
from kb_assets.model.builds import Member
from kb_assets.model.inferences import Inference
from kb_assets.model.operations import Hold
from kb_assets.model.readers import NOBODY
from kb_assets.model.receipts import Receipt
from kb_assets.stages.noticing import warnings_of
from kb_assets.stages.standing import inferences, standing
from kb_assets.stages.unconfirmed import access_verdict

_RECENT_RELEASES = 10


class _Shown(Struct, rename="camel"):
    pass


class ReleaseStatus(_Shown):
    number: int
    promoted_at: datetime
    documents: int
    chunks: int
    embedder: str


class FailingItem(_Shown):
    item: str
    cause: str
    last_retrieved: datetime | None


class SourceStatus(_Shown):
    name: str
    documents: int
    """In the live release."""
    last_retrieved: datetime | None
    """When each of its items, but the failing ones, was last confirmed."""
    failing: list[FailingItem]
    deleted_but_served: list[str]
    inferred: list[Inference]
    """The versions and locales that the last refresh worked out."""


class GateStatus(_Shown):
    gate: str
    outcome: str
    message: str
    fix: str


class StageStatus(_Shown):
    asset: str
    run: str
    at: datetime
    seconds: float
    counts: dict[str, int]
    figures: dict[str, int | float]


class Status(_Shown):
    knowledge_base: str
    edition: str
    release: int | None
    releases: list[ReleaseStatus]
    sources: list[SourceStatus]
    gates: list[GateStatus]
    errors: dict[str, str]
    stages: list[StageStatus]
    hold: Hold | None
    purged: list[str]


def status_of(edition: Edition) -> Status:
    base = edition.knowledge_base
    with closing(edition.open_ledger()) as ledger:
        live = ledger.releases.live()
        members = ledger.releases.members(live.build if live else None)
        logged = standing(ledger, edition)
        receipts = [each.receipt for each in logged]
        verdicts = {f"{r.asset(base)}.{v.gate}": v for r in receipts for v in r.verdicts}
        for name in edition.sources:  # A source grows stale when nothing runs.
            now = warnings_of(edition, name, ledger.chain(name).chain, datetime.now(UTC))
            now.append(access_verdict(ledger, name))
            verdicts |= {key: v for v in now if (key := f"{name}_source.{v.gate}") in verdicts}
        return Status(
            base,
            edition.name,
            live.number if live else None,
            [
                ReleaseStatus(
                    r.number, r.promoted_at, r.build.documents, r.build.chunks, r.build.embedded_with
                )
                for r in ledger.releases.releases()[:_RECENT_RELEASES]
            ],
            [_source(ledger, name, members, receipts, inferences(logged)) for name in edition.sources],
            [GateStatus(key, v.outcome, v.message, v.fix) for key, v in verdicts.items()],
            {receipt.asset(base): receipt.error for receipt in receipts if receipt.error},
            [
                StageStatus(
                    r.asset(base), run, at, r.seconds, r.changes.counts() if r.changes else {}, r.figures
                )
                for run, at, r in logged
            ],
            ledger.hold.get(),
            list(ledger.purges.all()),
        )


def _source(
    ledger: Ledger, name: str, members: dict[str, Member], receipts: list[Receipt], inferred: list[Inference]
) -> SourceStatus:
    store, overlay = ledger.chain(name), ledger.access.overlay()
    records = store.records()
    served = [
        m for id, m in members.items() if m.source == name and m.readers & overlay.bound(name, id) != NOBODY
    ]
    causes = {
        item: cause
        for r in receipts
        if r.source == name and r.changes
        for item, cause in r.changes.failed.items()
    }
    return SourceStatus(
        name,
        len(served),
        store.chain.listed_at,
        [
            FailingItem(id, cause, records[id].retrieved(store.chain))
            for id, cause in causes.items()
            if id in records
        ],
        sorted(m.url for m in served if m.item_id not in records or records[m.item_id].item.skipped),
        [each.without_items() for each in inferred if each.source == name],
    )
