"""A publisher's asset: brings one destination in step with the atoms that its readers may see."""

from contextlib import suppress

from msgspec.structs import replace

from kb_assets.config import Edition
from kb_assets.model.atoms import Atom, Delivery
from kb_assets.model.blocks import Document
from kb_assets.model.errors import KbError
from kb_assets.model.hashing import digest
from kb_assets.model.readers import PUBLIC
from kb_assets.model.receipts import Changes, Receipt
from kb_assets.publishers.base import Publication, Publisher
from kb_assets.stages import atoms
from kb_assets.stages.context import Context


def run(context: Context, name: str) -> Receipt:
    def step() -> Receipt:
        with context.lock("atoms"):
            return _publish(context, name, context.edition.publishers[name])

    return context.conclude("publish", None, step, publisher=name)


def follow_live(context: Context) -> list[Receipt]:
    """For when the live release has changed outside a run: by an approval, a rollback or a purge."""
    if not context.edition.makes_atoms:
        return []
    with suppress(KbError):
        atoms.run(context)
    for name in context.edition.publishers:
        with suppress(KbError):  # Its receipt has the error, and the others must still be told.
            run(context, name)
    return [
        each.receipt
        for each in context.ledger.receipts.of_run(context.run)
        if each.receipt.stage in ("atoms", "publish")
    ]


def _publish(context: Context, name: str, publisher: Publisher) -> Receipt:
    ledger, edition = context.ledger, context.edition
    notes = ledger.notes(
        f"published/{name}/{digest(type(publisher).__name__, publisher.destination)}", Delivery
    )
    every, overlay = ledger.atoms.all(), ledger.access.overlay()
    # With the overlay again, in case this asset is materialized alone after a withdrawal.
    readers = {id: atom.readers & overlay.bound(atom.source, id) for id, atom in every.items()}
    restricted = {id for id in every if not readers[id].admits(publisher.groups)}
    for_members = {
        id
        for id, atom in every.items()
        if readers[id] == PUBLIC and not publisher.members and _is_for_members(edition, atom.source)
    }
    allowed = every.keys() - restricted - for_members
    visible = {id: _linking_to(every[id], allowed) for id in every if id in allowed}
    publication = Publication(
        edition.knowledge_base,
        edition.name,
        visible,
        notes.all(),
        lambda a: ledger.results.payload(a.document).read(Document),
    )
    context.reporter.begin(f"Publishing to {name}", None, "atoms")
    for progress in publisher.publish(publication):
        notes.update(progress)
        context.reporter.advance(len(progress))
    before = {id: delivery.version for id, delivery in publication.delivered.items()}
    changes = Changes.between(
        before, {id: digest(a) for id, a in visible.items()}, lambda id: every[id].url if id in every else id
    )
    return Receipt(
        "publish",
        changes=changes,
        figures={"published": len(visible), "withheld": len(every) - len(visible)},
        note=_withheld_note(name, len(restricted), [every[id].source for id in for_members]),
        publisher=name,
    )


def _is_for_members(edition: Edition, source: str) -> bool:
    """Whether the source's public atoms are open only to members. One that has left kb.yaml cannot say."""
    if edition.audience == "external":
        return False
    return source not in edition.sources or edition.sources[source].settings.everyone_means_members


def _withheld_note(name: str, restricted: int, for_members: list[str]) -> str:
    """Say what was withheld and which setting includes it. `for_members` has the source of each such atom."""
    notes = []
    if restricted:
        notes.append(
            f"{restricted:,} restricted atoms were withheld. "
            f"To include them, give `{name}` their readers as `groups`."
        )
    if for_members:
        notes.append(
            f"{len(for_members):,} atoms of {', '.join(sorted(set(for_members)))} are open only to members, and "
            f"were withheld. If all its readers are members, give `{name}` the setting `members: true`."
        )
    return " ".join(notes)


def _linking_to(atom: Atom, allowed: set[str]) -> Atom:
    return replace(atom, related=tuple(other for other in atom.related if other.id in allowed))
