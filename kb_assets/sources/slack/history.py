"""One channel's records in an export: messages, and the edits and deletions that followed."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from kb_assets.sources.slack.workspace import Message, StoredThread, Ts, moment, order


class History:
    """An export may begin on any day, and still record what has since happened to earlier messages."""

    def __init__(self) -> None:
        self._start: str | None = None
        """The earliest of the records' own times. From then on, a message that is absent was deleted."""
        self._found: dict[str, Message] = {}
        self._deleted: set[str] = set()
        self._reopened: set[str] = set()
        """The stored threads whose earlier messages were read back."""

    def add(self, record: dict[str, Any]) -> None:
        """Take the next record, in the order of the days."""
        is_change = record.get("subtype") in ("message_changed", "message_deleted")
        if record.get("subtype") == "message_deleted":
            self._deleted.add(msgspec.convert(_subject(record) or record.get("ts"), Ts))
        elif "ts" in record:
            message = msgspec.convert(_current(record), Message, strict=False)
            self._found[message.ts] = _edited(self._found.get(message.ts), message)
        # A change that bears its message's time does not say when it was made.
        if "ts" in record and not (is_change and _subject(record) in (None, record["ts"])):
            own = msgspec.convert(record["ts"], Ts)
            self._start = min(self._start or own, own, key=order)

    def messages(self, stored: Sequence[StoredThread]) -> list[Message]:
        """Return the messages in order, with the earlier part of each stored thread that the records touch.

        It is called once, after the last record.
        """
        found, self._found = self._found, {}
        for thread in self._touched(stored, found):
            if messages := thread.messages():
                self._reopened.add(thread.ts)
            for earlier in messages:
                if earlier.ts in found:
                    found[earlier.ts] = _edited(earlier, found[earlier.ts])
                elif self._is_earlier(earlier.ts):
                    found[earlier.ts] = earlier
        # Without its earlier part, a thread's last replies must not replace the whole of it.
        unread = {thread.ts for thread in stored if self.is_silent_on(thread.ts)}
        kept = (each for each in found.values() if each.ts not in self._deleted and each.thread not in unread)
        return sorted(kept, key=lambda message: order(message.ts))

    def is_silent_on(self, thread: str) -> bool:
        """Whether the export says nothing of a thread, which therefore stays as it was."""
        return self._is_earlier(thread) and thread not in self._reopened and thread not in self._deleted

    def _is_earlier(self, ts: str) -> bool:
        return self._start is None or order(ts) < order(self._start)

    def _touched(self, stored: Sequence[StoredThread], found: dict[str, Message]) -> Iterator[StoredThread]:
        """The earlier threads that may have changed. A record need not name its thread, so its time decides."""
        continued = {message.thread for message in found.values()}
        changes = sorted(moment(ts) for ts in (*found, *self._deleted) if self._is_earlier(ts))
        for thread in stored:
            if not self._is_earlier(thread.ts):
                continue
            first = bisect_left(changes, moment(thread.ts))
            spans_a_change = first < len(changes) and changes[first] <= thread.latest
            reaches_the_export = self._start is not None and thread.latest >= moment(self._start)
            if thread.ts in continued or spans_a_change or reaches_the_export:
                yield thread


def _subject(record: dict[str, Any]) -> object:
    """The `ts` of the message that a record of an edit or a deletion is about."""
    about = record.get("message") or record.get("original") or record.get("previous_message") or {}
    return record.get("deleted_ts") or record.get("original_ts") or about.get("ts")


def _current(record: dict[str, Any]) -> dict[str, Any]:
    if record.get("subtype") == "message_changed":
        original = record.get("original") or {}
        thread = {"thread_ts": original.get("thread_ts")}
        return record.get("message") or record | thread | {"ts": _subject(record) or record["ts"]}
    return (
        record | {"files": [record["file"]]}
        if record.get("subtype") == "file_share" and "file" in record
        else record
    )


def _edited(known: Message | None, message: Message) -> Message:
    """A record of an edit may leave out the thread and the author."""
    if known is None:
        return message
    return replace(message, thread_ts=message.thread_ts or known.thread_ts, user=message.user or known.user)
