"""Tells a client when its agent's tools change. Any process may change them, so the database is polled."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from mcp import MCPError, types
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from toolkiln.domain.agents import Offer
from toolkiln.domain.errors import ToolkilnError
from toolkiln.mcp_server.caller import Caller, Context

POLL_SECONDS = 1.0


async def current(caller: Caller) -> list[Offer]:
    try:
        return await caller.offers()
    except ToolkilnError:
        return []


async def watch(caller: Caller, seen: list[Offer], tell: Callable[[], Awaitable[None]]) -> None:
    while True:
        await anyio.sleep(POLL_SECONDS)
        if (offers := await current(caller)) != seen:
            seen = offers
            await tell()


async def listen(
    caller: Caller, context: Context, params: types.SubscriptionsListenRequestParams
) -> types.SubscriptionsListenResult:
    """A 2026 client's subscription. It has its own bus, so that it hears of no other agent."""
    bus = InMemorySubscriptionBus()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch, caller, await current(caller), lambda: bus.publish(ToolsListChanged()))
        tasks.start_soon(_end_once_revoked, caller, tasks.cancel_scope)
        result = await ListenHandler(bus)(context, params)
        tasks.cancel_scope.cancel()
        return result
    raise MCPError(types.INVALID_REQUEST, "This token has been revoked.")


async def _end_once_revoked(caller: Caller, scope: anyio.CancelScope) -> None:
    while True:
        await anyio.sleep(POLL_SECONDS)
        with suppress(ToolkilnError):
            if await anyio.to_thread.run_sync(caller.services.tokens.is_mine_revoked):
                scope.cancel()
