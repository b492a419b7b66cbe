"""`toolkiln mcp --workbench`: the workbench's tools, and the way from its questions to a person."""

import secrets
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server

from toolkiln.chat.workbench import Waiting, Workbench
from toolkiln.desk import Desk
from toolkiln.domain.errors import Forbidden, ToolkilnError
from toolkiln.domain.events import Done
from toolkiln.domain.records import Approval
from toolkiln.mcp_server import eliciting, results, written
from toolkiln.mcp_server.caller import Context
from toolkiln.mcp_server.progress import signs_of_life
from toolkiln.mcp_server.results import Reply
from toolkiln.mcp_server.workbench import tools
from toolkiln.turns.threads import cancellable
from toolkiln_prompts import render

_DECLINED = "The user declined, so that was not done. Ask them what they want instead."


def build(desk: Desk) -> Server[Any]:
    """`desk` is the person's, and only their answers use it."""
    bench = Workbench(desk.backend)
    person = _Person(desk)

    async def list_tools(_context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await anyio.to_thread.run_sync(tools.listed, bench))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Reply:
        if params.name not in tools.NAMES:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. Use one of: {', '.join(tools.NAMES)}.")
        try:
            return await _call(bench, person, context, params)
        except ToolkilnError as error:
            return results.of_refusal(error)

    return Server(
        "toolkiln-workbench",
        version=version("toolkiln"),
        instructions=render("workbench", brief=bench.brief())[0].text,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **results.handlers(lambda _context: bench.services),
    )


class _Person:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._put: dict[str, Approval] = {}
        """By the state that a 2026 client sends back, so that it can answer only what it was asked."""
        self._left_open: dict[str, Approval] = {}
        """By the call that waits, for an answer that is given elsewhere."""

    async def refuse_if_declined(self, call: str) -> None:
        """Only once, since the person may change their mind."""
        if (asked := self._left_open.pop(call, None)) is None:
            return
        if await anyio.to_thread.run_sync(self._desk.services.questions.was_declined, asked.conversation, asked.kind):
            raise Forbidden(_DECLINED)

    async def ask(self, context: Context, call: str, approval: Approval) -> Reply | None:
        """None for a yes."""
        if not eliciting.can_ask(context):
            self._left_open[call] = approval
            return _still_waiting(approval)
        self._put[state := secrets.token_hex(16)] = approval
        answer = await eliciting.put(context, approval.in_full, state)
        return answer if isinstance(answer, types.InputRequiredResult) else await self.hear(state, answer)

    async def hear(self, state: str, answer: object) -> Reply | None:
        if (approval := self._put.pop(state, None)) is None:
            raise Forbidden("That question is not open. Call the tool again.")
        if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
            return _still_waiting(approval)
        async for event in self._desk.chat.decide(approval.id, eliciting.is_a_yes(answer), unattended=True):
            if isinstance(event, Done) and event.error:
                raise ToolkilnError(event.error)
        if not eliciting.is_a_yes(answer):
            raise Forbidden(_DECLINED)
        return None


async def _call(bench: Workbench, person: _Person, context: Context, params: types.CallToolRequestParams) -> Reply:
    arguments, state = await written.arguments(context, params) or {}, params.request_state
    started = anyio.current_time()
    call = f"{params.name} {sorted(arguments.items())}"
    await person.refuse_if_declined(call)
    reply = await person.hear(state, eliciting.answer_in(params)) if state else None
    while reply is None:
        try:
            with signs_of_life(context, started):
                return await cancellable(bench.services, lambda own: tools.call(bench, own, params.name, arguments))
        except Waiting as waiting:
            reply = await person.ask(context, call, waiting.approval)
    return reply


def _still_waiting(approval: Approval) -> types.CallToolResult:
    words = (
        "Not done yet: this is waiting for the user. Ask them to read it in `toolkiln approvals list`, and to run "
        f"`toolkiln approvals approve {approval.id}` themselves. Then make this call again."
    )
    return types.CallToolResult(
        content=[results.text(words)], structured_content={"status": "waiting", "approval": approval.id, "next": words}
    )
