"""Streamable HTTP for any agent. No request depends on an earlier one, so any replica can take it."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from toolkiln.desk import Desk
from toolkiln.mcp_server.caller import Caller, Context
from toolkiln.mcp_server.server import build
from toolkiln.services.calls.state import Unnamed
from toolkiln_sandbox import limits

_CALLER = "toolkiln.caller"
_SESSION = "mcp-session-id"
_UNNAMED = Unnamed("Add ?conversation=ID to the server's URL, with an ID of its own for each conversation.")


class McpApp:
    """Whoever mounts this checks the token, holds `lifespan()` open, and passes each request to `handle`."""

    _manager: StreamableHTTPSessionManager

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        self._manager = StreamableHTTPSessionManager(
            build(_caller_of), stateless=True, max_request_body_size=limits.INPUT_BYTES + limits.MB
        )
        async with self._manager.run():
            yield

    async def handle(self, desk: Desk, agent: str, scope: Scope, receive: Receive, send: Send) -> None:
        """`ToolContext` state lasts for `?conversation=ID`, or else for an older client's session."""
        request = Request(scope)
        session = request.headers.get(_SESSION)
        conversation = request.query_params.get("conversation") or session
        needs_session = not session and request.headers.get("mcp-protocol-version") not in MODERN_PROTOCOL_VERSIONS

        async def send_with_session(message: Message) -> None:
            # Nothing is kept about a session: its id only names a conversation of this actor's.
            if needs_session and message["type"] == "http.response.start" and message["status"] == 200:
                MutableHeaders(scope=message)[_SESSION] = secrets.token_hex(16)
            await send(message)

        caller = Caller(desk.services, agent, conversation or _UNNAMED)
        await self._manager.handle_request({**scope, _CALLER: caller}, receive, send_with_session)


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.scope[_CALLER]
    return caller
