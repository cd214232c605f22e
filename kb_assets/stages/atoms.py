"""`_atoms`: an enriched record for each document of the live release.

It never raises for a model's sake: what was deleted or withdrawn must reach the publishers during an outage too.
"""

import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from kb_assets.enrichment.neighbours import neighbours
from kb_assets.enrichment.topics import projects, topics
from kb_assets.model.atoms import SCHEMA_VERSION, Atom, Related, Synopsis
from kb_assets.model.blocks import Document
from kb_assets.model.builds import Build, Member
from kb_assets.model.chunks import ChunkSet
from kb_assets.model.hashing import digest
from kb_assets.model.readers import NOBODY
from kb_assets.model.receipts import Changes, Receipt
from kb_assets.model.snapshots import Entry
from kb_assets.model.vectors import pack, unpack
from kb_assets.stages import previews
from kb_assets.stages.context import Context
from kb_assets.stages.slots import servable
from kb_assets.stages.summaries import summaries


def run(context: Context) -> Receipt:
    def step() -> Receipt:
        with context.lock("atoms"):
            live = context.ledger.releases.live()
            if live is None or not context.edition.makes_atoms:
                why = "Nothing is live yet." if live is None else "No `atoms` or `publishers` are configured."
                return Receipt("atoms", note=why, routine=True)
            return _Atoms(context, live.build).update()

    return context.conclude("atoms", None, step)


def forget(context: Context, bodies: set[str]) -> None:
    """For a purge: the atoms of these documents go, with every link to them, and nothing is computed."""
    with context.lock("atoms"):
        store = context.ledger.atoms
        documents = {id for id, atom in store.all().items() if atom.document in bodies}
        linked = [
            atom for id, atom in store.all().items() if id not in documents and _links(atom) & documents
        ]
        unlinked = (
            replace(a, related=tuple(r for r in a.related if r.id not in documents), derived_with="")
            for a in linked
        )
        store.store(unlinked, store.vectors(), documents)
        if _file(context).exists():
            _write_file(context, store.all())


class _Atoms:
    def __init__(self, context: Context, build: Build) -> None:
        self._context, self._ledger, self._build = context, context.ledger, build
        self._settings = context.edition.atoms
        self._derived_with = digest(self._settings.model_dump(exclude={"summarizer"}), build.embedded_with)
        self._now = datetime.now(UTC)

    def update(self) -> Receipt:
        members, before = servable(self._context, self._build), self._ledger.atoms.all()
        corpora = {
            name: self._ledger.chain(name).entries(each) for name, each in self._build.snapshots.items()
        }
        entries = {id: corpora[member.source][member.item_id] for id, member in members.items()}
        written = summaries(self._context, {entry.cleaned.document for entry in entries.values()})
        atoms, failed = {}, {}
        for id, member in members.items():
            key, old = entries[id].cleaned.document, before.get(id)
            if key in written.failures:
                failed[member.url] = written.failures[key]
            if key in written.synopses:
                atoms[id] = self._atom(id, member, entries[id], written.synopses[key], old)
            elif (
                old and old.readers & member.readers != NOBODY
            ):  # Its last good version, which gains no readers.
                atoms[id] = replace(old, readers=old.readers & member.readers)
        if atoms != before:
            atoms = self._store(members, before, atoms)
        if atoms != before or not _file(self._context).exists():
            _write_file(self._context, atoms)
        changes = Changes.between(before, atoms, lambda id: (atoms.get(id) or before[id]).url)
        changes.failed = failed
        preview, quotes = previews.of_atoms(atoms.values())
        return Receipt(
            "atoms",
            changes=changes,
            figures={"atoms": len(atoms), **written.figures},
            preview=preview,
            quotes=quotes,
            error=written.error,
        )

    def _atom(self, id: str, member: Member, entry: Entry, written: Synopsis, old: Atom | None) -> Atom:
        metadata, key = member.metadata, entry.cleaned.document
        if old and (old.document, old.tags, old.derived_with) == (key, metadata.tags, self._derived_with):
            about, mentions = old.topics, old.projects
        else:
            body = self._ledger.results.payload(key).read(Document)
            about, mentions = topics(body, metadata.tags, self._settings), projects(body, self._settings)
        return Atom(
            id=id,
            slug=old.slug if old else _slug(metadata.title or "", digest(str(self._context.edition), id)),
            source=member.source,
            item_id=member.item_id,
            url=member.url,
            title=metadata.title or "",
            author=metadata.author,
            last_modified=metadata.modified,
            language=metadata.language,
            content_type=member.media_type,
            tags=metadata.tags,
            captured_at=member.retrieved_at,
            capture_hash=old.capture_hash if old and old.document == key else entry.capture.sha256,
            summary=written.summary or "",
            takeaways=written.takeaways or (),
            summarized_by=written.written_by,
            topics=about,
            projects=mentions,
            related=old.related if old else (),
            created_at=old.created_at if old else self._now,
            processed_at=old.processed_at if old else self._now,
            schema_version=SCHEMA_VERSION,
            readers=member.readers,
            document=key,
            derived_with=self._derived_with,
        )

    def _store(
        self, members: Mapping[str, Member], before: Mapping[str, Atom], atoms: Mapping[str, Atom]
    ) -> dict[str, Atom]:
        changed = {
            id
            for id, atom in atoms.items()
            if before.get(id) != atom or atom.derived_with != self._derived_with
        }
        packed = self._ledger.atoms.vectors() | {id: self._vector(members[id]) for id in changed}
        near = neighbours(
            {id: unpack(packed[id]) for id in atoms},
            {id: atom.readers for id, atom in atoms.items()},
            {id: [(other.id, other.similarity) for other in atom.related] for id, atom in before.items()},
            changed,
            self._settings.related,
        )
        linked = {
            id: replace(
                atom,
                related=tuple(
                    Related(o, atoms[o].slug, atoms[o].title, score) for o, score in near.get(id, ())
                ),
            )
            for id, atom in atoms.items()
        }
        new = {
            id: replace(atom, processed_at=self._now) for id, atom in linked.items() if before.get(id) != atom
        }
        self._ledger.atoms.store(new.values(), packed, before.keys() - atoms.keys())
        return linked | new

    def _vector(self, member: Member) -> bytes:
        texts = self._ledger.results.payload(member.chunk_set).read(ChunkSet).embedded_texts()
        stored = self._ledger.results.vectors(self._build.embedded_with, texts)
        total = np.sum([unpack(stored[text]) for text in texts], axis=0)
        return pack(total / np.linalg.norm(total))


def _links(atom: Atom) -> set[str]:
    return {other.id for other in atom.related}


def _slug(title: str, unique: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    return "-".join(filter(None, ["-".join(re.findall(r"[a-z0-9]+", letters))[:60].rstrip("-"), unique[:8]]))


def _file(context: Context) -> Path:
    return context.edition.state / "atoms" / f"{context.edition}.jsonl"


def _write_file(context: Context, atoms: Mapping[str, Atom]) -> None:
    path = _file(context)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as stream:
        for atom in atoms.values():
            body = context.ledger.results.payload(atom.document).read(Document)
            stream.write(msgspec.json.encode(atom.record(body)) + b"\n")
    partial.replace(path)
