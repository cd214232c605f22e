"""One limit on the time that a server may take over a request, however it spreads its bytes."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import httpcore

from kb_assets.support.http.response import HttpError

_ENDS_AT: ContextVar[float] = ContextVar("ends_at")
_WRITE_BYTES = 1 << 16


class Deadline:
    """The seconds that are left for a request, its redirects and its retries.

    The clock stops between exchanges, since our own pacing is not the server's slowness.
    """

    def __init__(self, seconds: float) -> None:
        self._limit = self._left = seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        """Count the time of one exchange, and raise `HttpError` from it when none is left."""
        ends_at = time.monotonic() + self._left
        token = _ENDS_AT.set(ends_at)
        try:
            yield
        except _ExpiredError:
            raise HttpError(f"took too long to arrive: over the limit of {self._limit:,.4g} s") from None
        finally:
            _ENDS_AT.reset(token)
            self._left = ends_at - time.monotonic()


class _ExpiredError(Exception):
    pass


@contextmanager
def within_deadline(timeout: float | None) -> Iterator[float]:
    """Give the timeout for one operation on a socket, shortened to what the running deadline leaves."""
    left = _ENDS_AT.get() - time.monotonic()
    if left <= 0:
        raise _ExpiredError
    if timeout is not None and timeout < left:
        yield timeout
        return
    try:
        yield left
    except httpcore.TimeoutException:
        raise _ExpiredError from None


class TimedStream(httpcore.NetworkStream):
    """A connection on which nothing outlasts the deadline of the request that is using it."""

    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with within_deadline(timeout) as seconds:
            return self._stream.read(max_bytes, seconds)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_BYTES):
            with within_deadline(timeout) as seconds:
                self._stream.write(buffer[start : start + _WRITE_BYTES], seconds)

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        with within_deadline(timeout) as seconds:
            return TimedStream(self._stream.start_tls(ssl_context, server_hostname, seconds))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
