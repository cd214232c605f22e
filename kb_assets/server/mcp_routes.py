"""MCP's streamable HTTP transport, behind the same tokens as the rest."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp, Receive, Scope, Send

from kb_assets.config.server import ServerSettings
from kb_assets.server.callers import Callers, Groups
from kb_assets.server.guards import host_name
from kb_assets.server.library import Library
from kb_assets.server.rate_limit import RateLimit
from kb_assets.server.refusals import Forbidden
from kb_assets.server.tools import mcp_server

RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"


class _Handover(Response):
    """Leaves the request, whose body is still unread, to another application."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


def public_address(request: Request, settings: ServerSettings) -> str:
    """The server's address as callers see it. Behind a proxy, a request shows http where they used https."""
    return settings.url or str(request.base_url).rstrip("/")


def mcp_routes(
    library: Library, callers: Callers, hosts: Collection[str], settings: ServerSettings
) -> APIRouter:
    limit = RateLimit(settings.mcp_calls_per_minute)

    def admit(context: Context[Any, Any]) -> Groups:
        """Count a call of a tool, and return its caller's groups."""
        request: Any = context.request_context.request
        limit.count(request.headers.get("authorization", "").rpartition(" ")[2] or request.client.host)
        return frozenset(request.state.groups)

    server = mcp_server(library, admit)
    # With no sessions, each call is judged by its own token, and any replica can answer it.
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # Ours does it.
    )

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        async with server.session_manager.run():
            yield

    router = APIRouter(lifespan=running, include_in_schema=False)

    @router.post("/mcp")
    def mcp(request: Request) -> Response:
        origin = request.headers.get("origin")
        if origin is not None and host_name(origin.partition("://")[2]) not in hosts:
            raise Forbidden("Pages of that origin may not call this server. See `server.hosts` in kb.yaml.")
        request.state.groups = callers.groups(request.headers.get("authorization"), over_mcp=True)
        return _Handover(server.session_manager.handle_request)

    if oidc := settings.oidc:

        @router.get(RESOURCE_METADATA)
        def where_to_sign_in(request: Request) -> dict[str, object]:
            """RFC 9728."""
            scopes = {"scopes_supported": oidc.scopes} if oidc.scopes else {}
            resource = f"{public_address(request, settings)}/mcp"
            return {"resource": resource, "authorization_servers": [oidc.issuer], **scopes}

    return router
