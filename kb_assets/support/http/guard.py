"""Keeps addresses that come from content away from this machine and its network."""

import socket
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import httpx

from kb_assets.support.http.addresses import is_public
from kb_assets.support.http.response import HttpError


@dataclass(frozen=True)
class Guard:
    allow_hosts: Collection[str] = ()
    """Each as `host` or `host:port`, spelled as in a URL. They may be at any address."""
    trust_proxy: bool = False
    """A proxy looks the name up again and makes the connection, so only it can keep the promise."""

    remedy: str = "if that is intended, add it to `allow_hosts`"

    @classmethod
    def beyond(cls, url: str) -> Self:
        """For a service at an address that the operator gave. It may redirect to other hosts, if they are public."""
        host = _spelled(httpx.URL(url).raw_host.decode())
        return cls((host,), trust_proxy=True, remedy=f"{host} redirects to it")

    def allows(self, host: str, port: int) -> bool:
        return _spelled(host) in self.allow_hosts or f"{_spelled(host)}:{port}" in self.allow_hosts

    def addresses(self, host: str, port: int) -> list[str]:
        """Those that may be connected to. The resolver reads odd spellings such as `0x7f.1`, so we need not."""
        found = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        if not (self.allows(host, port) or all(map(is_public, found))):
            raise HttpError(
                f"was not requested, because {_spelled(host)} is a private or local address; {self.remedy}"
            )
        return found

    def check_proxied(self, url: httpx.URL) -> None:
        """Raise `HttpError` unless this address may be requested through a proxy."""
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        if self.allows(host, port):
            return
        if not self.trust_proxy:
            raise HttpError(
                "was not requested, because the proxy that the environment names hides the address it "
                "connects to; if the proxy refuses internal addresses, set `trust_proxy: true`"
            )
        with suppress(OSError):  # Behind a proxy, outside names often do not resolve.
            self.addresses(host, port)


def _spelled(host: str) -> str:
    return f"[{host.lower()}]" if ":" in host else host.lower()
