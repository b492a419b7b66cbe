"""`/mcp/{agent}`: an ordinary route, so that it has the same checks, whose response the MCP server writes."""

import re

from fastapi import Response
from starlette.types import Message, Receive, Scope, Send

from toolkiln.domain.errors import Forbidden
from toolkiln.http.errors import Rejection, response_for
from toolkiln.http.streams import SSE
from toolkiln.http.visit import Visit, guarded_router, needs

router = guarded_router("/mcp", "mcp")

_STOPPED = "This server shut down during the request. A call may have been made: the audit log shows whether."
_LOCAL_PAGE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_OBJECT = {"application/json": {"schema": {"type": "object"}}}


class _Exchange(Response):
    def __init__(self, visit: Visit, agent: str, request_body: bytes) -> None:
        super().__init__()
        self._visit, self._agent = visit, agent
        self._unread: list[Message] = [{"type": "http.request", "body": request_body}]
        self._last_sent: Message | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async def send_and_note(message: Message) -> None:
            await send(message)
            self._last_sent = message

        visit = self._visit
        # As on every route, the body is JSON whatever it was called.
        scope = {**scope, "headers": [*visit.scope["headers"], (b"content-type", b"application/json")]}
        is_endless = visit.headers.get("mcp-method") == "subscriptions/listen"
        with visit.shared.until_shutdown(at_once=is_endless) as shutdown:
            await visit.shared.mcp.handle(visit.desk, self._agent, scope, receive_again, send_and_note)
        if shutdown.cancelled_caught:
            await self._cut_short(scope, receive, send)

    async def _cut_short(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._last_sent is None:
            # Not a 503, which a client or a proxy would send again.
            await response_for(Rejection(500, "stopped", _STOPPED))(scope, receive, send)
        elif self._last_sent.get("more_body") or self._last_sent["type"] == "http.response.start":
            await send({"type": "http.response.body"})


@router.post(
    "/{agent}",
    responses={
        200: {"description": "A JSON-RPC reply.", "content": {SSE: {}}},
        202: {"description": "A notification was heard."},
        "4XX": {"description": "An `Error`, or a JSON-RPC error.", "content": _OBJECT},
    },
    openapi_extra=needs("caller") | {"requestBody": {"required": True, "content": _OBJECT}},
)
async def mcp(visit: Visit, agent: str) -> Response:
    """The agent's tools over streamable HTTP. No session is kept, so there is no GET or DELETE."""
    # The protocol's rule against DNS rebinding. Programs send no `Origin`, and desktop apps a scheme of their own.
    origin = visit.headers.get("origin", "").lower()
    if origin.startswith(("http:", "https:")) and not _LOCAL_PAGE.fullmatch(origin):
        raise Forbidden(f"A web page at {origin[:100]!r} may not use MCP here. Call it from that site's server.")
    request_body = await visit.body()
    await visit.do(visit.desk.services.toolbox.require_agent, agent)
    return _Exchange(visit, agent, request_body)
