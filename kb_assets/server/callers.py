"""Who is calling. Groups come from a verified token, and from nothing else in a request."""

import hashlib
import hmac
from collections.abc import Callable, Sequence

from kb_assets.config import Edition
from kb_assets.config.server import ServerSettings
from kb_assets.model.errors import ConfigError
from kb_assets.server.oidc import Issuer
from kb_assets.server.refusals import Unauthenticated

Groups = frozenset[str]


class Callers:
    def __init__(
        self,
        settings: ServerSettings,
        editions: Sequence[Edition],
        holds_members_content: Callable[[], bool],
        *,
        on_loopback: bool,
    ) -> None:
        """`holds_members_content` is asked before anyone who may be no member is let in."""
        if not (on_loopback or settings.authenticates):
            raise ConfigError(
                "Beyond loopback, `kb serve` needs `server.api_keys` or `server.oidc` in kb.yaml. "
                "To expose the webhook receiver alone, add --hooks-only."
            )
        is_exposed = bool(settings.host_names) or not on_loopback
        self._holds_members_content = holds_members_content
        self._content_decides = is_exposed and settings.require_token is None
        self._needs_token = settings.require_token or (
            self._content_decides and any(map(_is_for_members, editions))
        )
        if self._needs_token and not settings.authenticates:
            raise ConfigError(
                "Under `server.hosts`, anyone could read what a source shares with all of its members. Add "
                "`server.api_keys` or `server.oidc`, or `server.require_token: false` if the proxy signs callers in."
            )
        if settings.oidc and settings.oidc.guests and any(map(_is_for_members, editions)):
            raise ConfigError(
                "With `server.oidc.guests`, guests could read what a source shares with its members only. "
                "Remove it, or serve a knowledge base with `audience: external` alone, with --kb."
            )
        # An MCP client signs in only once it has been refused.
        self._asks_assistants_to_sign_in = settings.oidc is not None and settings.require_token is not False
        self._keys = [(_digest(its.key.get_secret_value()), its.groups) for its in settings.api_keys.values()]
        self._issuer = Issuer(settings.oidc) if settings.oidc else None

    def groups(self, authorization: str | None, *, over_mcp: bool = False) -> Groups:
        """Of whoever sent this Authorization header. It may wait for the issuer."""
        if authorization is None:
            if self._refuses_anonymous(over_mcp):
                raise Unauthenticated("This server needs a token. Send `Authorization: Bearer TOKEN`.")
            return frozenset()
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            raise Unauthenticated("Send the token as `Authorization: Bearer TOKEN`.")
        given = _digest(token)
        if matches := [groups for key, groups in self._keys if hmac.compare_digest(key, given)]:
            return frozenset(matches[0])
        if self._issuer is None:
            raise Unauthenticated("The token is not valid.")
        return self._issuer.groups(token, self._holds_members_content)

    def _refuses_anonymous(self, over_mcp: bool) -> bool:
        if self._needs_token or (over_mcp and self._asks_assistants_to_sign_in):
            return True
        return self._content_decides and self._holds_members_content()


def _is_for_members(edition: Edition) -> bool:
    """Inside a company, a source with permissions marks as public what any signed-in member may read."""
    sources = edition.sources.values()
    return edition.audience != "external" and any(source.settings.has_permissions for source in sources)


def _digest(key: str) -> bytes:
    """Of one length, so that the time of a comparison does not tell a key's."""
    return hashlib.sha256(key.encode()).digest()
