"""One spelling for each address. A path here runs from the first slash to the end of the query."""

import re
from functools import lru_cache
from urllib.parse import quote, urljoin, urlsplit

_PORTS = {"http": 80, "https": 443}
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_SAFE = "%/:@!$&'()*+,;="
# Parameters that say how a visitor came, and never which page it is.
_TRACKING = re.compile(r"(utm(_\w+)?|gclid|fbclid|msclkid|mc_[ce]id|_ga|_gl|phpsessid|jsessionid)(=|$)", re.I)


def normalize(url: str) -> str | None:
    """Without its fragment. None if it is not a web address, or has a user name in it."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        path = _escape(parts.path.replace("\\", "/"), _SAFE)
        query = _escape(parts.query, _SAFE + "?[]")
    except ValueError:
        return None
    if parts.scheme not in _PORTS or "@" in parts.netloc or not re.fullmatch(r"[\w.:-]+", host):
        return None
    host = f"[{host}]" if ":" in host else host
    origin = f"{parts.scheme}://{host}" + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")
    if "/." in path:
        path = urljoin(origin, f"/.{path}").removeprefix(origin)
    query = "&".join(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return origin + (path or "/") + (f"?{query}" if query else "")


def resolve(base: str, link: str) -> str | None:
    link = link.partition("#")[0].strip()
    if link and link[0] != "?":
        # Pages share their navigation, so most links have been resolved before from the same folder.
        base = split(base)[0] if link[0] == "/" else bare(base).rpartition("/")[0] + "/"
    return _resolve(base, link)


@lru_cache(maxsize=1 << 15)
def _resolve(base: str, link: str) -> str | None:
    try:
        return normalize(urljoin(base, link))
    except ValueError:
        return None


def split(url: str) -> tuple[str, str]:
    """The origin and the path of a normalized address."""
    slash = url.index("/", len("https://"))
    return url[:slash], url[slash:]


@lru_cache(maxsize=1 << 15)
def path_on(site: str, url: str | None) -> str | None:
    """The path of `url` if it is on the same host as `site`, with or without `www.` and TLS."""
    if url is None:
        return None
    origin, path = split(url)
    return path if _host(origin) == _host(split(site)[0]) else None


def bare(url: str) -> str:
    """Without its query, which is also how an address is shown in a message: a query may hold a token."""
    return url.partition("?")[0]


def _host(origin: str) -> str:
    return origin.partition("://")[2].removeprefix("www.")


def _escape(text: str, safe: str) -> str:
    return re.sub(r"%([0-9A-Fa-f]{2})?", _one_spelling, quote(text, safe))


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[1] or "25", 16))
    return character if _UNRESERVED.match(character) else f"%{ord(character):02X}"
