"""The handlers, which are the same on every transport."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server

from toolkiln.domain.agents import Consent, NeedsConsent, Offer
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.mcp_server import changes, written
from toolkiln.mcp_server.caller import Caller, Context
from toolkiln.mcp_server.consent import Asker
from toolkiln.model.portable import inlined
from toolkiln.turns.threads import cancellable

PROGRESS_SECONDS = 5.0

_MOST_LISTENERS = 256
_LARGEST_IN_JAVASCRIPT = 2**53 - 1

Reply = types.CallToolResult | types.InputRequiredResult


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
            return types.CallToolResult(content=[_text(str(error))], is_error=True)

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
    )


async def _call(caller: Caller, context: Context, params: types.CallToolRequestParams) -> Reply:
    arguments, started = await written.arguments(context, params), anyio.current_time()

    async def run(consent: Consent | None) -> Run:
        signs_of_life = asyncio.create_task(_report_progress(context, started))
        try:
            return await cancellable(
                caller.services,
                lambda own: own.toolbox.call(caller.agent, params.name, arguments, caller.conversation, consent),
            )
        finally:
            signs_of_life.cancel()

    asker = Asker(caller, context, params)
    answer: Consent | types.InputRequiredResult | None = await asker.earlier_answer()
    # The code interpreter may need several approvals in one call.
    while not isinstance(answer, types.InputRequiredResult):
        try:
            return _result(await run(answer))
        except NeedsConsent as need:
            answer = await asker.ask(need.consent)
    return answer


async def _report_progress(context: Context, started: float) -> None:
    """Many clients give up on a call that is silent for a minute."""
    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
        while True:
            await anyio.sleep(PROGRESS_SECONDS)
            seconds = anyio.current_time() - started
            await context.session.report_progress(seconds, message=f"Running for {seconds:.0f} s")


def _tool(offer: Offer) -> types.Tool:
    return types.Tool(
        name=offer.name,
        title=offer.title,
        description=offer.description,
        # Some clients cannot follow a reference.
        input_schema=inlined(offer.input_schema, or_as_it_is=True),
        annotations=types.ToolAnnotations.model_validate(offer.hints) if offer.hints else None,
    )


def _result(run: Run) -> types.CallToolResult:
    notes = [_text(f"Printed:\n{run.output}")] if run.output else []
    notes += [_text(run.masking)] if run.masked else []
    if not run.ok:
        return types.CallToolResult(content=[_text(str(run.error)), *notes], is_error=True)
    text = run.result if isinstance(run.result, str) else json.dumps(run.result, ensure_ascii=False)
    return types.CallToolResult(content=[_text(text), *notes], structured_content=_for_any_client(_structured(run)))


def _structured(run: Run) -> dict[str, Any]:
    # Some clients show their model nothing else, and a script often prints its answer.
    if run.is_of_a_script and run.output:
        return {"result": run.result, "printed": run.output}
    # Before 2026 the protocol allowed only an object here.
    return run.result if isinstance(run.result, dict) else {"result": run.result}


def _for_any_client(value: Any) -> Any:
    """An integer that JavaScript would round goes as text."""
    if isinstance(value, dict):
        return {key: _for_any_client(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_for_any_client, value))
    return str(value) if isinstance(value, int) and abs(value) > _LARGEST_IN_JAVASCRIPT else value


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
