"""`shop.agents`: the agents service, and talking to an agent. `graph.py` holds the loop."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from toolkiln.domain.actors import Actor
from toolkiln.domain.conversations import new_conversation
from toolkiln.domain.events import Event
from toolkiln.model import Models
from toolkiln.services import Services, agents
from toolkiln.services.backend import Backend, Job
from toolkiln.services.calls.state import Unnamed
from toolkiln.services.calls.toolbox import Toolbox
from toolkiln.turns.runner import checked_message
from toolkiln.turns.running import RunningTurns

if TYPE_CHECKING:
    from langchain_core.tools import StructuredTool

__all__ = ["Agents"]


class Agents(agents.Agents):
    def __init__(self, backend: Backend, actor: Actor, job: Job | None, models: Models, running: RunningTurns) -> None:
        super().__init__(backend, actor, job)
        self._models, self._running = models, running

    def langchain_tools(self, agent: str, conversation: str | None = None) -> "list[StructuredTool]":
        """The agent's tools, for LangChain and LangGraph. Each call runs the version that is live then.

        `ToolContext` state lasts for the `conversation`, or else for the run's `thread_id`. The end user is the run's
        `configurable["user"]`. In a graph with a checkpointer, a call that needs approval is an `interrupt`.
        """
        from toolkiln.agents.langchain import as_tool

        services = Services(self._backend, self._actor, self._job)
        return [as_tool(services, agent, offer, conversation) for offer in self.tools(agent)]

    async def chat(
        self,
        agent: str,
        text: str,
        conversation: str | None = None,
        *,
        history: Sequence[Mapping[str, Any]] | None = None,
        can_ask: bool = True,
        use_tools: bool = True,
        state_in: str | Unnamed | None = None,
        user: str | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Say something to an agent. The turn ends with one `done` event, or raises `ToolkilnError` if it cannot start.

        `history` takes the place of what the conversation remembers: dicts with a `role` (system, user or assistant)
        and `content`. With `can_ask=False` the turn never waits, and a call that needs approval is refused.
        With `use_tools=False` the model is offered no tool, and none runs.
        `state_in` names the conversation whose tool state is used, for a caller that starts a new one with each turn.
        `user` is the end user, whose conversation this then is.
        """
        from toolkiln.agents.history import given_history
        from toolkiln.agents.runner import AgentRunner, NewMessage
        from toolkiln.agents.turn import AgentTurn

        message = NewMessage(checked_message(text), None if history is None else given_history(history))
        found = await asyncio.to_thread(self._use(Toolbox).active, agent)
        model, conversation = self._models.get(found.model), conversation or new_conversation()
        actor, request = self._actor.acting_for(user), self._job.request
        turn = AgentTurn(self._backend, actor, model, conversation, found.name, can_ask=can_ask, request=request)
        turn.use_tools, turn.state_in = use_tools, state_in or conversation
        async with aclosing(self._running.stream(AgentRunner(turn, message))) as events:
            async for event in events:
                yield event
