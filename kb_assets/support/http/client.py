"""Requests and redirects, and which origin is sent what."""

import copy
import logging
import os
import ssl
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from http.cookiejar import CookieJar
from typing import Self

import httpx

from kb_assets.model.limits import MAX_ITEM_BYTES
from kb_assets.support.http.deadline import Deadline
from kb_assets.support.http.guard import Guard
from kb_assets.support.http.pacing import Pacer, RetryPolicy
from kb_assets.support.http.response import HttpError, Response, UnusableAnswerError, read_body
from kb_assets.support.http.transport import Transport

USER_AGENT = "kb-assets"
MAX_REDIRECTS = 10
_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip"}
_CONNECT_SECONDS = 5.0

# They log each address in full, and a signed address is a secret.
for _library in ("httpx", "httpcore"):
    logging.getLogger(_library).setLevel(logging.WARNING)


class Client:
    """Safe to share among threads. Keeps connections alive, and no cookies."""

    def __init__(
        self,
        origin: str = "",
        headers: Mapping[str, str] | None = None,
        retry_policy: RetryPolicy | None = None,
        guard: Guard | None = None,
    ) -> None:
        """`headers` are credentials: they go to the origin of `origin`, and to no other.

        Give a `guard` if the addresses come from content, and not from the operator.
        """
        self._origin = httpx.URL(origin)
        self._credentials = headers or {}
        self._retry_policy = retry_policy = retry_policy or RetryPolicy()
        self.pacer = Pacer(retry_policy)
        context = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        self._httpx = httpx.Client(
            cookies=_NoCookies(),
            timeout=httpx.Timeout(retry_policy.timeout, connect=min(retry_policy.timeout, _CONNECT_SECONDS)),
            transport=Transport(context, guard),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.pacer.close()
        self._httpx.close()

    def paced_apart(self) -> Self:
        """For another host: it has these connections, and waits and pauses of its own. Close its `pacer`."""
        other = copy.copy(self)
        other.pacer = Pacer(self._retry_policy)
        return other

    def deadline(self) -> Deadline:
        """A new one, for a caller that follows redirects itself and gives it to each request."""
        return Deadline(self._retry_policy.deadline)

    def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        limit: int = MAX_ITEM_BYTES,
        follow: Callable[[str], bool] = lambda url: True,
        wanted: Callable[[Response], bool] = lambda response: True,
        deadline: Deadline | None = None,
        authorization: Callable[[], str] | None = None,
    ) -> Response:
        """Return the last answer, whatever its status, or raise `HttpError`.

        `follow` is asked before each redirect, which is returned if it refuses. `wanted` is shown the
        headers of an answer before its body is read. `headers` and `body` go to the origin of `url` only.
        So does `authorization`, which is asked for its header at each attempt, since a token can expire in a pause.
        """
        deadline = deadline or self.deadline()
        try:
            first = target = httpx.URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                sent = httpx.Headers(_HEADERS)
                sent.update(self._credentials if shares_origin(self._origin, target) else None)
                sent.update(headers if shares_origin(first, target) else None)
                request = httpx.Request(method, target, headers=sent, content=body)
                sign = authorization if shares_origin(first, target) else None
                response = self.pacer.run(partial(self._exchange, request, limit, wanted, deadline, sign))
                if response.location is None:
                    return response
                target = target.join(response.location).copy_with(fragment=None)
                if response.status <= 303 and method != "HEAD":
                    method, body = "GET", None
                if (body and not shares_origin(first, target)) or not follow(str(target)):
                    return response
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
            raise UnusableAnswerError("is, or redirects to, an address that is not valid HTTP") from None
        except httpx.LocalProtocolError:
            raise HttpError("cannot be requested: a header has characters that HTTP forbids") from None
        except httpx.TimeoutException:
            raise HttpError("did not answer in time") from None
        except httpx.TransportError as error:
            raise HttpError(f"cannot be reached: {str(error).rstrip('.') or 'connection lost'}") from None
        raise UnusableAnswerError(f"redirects more than {MAX_REDIRECTS} times")

    def _exchange(
        self,
        request: httpx.Request,
        limit: int,
        wanted: Callable[[Response], bool],
        deadline: Deadline,
        authorization: Callable[[], str] | None,
    ) -> Response:
        if authorization:
            request.headers["Authorization"] = authorization()
        with deadline.running(), closing(self._httpx.send(request, stream=True)) as stream:
            response = Response(str(request.url), stream.status_code, stream.headers, stream.charset_encoding)
            return replace(response, body=read_body(stream, limit)) if wanted(response) else response


@lru_cache(maxsize=1)
def _tls_context(*authorities: str | None) -> ssl.SSLContext:
    """Loading the certificates is nearly all that a client costs. httpx reads these variables itself."""
    return httpx.create_ssl_context()


class _NoCookies(CookieJar):
    """With cookies, an answer would depend on which requests happened to come before it."""

    def extract_cookies(self, response: object, request: object) -> None:
        pass


def shares_origin(origin: httpx.URL, url: httpx.URL) -> bool:
    """The step up from http to https, on their usual ports, counts as the same origin."""
    upgraded = url.scheme == "https" and url.port is None
    return (url.host, url.port) == (origin.host, origin.port) and (url.scheme == origin.scheme or upgraded)
