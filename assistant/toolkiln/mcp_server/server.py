"""The handlers, which are the same on every transport."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server

from toolkiln.domain.agents import Consent, NeedsConsent, Offer
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.mcp_server import changes, results, written
from toolkiln.mcp_server.caller import Caller, Context
from toolkiln.mcp_server.consent import Asker
from toolkiln.mcp_server.progress import signs_of_life
from toolkiln.mcp_server.results import Reply
from toolkiln.model.portable import inlined
from toolkiln.turns.threads import cancellable

_MOST_LISTENERS = 256


def build(caller_of: Callable[[Context], Caller], instructions: str | None = None) -> Server[Any]:
    listeners = anyio.CapacityLimiter(_MOST_LISTENERS)

    async def list_tools(context: Context, _params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        try:
            return types.ListToolsResult(tools=list(map(_tool, await caller_of(context).offers())))
        except ToolkilnError as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from None

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Reply:
        try:
            return await _call(caller_of(context), context, params)
        except NotFound as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except ToolkilnError as error:
            return results.of_refusal(error)

    async def listen(
        context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        if not listeners.available_tokens:
            raise MCPError(types.INTERNAL_ERROR, f"{_MOST_LISTENERS} clients are listening already. Try again later.")
        async with listeners:
            return await changes.listen(caller_of(context), context, params)

    return Server(
        "toolkiln",
        version=version("toolkiln"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=listen,
        **results.handlers(lambda context: caller_of(context).services),
    )


async def _call(caller: Caller, context: Context, params: types.CallToolRequestParams) -> Reply:
    arguments, started = await written.arguments(context, params), anyio.current_time()

    async def run(consent: Consent | None) -> Run:
        with signs_of_life(context, started):
            return await cancellable(
                caller.services,
                lambda own: own.toolbox.call(caller.agent, params.name, arguments, caller.conversation, consent),
            )

    asker = Asker(caller, context, params)
    answer: Consent | types.InputRequiredResult | None = await asker.earlier_answer()
    # The code interpreter may need several approvals in one call.
    while not isinstance(answer, types.InputRequiredResult):
        try:
            return await anyio.to_thread.run_sync(results.of, await run(answer), caller.services)
        except NeedsConsent as need:
            answer = await asker.ask(need.consent)
    return answer


def _tool(offer: Offer) -> types.Tool:
    return types.Tool(
        name=offer.name,
        title=offer.title,
        description=offer.description,
        # Some clients cannot follow a reference.
        input_schema=inlined(offer.input_schema, or_as_it_is=True),
        annotations=types.ToolAnnotations.model_validate(offer.hints) if offer.hints else None,
    )
