"""How a request reaches its server: directly, or through the proxy that the environment names."""

import ssl
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from kb_assets.support.http.addresses import is_loopback
from kb_assets.support.http.deadline import TimedStream, within_deadline
from kb_assets.support.http.guard import Guard
from kb_assets.support.http.response import HttpError

_IDLE_SECONDS = 5.0


class Transport(httpx.BaseTransport):
    """Every hop of a redirect passes through here, and every connection through `_Backend`."""

    def __init__(self, context: ssl.SSLContext, guard: Guard | None) -> None:
        self._context = context
        self._guard = guard
        self._proxies = getproxies()
        self._direct = _Pool(httpcore.ConnectionPool(**self._pool_options(guard)))
        self._proxied: dict[str, _Pool] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        proxy = self._proxy_for(url)
        if proxy is None:
            return self._direct.handle_request(request)
        if self._guard:
            self._guard.check_proxied(url)
        with self._lock:
            if proxy not in self._proxied:
                self._proxied[proxy] = self._open_proxy(proxy)
        return self._proxied[proxy].handle_request(request)

    def close(self) -> None:
        for pool in (self._direct, *self._proxied.values()):
            pool.close()

    def _proxy_for(self, url: httpx.URL) -> str | None:
        """Loopback is never proxied: the proxy would reach its own machine, and read the credentials."""
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or is_loopback(url.host):
            return None
        # NO_PROXY may name a port, and may write an IPv6 address with brackets or without.
        if proxy_bypass(url.netloc.decode()) or proxy_bypass(url.host):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _open_proxy(self, address: str) -> "_Pool":
        try:
            proxy = httpx.Proxy(address)
            kind = httpcore.SOCKSProxy if proxy.url.scheme.startswith("socks") else httpcore.HTTPProxy
            return _Pool(
                kind(proxy_url=str(proxy.url), proxy_auth=proxy.raw_auth, **self._pool_options(None))
            )
        except (ValueError, httpx.InvalidURL):
            problem = "its address must begin with http://, https:// or socks5://"
        except RuntimeError:
            problem = "a SOCKS proxy needs `pip install socksio`"
        raise HttpError(f"cannot be reached through the proxy that the environment names: {problem}")

    def _pool_options(self, guard: Guard | None) -> dict[str, Any]:
        return {
            "ssl_context": self._context,
            "max_connections": None,
            "keepalive_expiry": _IDLE_SECONDS,
            "network_backend": _Backend(guard),
        }


class _Pool(httpx.HTTPTransport):
    """httpx's transport around a pool of our own, since it has no argument for a pool's backend."""

    def __init__(self, pool: httpcore.ConnectionPool) -> None:
        self._pool = pool


class _Backend(httpcore.SyncBackend):
    """With a guard, it connects to the very address that was checked, so a name cannot change in between."""

    def __init__(self, guard: Guard | None) -> None:
        self._guard = guard

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        connect_tcp = super().connect_tcp

        def connect(address: str) -> TimedStream:
            with within_deadline(timeout) as seconds:
                return TimedStream(connect_tcp(address, port, seconds, local_address, socket_options))

        try:
            *others, last = self._guard.addresses(host, port) if self._guard else [host]
        except OSError as error:
            raise httpcore.ConnectError(error) from error
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return connect(address)
        return connect(last)
