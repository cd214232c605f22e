"""Only this file's own loopback servers are addressed. Other addresses are classified, and never looked up."""

import os
import socket

import pytest

from kb_assets.support.http import Client, Guard, HttpError
from kb_assets.support.http.addresses import is_public
from kb_assets_tests.standins.server import Reply, Server
from kb_assets_tests.standins.site import Site


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def inner():
    with Site({"/": "inside"}) as served:
        yield served


def get(url, *allowed, **options):
    with Client(guard=Guard(allowed, **options)) as client:
        return client.request("GET", url).body


def host(server):
    return server.url.partition("://")[2]


def test_only_the_public_internet_is_public():
    internal = """
        0.0.0.0 127.0.0.1 127.255.0.3 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 198.18.0.1
        192.0.0.192 168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254
        ff02::1 ::ffff:10.0.0.1 ::ffff:a9fe:a9fe ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b::10.0.0.1 64:ff9b:1::1
        2002:7f00:1:: 2001::1
    """
    public = "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34"
    assert [each for each in (internal + public).split() if is_public(each)] == public.split()


@pytest.mark.parametrize(
    "spelling", ["127.0.0.1", "LocalHost", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"]
)
def test_loopback_is_refused_however_it_is_spelled(inner, spelling):
    with pytest.raises(HttpError, match=r"private or local address.*`allow_hosts`"):
        get(inner.url.replace("127.0.0.1", spelling))
    assert not inner.requests


def test_a_host_is_allowed_on_every_port_or_on_one(inner):
    assert get(inner.url, "127.0.0.1") == get(inner.url, host(inner)) == b"inside"


def test_an_allowed_host_cannot_redirect_to_one_that_is_not(inner):
    with Site() as outer:
        outer.answer("/", 302, {"Location": inner.url})
        with pytest.raises(HttpError, match="private or local"):
            get(outer.url, host(outer))
    assert outer.requests
    assert not inner.requests


def test_the_address_that_was_checked_is_the_one_connected_to(inner, monkeypatch):
    asked, resolve = [], socket.getaddrinfo

    def answer(name, *arguments, **options):
        asked.append(name)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", answer)
    monkeypatch.setattr("kb_assets.support.http.guard.is_public", lambda address: True)
    assert get(inner.url.replace("127.0.0.1", "changing.test")) == b"inside"
    assert asked.count("changing.test") == 1
    assert inner.requests[0].headers["Host"].startswith("changing.test:")


def test_a_certificate_is_checked_against_the_name_and_not_the_address(trusted, monkeypatch):
    class Secure(Site):
        tls = True

    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda name, *rest, **keys: resolve("127.0.0.1", *rest, **keys)
    )
    with Secure({"/": "inside"}) as site:
        assert get(site.url, "127.0.0.1") == b"inside"
        with pytest.raises(HttpError, match="CERTIFICATE_VERIFY_FAILED"):
            get(site.url.replace("127.0.0.1", "other.test"), "other.test")


class Proxy(Server):
    def respond(self, request):
        return Reply(body=b"proxied")


@pytest.fixture
def proxy(monkeypatch):
    """The environment's proxy. Every name resolves to loopback."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda name, *rest, **keys: resolve("127.0.0.1", *rest, **keys)
    )
    with Proxy() as served:
        monkeypatch.setenv("http_proxy", served.url)
        yield served


def test_a_proxy_is_used_only_for_allowed_hosts_until_it_is_trusted(inner, proxy, monkeypatch):
    url = inner.url.replace("127.0.0.1", "wiki.test")
    with pytest.raises(HttpError, match="`trust_proxy: true`"):
        get(url)
    with pytest.raises(HttpError, match="private or local"):
        get(url, trust_proxy=True)
    assert not proxy.requests
    assert get(url, "wiki.test") == b"proxied"
    with monkeypatch.context() as patch:
        patch.setattr("kb_assets.support.http.guard.is_public", lambda address: True)
        assert get(url, trust_proxy=True) == b"proxied"

    monkeypatch.setenv("no_proxy", "wiki.test")
    with pytest.raises(HttpError, match="private or local"):
        get(url, trust_proxy=True)
    assert not inner.requests


@pytest.mark.parametrize("spelling", ["127.0.0.1", "LocalHost", "app.localhost", "127.1", "[::1]"])
def test_loopback_never_goes_through_a_proxy(inner, proxy, spelling):
    with Client() as client:
        assert client.request("GET", inner.url.replace("127.0.0.1", spelling)).body == b"inside"
    assert not proxy.requests


def test_a_site_on_this_machine_does_not_show_its_token_to_the_proxy(project, site, proxy):
    source = {"type": "website", "url": site.url, "headers": {"X-Key": "ours-alone"}, "groups": ["staff"]}
    project.configure({"docs": source}, embedder={"type": "hashing"})
    assert project.refresh()["promoted"]
    assert not proxy.requests


@pytest.mark.parametrize("exempt", ["fd00::7", "[fd00::7]", "::1,fe80::/10, fd00::7"])
def test_no_proxy_may_name_an_ipv6_address(inner, proxy, monkeypatch, exempt):
    monkeypatch.setenv("no_proxy", exempt)
    with Client() as client:
        assert client.request("GET", inner.url.replace("127.0.0.1", "[fd00::7]")).body == b"inside"


def test_a_proxy_that_cannot_be_used_is_explained_and_hinders_no_other_request(inner, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.url.replace("http://", "socks4://me:hunter22@"))
    with Client() as client:
        assert client.request("GET", inner.url).body == b"inside"
        with pytest.raises(HttpError, match=r"must begin with http://, https:// or socks5://$"):
            client.request("GET", inner.url.replace("127.0.0.1", "wiki.test"))
