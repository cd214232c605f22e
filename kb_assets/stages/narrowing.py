"""Applies the access settings of kb.yaml. Every command that writes does this before anything else."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from kb_assets.config import Edition
from kb_assets.config.salvage import salvage
from kb_assets.model.errors import StoreError
from kb_assets.model.overlay import WHOLE_SOURCE
from kb_assets.model.readers import PUBLIC, Readers
from kb_assets.model.reporting import Reporter
from kb_assets.stages.context import Context
from kb_assets.stages.moves import follow_narrowed_groups
from kb_assets.stages.overlaps import withdraw_singled_out
from kb_assets.stages.siblings import open_apart, reporting_failure, tell_publishers
from kb_assets.stages.unconfirmed import expire_access
from kb_assets.stages.withdrawals import withdraw_pending


def narrow_project(
    path: str | os.PathLike[str] | None,
    reporter: Reporter,
    will_list: Callable[[Edition, str], bool] = lambda edition, source: False,
) -> list[Edition]:
    """Bring every edition's index and publishers within today's settings, and return the editions.

    It waits for no refresh, and a mistake elsewhere in kb.yaml does not stop it. A source that the caller
    `will_list` gets that chance to confirm its permissions before they run out.
    """
    with ExitStack() as opened:
        contexts = []
        for edition in salvage(path):
            with suppress(StoreError):  # The command reports a ledger that it cannot open.
                if edition.has_ledger:
                    contexts.append(opened.enter_context(closing(open_apart(edition, reporter))))
        for context in contexts:
            with reporting_failure(context):
                for source in context.ledger.sources():
                    if not will_list(context.edition, source):
                        expire_access(context, source)
                _narrow(context, context.edition)
        for context in contexts:  # Every index comes first, since a publisher can be slow.
            tell_publishers(context)
    return [context.edition for context in contexts]


def enforce(context: Context) -> None:
    """Narrow one edition again in the middle of a command, since kb.yaml may have changed meanwhile."""
    edition = context.edition
    if context.is_rehearsal or not edition.file.has_changed():
        _narrow_groups(context, edition)
        withdraw_singled_out(context, edition)
        withdraw_pending(context)
        return
    for saved in salvage(edition.file.path):
        if str(saved) == str(edition):
            _narrow(context, saved)
            # This run took what it has listed since for as open as its own settings say.
            for name in saved.sources.keys() & edition.sources.keys():
                if not saved.sources[name].settings.readers.covers(edition.sources[name].settings.readers):
                    follow_narrowed_groups(context, saved, name)
    _narrow_groups(context, edition)
    withdraw_pending(context)


def allow_wider_groups(context: Context, source: str) -> None:
    """Let the listing that follows, and nothing older, be released to the source's new `groups`.

    A run that began before the last command to read kb.yaml, with other groups, widens nothing.
    """
    ledger, groups = context.ledger, context.edition.sources[source].settings.readers
    bound = ledger.access.overlay().groups_of(source)
    if not bound.covers(groups) and ledger.newest_groups.get(source) in (None, groups):
        store = ledger.chain(source)
        store.advance(readers=store.chain.readers & bound)
        ledger.access.bound(source, {WHOLE_SOURCE: groups})


def _narrow(context: Context, newest: Edition) -> None:
    groups = {name: source.settings.readers for name, source in newest.sources.items()}
    if groups.items() - context.ledger.newest_groups.all().items():
        context.ledger.newest_groups.update(groups)
    _narrow_groups(context, newest)
    withdraw_singled_out(context, newest)
    withdraw_pending(context)
    followed = context.ledger.notes("followed groups", Readers)
    known = followed.all()
    for source, readers in groups.items():
        before = known.get(source, PUBLIC)
        if not readers.covers(before):
            follow_narrowed_groups(context, newest, source)
        if readers != before:
            followed.put(readers, source)


def _narrow_groups(context: Context, settings: Edition) -> None:
    for name, source in settings.sources.items():
        context.ledger.access.narrow_groups(name, source.settings.readers)
