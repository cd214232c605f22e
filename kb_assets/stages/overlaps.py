"""A source may not list what a more restricted source singles out, in any knowledge base of the project."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from kb_assets.config import Edition, SourceConfig
from kb_assets.ledger import Ledger
from kb_assets.model.errors import OverlapError
from kb_assets.model.readers import NOBODY, Readers
from kb_assets.model.snapshots import Entry, Record
from kb_assets.stages.context import Context
from kb_assets.stages.siblings import withdrawing_from
from kb_assets.stages.withdrawals import withdraw_versions

_NAMED = 5


@dataclass
class _Source:
    """A source of any edition, with what it last listed. `config` is None once it has left kb.yaml."""

    ledger: Ledger
    edition: str
    name: str
    config: SourceConfig | None

    @cached_property
    def records(self) -> list[Record]:
        records = self.ledger.chain(self.name, self.edition).records().values()
        return [record for record in records if record.capture and not record.retained]

    @cached_property
    def _listed(self) -> dict[tuple[str, str], Record]:
        return {_identity(record): record for record in self.records}

    def place_of(self, known: Record | Entry) -> str | None:
        return self.config.settings.place_of(known.item) if self.config else known.item.url

    def takes(self, place: str | None) -> bool | None:
        if self.config is None:
            return False
        return self.config.settings.takes(place) if place else None

    def has_listed(self, known: Record | Entry) -> bool:
        return _identity(known) in self._listed

    def readers_of(self, known: Record | Entry, place: str | None) -> Readers | None:
        """Who may read another source's item through this one, or None if this one does not have it."""
        assert self.config
        groups, takes = self.config.settings.readers, self.takes(place)
        if takes is not None:
            return groups if takes else None
        record = self._listed.get(_identity(known))
        return groups & (record.item.readers or NOBODY) if record else None

    def has_given_up(self, known: Record | Entry) -> bool:
        """Whether today's settings no longer select an item that it once listed."""
        if self.config is None:
            return True
        if self.takes(self.place_of(known)) is not False:
            return False
        # A site's redirects can lead a crawl beyond what its settings say.
        return not (self.has_listed(known) and self._was_listed_with_these_settings)

    @cached_property
    def _was_listed_with_these_settings(self) -> bool:
        assert self.config
        return self.ledger.chain(self.name, self.edition).chain.selected_with == self.config.selection


def refuse_overlaps(context: Context, source: str) -> None:
    """Raise `OverlapError` if this source has listed items that a more restricted one singles out."""
    edition = context.edition
    wide = _Source(context.ledger, str(edition), source, edition.sources[source])
    for narrow in _more_restricted(context.ledger, edition, wide):
        if shared := _singled_out(wide, narrow):
            ids = sorted(record.item.id for record in shared)
            more = f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
            where = "" if narrow.edition == wide.edition else f" in {narrow.edition}"
            raise OverlapError(
                f"`{source}` would show items of `{narrow.name}`{where} to people outside its groups: "
                f"{', '.join(ids[:_NAMED])}{more}. They are withdrawn from `{source}`. Leave them out of it, "
                "with `exclude` or its other settings in kb.yaml, and run `kb refresh`."
            )


def withdraw_singled_out(
    context: Context, settings: Edition, involving: tuple[str, str] | None = None
) -> None:
    """Close every stored copy of an item that, by these settings, belongs to a more restricted source.

    With `involving`, an edition and a source, only that one is compared with the others.
    """
    ledger = context.ledger
    for name in ledger.sources():
        wide = _Source(ledger, str(context.edition), name, settings.sources.get(name))
        narrows = [
            narrow
            for narrow in _more_restricted(ledger, settings, wide)
            if involving in (None, (wide.edition, wide.name), (narrow.edition, narrow.name))
        ]
        if narrows:
            entries = ledger.chain(name).entries_ever()
            for narrow in narrows:
                limits = {
                    entry.version: limit
                    for entry, limit in _limits(wide, narrow, entries, _taken_elsewhere(settings, wide))
                    if not limit.covers(entry.item.readers or NOBODY)
                }
                withdraw_versions(context, name, limits)


def withdraw_overlaps_of(context: Context, source: str) -> None:
    """After a listing: it may have shown that a source of any edition overlaps this one."""
    for edition in () if context.is_rehearsal else context.edition.siblings:
        with withdrawing_from(context, edition) as other:
            withdraw_singled_out(other, edition, (str(context.edition), source))


def _limits(
    wide: _Source, narrow: _Source, entries: list[Entry], taken_elsewhere: Callable[[str | None], bool]
) -> Iterator[tuple[Entry, Readers]]:
    """The stored versions of `wide` that `narrow` claims, each with the readers that it may keep."""
    claims = [(entry, narrow.readers_of(entry, wide.place_of(entry))) for entry in entries]
    if all(readers is None for _, readers in claims):
        return
    overlaps = bool(_singled_out(wide, narrow))
    claims_part = any(readers is None for _, readers in claims)
    for entry, readers in claims:
        if readers is None or not _is_wider(wide, entry, readers):
            continue
        if not wide.has_given_up(entry):
            if overlaps:
                yield entry, NOBODY
        # If both always had the whole of it, this is a deletion like any other, and the gates judge it.
        elif (claims_part or not narrow.has_listed(entry)) and not taken_elsewhere(wide.place_of(entry)):
            yield entry, readers if narrow.edition == wide.edition else NOBODY


def _singled_out(wide: _Source, narrow: _Source) -> list[Record]:
    """The items that both list with other readers, unless `narrow` has all that `wide` does."""
    assert narrow.config
    if wide.config is None or wide.config.selection == narrow.config.selection:
        return []
    listed = [record for record in wide.records if not wide.has_given_up(record)]
    claims = [(record, narrow.readers_of(record, wide.place_of(record))) for record in listed]
    if all(readers is not None for _, readers in claims):
        return []
    return [record for record, readers in claims if readers is not None and _is_wider(wide, record, readers)]


def _is_wider(wide: _Source, known: Record | Entry, readers: Readers) -> bool:
    if wide.config is None:
        return True
    own = wide.config.settings.readers
    return not readers.covers(own & (known.item.readers or NOBODY))


def _more_restricted(ledger: Ledger, settings: Edition, wide: _Source) -> Iterable[_Source]:
    """The project's sources that may keep out someone whom `wide` lets in."""
    for edition in settings.siblings:
        for name, config in edition.sources.items():
            if _may_keep_out(config, wide, ledger):
                yield _Source(ledger, str(edition), name, config)


def _may_keep_out(narrow: SourceConfig, wide: _Source, ledger: Ledger) -> bool:
    if wide.config is None:
        return not narrow.settings.readers.covers(ledger.access.overlay().groups_of(wide.name))
    if not narrow.settings.readers.covers(wide.config.settings.readers):
        return True
    ignores_permissions = narrow.settings.has_permissions and not wide.config.settings.has_permissions
    return ignores_permissions and narrow.type == wide.config.type


def _taken_elsewhere(settings: Edition, wide: _Source) -> Callable[[str | None], bool]:
    """Whether another source of the edition now takes a place for the same readers, as after a rename."""
    groups = wide.ledger.access.overlay().groups_of(wide.name)
    others = [each.settings for each in settings.sources.values() if each.settings.readers.covers(groups)]
    return lambda place: place is not None and any(other.takes(place) for other in others)


def _identity(known: Record | Entry) -> tuple[str, str]:
    """Two sources list the same item if they cite it alike and got the same bytes."""
    return known.item.url, known.capture.sha256 if known.capture else ""
