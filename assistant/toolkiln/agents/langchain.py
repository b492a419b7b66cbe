"""An agent's tools as LangChain's."""

import json
from contextvars import ContextVar
from typing import Any, NamedTuple

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import StructuredTool, ToolException

from toolkiln.agents.interrupts import Resumable, Step
from toolkiln.domain.actors import checked_user
from toolkiln.domain.agents import Consent, Offer
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.services import Services
from toolkiln.services.calls.state import Unnamed
from toolkiln.turns.threads import cancellable

_UNNAMED = Unnamed("Give the run a `thread_id` in its config, or pass `conversation` to `langchain_tools`.")


class _Call(NamedTuple):
    id: str | None
    runs: list[Run]
    """The one that it made, once that has succeeded."""


_in_progress: ContextVar[_Call] = ContextVar("call")


class KilnTool(StructuredTool):
    """Plain arguments give the result or raise `ToolException`. A model's tool call always gives a message."""

    def run(self, *args: Any, **options: Any) -> Any:
        _in_progress.set(_Call(options.get("tool_call_id"), runs := list[Run]()))
        try:
            return _with_text(super().run(*args, **options), runs)
        except ToolException as error:
            return self._error_message(error, options.get("tool_call_id"))

    async def arun(self, *args: Any, **options: Any) -> Any:
        _in_progress.set(_Call(options.get("tool_call_id"), runs := list[Run]()))
        try:
            return _with_text(await super().arun(*args, **options), runs)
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
    def run_of(services: Services, arguments: dict[str, Any]) -> Run:
        configurable = ensure_config().get("configurable", {})
        thread, step = configurable.get("thread_id"), Step.running_in(configurable)
        state_in = conversation or (_UNNAMED if thread is None else str(thread))
        # A `user` that is there and empty is a mistake, and must not pass for the operator's own call.
        user = checked_user(configurable["user"]) if "user" in configurable else None
        actor = services.actor.acting_for(step.user(services, user) if step else user)
        own = Services(services.backend, actor, services.job)

        def call(services: Services, consent: Consent | None) -> Run:
            return services.toolbox.call(agent, offer.name, arguments, state_in, consent)

        if step is None:
            return call(own, None)
        call_id = _in_progress.get(_Call(None, [])).id
        identity = step.identity_of([call_id, offer.name, repr(arguments)])
        return Resumable(own, agent, step, identity, call, is_a_models=bool(call_id)).result()

    def result(services: Services, arguments: dict[str, Any]) -> Any:
        try:
            run = run_of(services, arguments)
        except ToolkilnError as error:
            raise ToolException(str(error)) from error
        if not run.ok:
            raise ToolException(run.error)
        _in_progress.get(_Call(None, [])).runs.append(run)
        return {"result": run.result, "printed": run.output} if run.is_of_a_script and run.output else run.result

    def call(**arguments: Any) -> Any:
        return result(services, arguments)

    async def call_async(**arguments: Any) -> Any:
        return await cancellable(services, lambda own: result(own, arguments))

    return KilnTool(
        name=offer.name, description=offer.description, args_schema=offer.input_schema, func=call, coroutine=call_async
    )


def _with_text(output: Any, runs: list[Run]) -> Any:
    """LangChain takes some lists for a message's own blocks, which would let a result pose as an image or a file."""
    if isinstance(output, ToolMessage) and not isinstance(output.content, str):
        output.content = json.dumps(output.content, ensure_ascii=False)
    for run in runs if isinstance(output, ToolMessage) else ():
        output.content = "\n".join([str(output.content), *run.notes_for_a_model])
        output.artifact = list(run.files) or None
    return output
