"""An agent's tools as LangChain's."""

import json
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import StructuredTool, ToolException

from toolkiln.domain.agents import Offer
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services import Services
from toolkiln.services.calls import built_in
from toolkiln.services.calls.state import Unnamed
from toolkiln.turns.threads import cancellable

_UNNAMED = Unnamed("Give the run a `thread_id` in its config, or pass `conversation` to `langchain_tools`.")
# What a model is told beside the result of the call in progress.
_notes: ContextVar[list[str]] = ContextVar("notes")


class KilnTool(StructuredTool):
    """Plain arguments give the result or raise `ToolException`. A model's tool call always gives a message."""

    def run(self, *args: Any, **options: Any) -> Any:
        _notes.set(notes := list[str]())
        try:
            return _with_text(super().run(*args, **options), notes)
        except ToolException as error:
            return self._error_message(error, options.get("tool_call_id"))

    async def arun(self, *args: Any, **options: Any) -> Any:
        _notes.set(notes := list[str]())
        try:
            return _with_text(await super().arun(*args, **options), notes)
        except ToolException as error:
            return self._error_message(error, options.get("tool_call_id"))

    # The inherited two name `self`, `config` and `run_manager`, and so would swallow arguments of those names.
    def _run(self, /, *args: Any, **arguments: Any) -> Any:
        assert self.func
        return self.func(*args, **arguments)

    async def _arun(self, /, *args: Any, **arguments: Any) -> Any:
        assert self.coroutine
        return await self.coroutine(*args, **arguments)

    def _error_message(self, error: ToolException, call_id: str | None) -> ToolMessage:
        # A ToolNode would let the exception end the graph.
        if call_id is None:
            raise error
        return ToolMessage(f"Error: {error}", tool_call_id=call_id, name=self.name, status="error")


def as_tool(services: Services, agent: str, offer: Offer, conversation: str | None) -> StructuredTool:
    def result(services: Services, arguments: dict[str, Any], conversation: str | Unnamed) -> Any:
        try:
            run = services.toolbox.call(agent, offer.name, arguments, conversation)
        except ToolkilnError as error:
            raise ToolException(str(error)) from error
        if not run.ok:
            raise ToolException(run.error)
        if run.masked:
            _notes.get([]).append(run.masking)
        is_script = offer.kind == "builtin" and offer.name == built_in.INTERPRETER
        return {"result": run.result, "printed": run.output} if is_script and run.output else run.result

    def call(**arguments: Any) -> Any:
        return result(services, arguments, conversation or _thread_id())

    async def call_async(**arguments: Any) -> Any:
        current = conversation or _thread_id()
        return await cancellable(services, lambda own: result(own, arguments, current))

    return KilnTool(
        name=offer.name, description=offer.description, args_schema=offer.input_schema, func=call, coroutine=call_async
    )


def _thread_id() -> str | Unnamed:
    thread = ensure_config().get("configurable", {}).get("thread_id")
    return _UNNAMED if thread is None else str(thread)


def _with_text(output: Any, notes: list[str]) -> Any:
    """LangChain takes some lists for a message's own blocks, which would let a result pose as an image or a file."""
    if isinstance(output, ToolMessage) and not isinstance(output.content, str):
        output.content = json.dumps(output.content, ensure_ascii=False)
    if isinstance(output, ToolMessage) and notes:
        output.content = "\n".join([str(output.content), *notes])
    return output
