"""A thread's capture: its messages as Slack has them, less what changes while the words do not."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from kb_assets.model.items import Capture
from kb_assets.model.media import SLACK_THREAD
from kb_assets.sources.slack.workspace import Message

_CONTENT = frozenset(
    {
        *("type", "text", "elements", "fields", "rows", "style", "indent", "offset", "language", "url"),
        *("user_id", "channel_id", "range", "name", "unicode", "fallback", "pretext", "title", "title_link"),
        *("value", "blocks", "permalink"),
    }
)
_MENTION = re.compile(rb'(?:<[@#]|"(?:user|user_id|channel_id)":")([A-Z][A-Z0-9]+)')


def capture_of(channel: str, messages: Sequence[Message], name_of: Callable[[str], str | None]) -> Capture:
    said = [content_of(message) for message in messages if message.is_said]
    ids = sorted({id.decode() for id in _MENTION.findall(msgspec.json.encode(said))})
    names = {id: name for id in ids if (name := name_of(id))}
    thread = {"channel": channel, "names": names, "messages": said}
    return Capture(msgspec.json.encode(thread, order="sorted"), SLACK_THREAD)


def messages_in(capture: Capture, thread: str) -> list[Message]:
    """Read a capture's messages back. `thread` is the `ts` of its opening."""
    said = msgspec.json.decode(capture.data)["messages"]
    return [msgspec.convert(content | {"thread_ts": thread}, Message) for content in said]


def content_of(message: Message) -> dict[str, Any]:
    profile = message.user_profile or message.bot_profile
    fields = {
        "ts": message.ts,
        "user": message.user,
        "username": message.username or (profile and (profile.real_name or profile.name)),
        "text": message.text,
        "blocks": _pruned(message.blocks),
        "attachments": [kept for each in message.attachments or () if (kept := _attachment(each))],
        "files": [
            _pruned({key: file.get(key) for key in ("name", "title", "permalink")})
            for file in message.files or ()
        ],
    }
    return {key: value for key, value in fields.items() if value}


def _attachment(attachment: dict[str, Any]) -> Any:
    """A preview is left out: it quotes a page or a channel that this thread's readers may not see."""
    if attachment.get("is_share"):
        return _pruned({"title_link": attachment.get("from_url")})
    is_preview = any(
        attachment.get(key) for key in ("from_url", "original_url", "is_msg_unfurl", "is_app_unfurl")
    )
    return None if is_preview else _pruned(attachment)


def _pruned(value: Any) -> Any:
    if isinstance(value, list):
        return [_pruned(each) for each in value]
    if isinstance(value, dict):
        kept = ((key, each) for key, each in value.items() if key in _CONTENT and each is not None)
        return {key: each if key == "style" else _pruned(each) for key, each in kept}
    return value
