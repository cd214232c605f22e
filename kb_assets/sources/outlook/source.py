"""Lists a mailbox through one change feed for each folder."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property

import msgspec
from msgspec.structs import replace

from kb_assets.model.errors import RefusedError, SourceError
from kb_assets.model.hashing import digest
from kb_assets.model.items import Capture, Item, Metadata
from kb_assets.model.media import EML
from kb_assets.model.readers import Readers
from kb_assets.model.since import earliest
from kb_assets.sources.base import End, Event, Gone, Kept, Previous, Source
from kb_assets.sources.failures import as_failed
from kb_assets.sources.graph.client import (
    REFUSALS,
    Graph,
    GraphError,
    Resource,
    Shape,
    concerns_one_item,
    segment,
)
from kb_assets.sources.graph.subscriptions import keep_subscribed
from kb_assets.sources.outlook.folders import NoFolderError, find_folder
from kb_assets.sources.outlook.message import fetch_message
from kb_assets.sources.outlook.settings import OutlookSettings
from kb_assets.support.api import one_item

# `since` is not sent as a filter, which would cut the feed off at 5,000 messages.
_SELECT = {
    "$select": "subject,bodyPreview,hasAttachments,receivedDateTime,webLink,changeKey,"
    "isDraft,isRead,flag,categories,parentFolderId"
}


class _Entry(Shape, frozen=True):
    id: str
    removed: Shape | None = msgspec.field(default=None, name="@removed")
    subject: str | None = None
    body_preview: str | None = None
    has_attachments: bool = False
    received_date_time: datetime | None = None
    web_link: str = ""
    change_key: str | None = None
    is_draft: bool = False
    is_read: bool = False
    flag: dict[str, object] | None = None
    categories: tuple[str, ...] = ()
    parent_folder_id: str | None = None


class _Memo(Shape, frozen=True):
    mailbox: str
    folder: str
    change_key: str | None
    gist: str
    """A digest of what a listing shows of its content."""
    marks: str
    """And of all else that moves its change key: reading, flagging, sorting and filing it."""


class Outlook(Source):
    concurrency = 3  # A mailbox takes four requests at once, and the listing is one.
    checks_itself = True

    def __init__(self, settings: OutlookSettings) -> None:
        self._settings = settings
        self._mailbox = f"/users/{segment(settings.mailbox)}"
        self._graph = Graph(
            "Microsoft Graph",
            settings.graph_url,
            settings.auth.credential(),
            fix="Check `auth`, and that Exchange gives the app the role Application Mail.Read on this mailbox, "
            "and Entra ID User.ReadBasic.All to look up its owner.",
            prefer='IdType="ImmutableId"',  # Without it, moving a message changes its id.
        )

    def close(self) -> None:
        self._graph.close()

    def check(self) -> None:
        _, missing = self._folders
        if missing:
            raise missing[0]
        _ = self._readers

    def listing(self, previous: Previous) -> Iterator[Event]:
        readers, (folders, missing) = self._readers, self._folders
        memos = {id: msgspec.convert(item.memo, _Memo) for id, item in previous.items.items() if item.memo}
        links: dict[str, str] = {}
        found: dict[str, Item] = {}
        errors: list[SourceError] = [*missing]
        oldest = earliest(self._settings.since)
        left = {id for id, memo in memos.items() if memo.folder not in folders}
        # These may lie in the folder that can no longer be seen.
        lost = _failed(previous, left, missing[0]) if missing else {}
        found |= lost
        for folder in folders:
            here = {id for id, memo in memos.items() if memo.folder == folder}
            try:
                entries, link, is_whole = self._changes(folder, (previous.cursor or {}).get(folder))
                present = list(filter(None, map(self._completed, entries.values())))
            except GraphError as error:
                if not concerns_one_item(error):
                    raise
                # It gets no link, so the next listing names all its messages again.
                errors.append(RefusedError(str(error)) if error.status in (404, 423) else error)
                found = _failed(previous, here, errors[-1]) | found
                continue
            links[folder] = link
            # One that was moved here from another folder is not gone for having left that one.
            left |= here if is_whole else here & entries.keys()
            for entry in present:
                if not _is_older(entry.received_date_time, oldest):
                    found[entry.id] = self._item(entry, folder, previous, memos.get(entry.id))
        yield from found.values()
        left |= {id for id, item in previous.items.items() if _is_older(item.metadata.modified, oldest)}
        for id in sorted(left - found.keys()):
            item = previous.items[id]
            yield self.revisit(item) if self._settings.retain and not item.skipped else Gone(id)
        # The feed does not name a message again just because it may be read again.
        for id in sorted(memos.keys() - found.keys() - left):
            if (item := previous.items[id]).failed:
                yield replace(item, readers=readers, failed=None)
        if not links:
            raise next((error for error in errors if not isinstance(error, RefusedError)), errors[0])
        if missing and not lost:  # Nothing was ever read from it, so this is a mistake in kb.yaml.
            raise SourceError(str(missing[0]))
        warnings = tuple(f"A folder could not be read: {error}" for error in errors)
        yield End(links, changes_only=previous.cursor is not None, warnings=warnings)

    def revisit(self, item: Item) -> Kept | Gone:
        """The mailbox still answers, so its readers stand. Another mailbox's mail does not pass to them."""
        is_ours = msgspec.convert(item.memo, _Memo).mailbox == self._settings.mailbox
        return Kept(replace(item, readers=self._readers), is_final=True) if is_ours else Kept(item)

    def fetch(self, item: Item) -> Capture:
        settings, path = self._settings, self._message(item.id)
        with one_item(REFUSALS):
            return fetch_message(
                self._graph, path, attachments=settings.attachments, labels=settings.include_labels
            )

    def subscribe(self, url: str, secret: str) -> None:
        folders, _ = self._folders
        resources = [f"{self._mailbox}/mailFolders/{folder}/messages" for folder in folders]
        keep_subscribed(
            self._graph, resources, url, secret, changes="created,updated,deleted", life=timedelta(hours=70)
        )

    @cached_property
    def _folders(self) -> tuple[list[str], list[NoFolderError]]:
        """The ids of the chosen folders that are there, and an error for each that is not."""
        found, missing = [], []
        for path in self._settings.folders:
            try:
                found.append(find_folder(self._graph, self._mailbox, path))
            except NoFolderError as error:
                missing.append(error)
            except GraphError as error:
                raise self._no_mailbox() if error.status in (404, 423) else error from None
        return list(dict.fromkeys(found)), missing

    @cached_property
    def _readers(self) -> Readers:
        name = self._settings.mailbox
        if self._settings.groups is not None:
            return self._settings.readers
        if "@" not in name:
            return Readers.any_of([name])
        if owner := self._graph.find(self._mailbox, {"$select": "id"}, shape=Resource):
            return Readers.any_of([owner.id.lower(), name])
        raise self._no_mailbox()

    def _no_mailbox(self) -> RefusedError:
        return RefusedError(
            f"There is no mailbox {self._settings.mailbox}. Give `mailbox` its owner's sign-in name or object id."
        )

    def _message(self, id: str) -> str:
        return f"{self._mailbox}/messages/{segment(id)}"

    def _changes(self, folder: str, link: str | None) -> tuple[dict[str, _Entry], str, bool]:
        """The last word on each message, the next link, and whether that is all the folder holds."""
        feed = f"{self._mailbox}/mailFolders/{segment(folder)}/messages/delta"
        try:
            entries, after = self._graph.delta(
                link or feed, None if link else _SELECT, of=_Entry, prefer="odata.maxpagesize=200"
            )
        except GraphError as error:
            if link and error.asks_to_start_over:
                return self._changes(folder, None)
            raise
        return {entry.id: entry for entry in entries}, after, link is None

    def _completed(self, entry: _Entry) -> _Entry | None:
        """An update may hold only what changed."""
        if entry.removed is not None:
            return None
        if entry.received_date_time and entry.web_link:
            return entry
        return self._graph.find(self._message(entry.id), _SELECT, shape=_Entry)

    def _item(self, entry: _Entry, folder: str, previous: Previous, then: _Memo | None) -> Item:
        old, options = (
            previous.items.get(entry.id),
            (self._settings.attachments, self._settings.include_labels),
        )
        now = _Memo(
            self._settings.mailbox,
            folder,
            entry.change_key,
            digest(entry.subject, entry.body_preview, entry.has_attachments, options),
            digest(entry.is_read, entry.flag, entry.categories, entry.parent_folder_id),
        )
        # Reading or filing a message explains a new change key. It may also hide an edit, or a new label,
        # so the daily reconciliation fetches such a message once.
        same = (
            previous.cursor is not None
            and then
            and then.gist == now.gist
            and (then.change_key == now.change_key or then.marks != now.marks)
        )
        return Item(
            entry.id,
            entry.web_link,
            old.revision if old and same else digest(now.change_key, now.gist),
            EML,
            Metadata(
                title=(entry.subject or "").strip() or "(no subject)",
                modified=entry.received_date_time,
                tags=entry.categories,
            ),
            readers=self._readers,
            skipped="draft" if entry.is_draft else None,
            memo=msgspec.to_builtins(now),
        )


def _failed(previous: Previous, ids: Iterable[str], error: SourceError) -> dict[str, Item]:
    items = (previous.items[id] for id in ids)
    cause = f"its folder could not be read: {error}"
    return {item.id: item for item in as_failed(items, cause, is_refusal=isinstance(error, RefusedError))}


def _is_older(received: datetime | None, oldest: datetime | None) -> bool:
    return bool(received and oldest and received < oldest)
