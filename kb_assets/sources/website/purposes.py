"""What an address alone says of its purpose: signing in, or reporting an error."""

import re
from urllib.parse import parse_qsl, urlsplit

_SIGN_IN_PATH = re.compile(
    r"/((wp-|user[-_]?|service)?(log|sign)[-_]?(in|on)|sso|saml2?|oauth2?|oidc|openid(-connect)?|adfs|idp"
    r"|auth(orize|enticate)?|sessions?/new|anmelden|connexion)(\.\w+)?([/;]|$)",
    re.I,
)
_SIGN_IN_HOST = re.compile(
    r"^(log[io]n|signin|sso|auth|accounts?|id|idp|identity|adfs|sts)\."
    r"|\.(okta|auth0|onelogin|b2clogin|ciamlogin|amazoncognito|cloudflareaccess)\.com$"
)
_ERROR_PATH = re.compile(
    r"/((\w+[-_])?(errors?|maintenance|unavailable|outage)([-_]?(page|mode|\d+))?|40[04]|50[0-4x]"
    r"|(page[-_]?)?not[-_]?found|oops|sorry|offline|down)(\.\w+)?(/|$)",
    re.I,
)
_ERROR_HOST = re.compile(r"^(status|maintenance|errors?)\.|\.statuspage\.io$")
_HELP_FOLDER = re.compile(r"/(help|hc|docs?|guides?|kb|articles?|manual|faq|support|topics|how-?to)/", re.I)
_WAY_BACK = re.compile(
    r"next|continue|rd|goto|service|destination|came_from|(return|redirect|callback)[-_]?(to|ur[il]|path)?"
)


def starts_signing_in(url: str) -> bool:
    """Whether it is surely a request to sign in: by OAuth, SAML or WS-Federation, or with the way back."""
    names = _parameters(url).keys()
    if names & {"samlrequest", "wtrealm"} or (
        "client_id" in names and names & {"response_type", "redirect_uri"}
    ):
        return True
    return _has_sign_in_name(url) and has_way_back(url)


def is_named_for_signing_in(url: str) -> bool:
    """An article about signing in may have such a name too, so those in a folder of help are left out."""
    return _has_sign_in_name(url) and not _HELP_FOLDER.search(urlsplit(url).path)


def is_named_for_errors(url: str) -> bool:
    parts = urlsplit(url)
    if _ERROR_HOST.search(parts.hostname or "") or "aspxerrorpath" in _parameters(url):
        return True
    return bool(_ERROR_PATH.search(parts.path))


def has_way_back(url: str) -> bool:
    """Whether its query holds an address to return to, such as `?next=/pay`."""
    return any(_WAY_BACK.fullmatch(name) and "/" in value for name, value in _parameters(url).items())


def _has_sign_in_name(url: str) -> bool:
    parts = urlsplit(url)
    return bool(_SIGN_IN_PATH.search(parts.path) or _SIGN_IN_HOST.search(parts.hostname or ""))


def _parameters(url: str) -> dict[str, str]:
    return {name.lower(): value for name, value in parse_qsl(urlsplit(url).query)}
