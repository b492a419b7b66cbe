"""One agent or the workbench, for the one client that started this process."""

import secrets
from contextlib import AbstractAsyncContextManager
from typing import Any, cast

import anyio
from mcp import types
from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server

from toolkiln.desk import Desk
from toolkiln.mcp_server import changes, written
from toolkiln.mcp_server.caller import Caller, Context
from toolkiln.mcp_server.server import build


def serve_stdio(desk: Desk, agent: str, conversation: str | None = None) -> None:
    """Until stdin closes. Meanwhile the SDK points stdout at stderr, so a stray print cannot break the protocol."""
    anyio.run(serve_connection, desk, agent, _stdio(), conversation)


def serve_workbench(desk: Desk) -> None:
    # Imported late, since it brings all of chat.
    from toolkiln.mcp_server import workbench

    async def serve(server: Server[Any]) -> None:
        async with _stdio() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve, workbench.build(desk))


def _stdio() -> AbstractAsyncContextManager[Any]:
    # The SDK only iterates over its stdin.
    return stdio_server(cast(anyio.AsyncFile[str], written.stdin_lines()))


async def serve_connection(
    desk: Desk, agent: str, transport: AbstractAsyncContextManager[Any], conversation: str | None = None
) -> None:
    caller = Caller(desk.services, agent, conversation or f"mcp-{secrets.token_hex(16)}")
    server = build(lambda _context: caller, desk.agents.get(agent).instructions or None)
    at_start = await changes.current(caller)
    async with transport as (incoming, outgoing), anyio.create_task_group() as tasks:

        async def on_handshake(context: Context, _params: types.NotificationParams) -> None:
            # Older clients do not subscribe: they expect to be told.
            tasks.start_soon(changes.watch, caller, at_start, context.session.send_tool_list_changed)

        server.add_notification_handler("notifications/initialized", types.NotificationParams, on_handshake)
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        await server.run(incoming, outgoing, options)
        tasks.cancel_scope.cancel()
