"""An answer, and the reading of its body within limits."""

import gzip
import io
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from kb_assets.model.errors import KbError


class HttpError(KbError):
    """No usable answer. The text has no address in it: it continues a sentence that the caller begins."""


class UnusableAnswerError(HttpError):
    """The server answered, and asking again would not help."""


class LongPauseError(HttpError):
    """The server asks for a longer wait than the caller's `RetryPolicy` allows."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True)
class Response:
    url: str
    """After the redirects that were followed."""
    status: int
    headers: httpx.Headers
    charset: str | None
    body: bytes = b""

    @property
    def media_type(self) -> str:
        return str(self.headers.get("Content-Type", "")).partition(";")[0].strip().lower()

    @property
    def location(self) -> str | None:
        """Where a redirect leads, as the server wrote it."""
        return self.headers.get("Location") if self.status in (301, 302, 303, 307, 308) else None

    @property
    def is_transient(self) -> bool:
        """Whether it says only that the server cannot answer now."""
        return self.status in (408, 429) or self.status >= 500

    @property
    def is_refusal(self) -> bool:
        """Whether it says that we may not have this, for want of rights or for legal reasons."""
        return self.status in (401, 403, 451)

    @property
    def summary(self) -> str:
        """Such as `answered 404 Not Found`, with none of the server's own words, which may echo a secret."""
        return f"answered {self.status} {httpx.codes.get_reason_phrase(self.status)}".rstrip()


def read_body(stream: httpx.Response, limit: int) -> bytes:
    declared = stream.headers.get("Content-Length", "")
    if stream.is_success and stream.request.method != "HEAD" and declared.isdecimal():
        _check_size(int(declared), limit)
    body = io.BytesIO()
    # Raw, because httpx would expand a piece without bound before its size could be checked.
    for piece in stream.iter_raw():
        _check_size(body.tell() + len(piece), limit)
        body.write(piece)
    encoding = stream.headers.get("Content-Encoding", "").lower() if body.tell() else ""
    if encoding in ("br", "zstd", "deflate", "compress"):
        raise UnusableAnswerError(f"is compressed with {encoding}, though only gzip was asked for")
    return gunzip(body.getvalue(), limit) if "gzip" in encoding else body.getvalue()


def gunzip(data: bytes, limit: int) -> bytes:
    expanded = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while piece := file.read(1 << 16):
                _check_size(expanded.tell() + len(piece), limit)
                expanded.write(piece)
    except (OSError, EOFError, zlib.error):
        raise HttpError("is damaged: its gzip data cannot be read") from None
    return expanded.getvalue()


def http_date(value: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(value or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UnusableAnswerError(f"is over the limit of {limit / 1e6:,.4g} MB")
