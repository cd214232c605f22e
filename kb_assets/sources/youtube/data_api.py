"""The YouTube Data API: what is in a playlist, and what is known of a video."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from kb_assets.model.errors import SourceError
from kb_assets.support.api import AccessDeniedError, Api, StatusError
from kb_assets.support.batches import batched
from kb_assets.support.http import Response

_PAGE = 50
_KEY_FIX = "Check `api_key` in kb.yaml, and that its project has the YouTube Data API v3 enabled."


class Snippet(Struct, rename="camel"):
    title: str = ""
    description: str = ""
    channel_title: str | None = None
    published_at: datetime | None = None
    tags: tuple[str, ...] = ()
    default_audio_language: str | None = None
    live_broadcast_content: str = "none"


class Details(Struct):
    duration: str = ""
    caption: str = ""


class Status(Struct, rename="camel"):
    privacy_status: str


class Video(Struct, rename="camel"):
    id: str
    snippet: Snippet
    content_details: Details
    status: Status


class _Videos(Struct):
    items: list[Video]


class _EntryDetails(Struct, rename="camel"):
    video_id: str


class _Entry(Struct, rename="camel"):
    content_details: _EntryDetails


class _Entries(Struct, rename="camel"):
    items: list[_Entry]
    next_page_token: str | None = None


class DataApi(Api):
    def __init__(self, url: str, key: str) -> None:
        # In a header, the key is in no address that a log or a proxy might keep.
        super().__init__("The YouTube Data API", url, {"X-Goog-Api-Key": key.strip()}, fix=_KEY_FIX)

    def videos(self, ids: Iterable[str]) -> Iterator[Video]:
        """Those that are private or deleted are left out."""
        for some in batched(ids, _PAGE):
            query = {"part": "snippet,contentDetails,status", "id": ",".join(some)}
            yield from self.get("/videos", query, shape=_Videos).items

    def playlist(self, id: str) -> Iterator[str]:
        def read(token: str | None) -> tuple[list[_Entry], str | None]:
            query = {"part": "contentDetails", "playlistId": id, "maxResults": _PAGE, "pageToken": token}
            page = self.get("/playlistItems", query, shape=_Entries)
            return page.items, page.next_page_token

        try:
            yield from (entry.content_details.video_id for page in self.pages(read) for entry in page)
        except StatusError as error:
            if error.status != 404:
                raise
            raise SourceError(
                f"The playlist {id} does not exist, or is private. Make it public or unlisted, "
                "or take it out of `playlists` in kb.yaml."
            ) from None

    def _failure(self, response: Response) -> StatusError:
        """Google answers 403 to a spent quota, and 400 to a bad key."""
        said = response.body.lower()
        if response.status == 403 and any(word in said for word in (b"quotaexceeded", b"limitexceeded")):
            return StatusError(
                f"{self.service} says that the key's quota is used up. "
                "Try later: the daily quota is renewed at midnight, Pacific time.",
                response.status,
            )
        if response.status == 400 and any(
            word in said for word in (b"api key", b"keyinvalid", b"keyexpired")
        ):
            return AccessDeniedError(f"{self.service} does not accept the key. {_KEY_FIX}", response.status)
        return super()._failure(response)
