"""The agent loop: the model thinks, its calls are made one by one, and their results go back to it.

A call that needs approval ends the run. The answer starts a new one, which finds that call still open in the history.
"""

from collections.abc import Awaitable, Callable

from toolkiln.agents import history
from toolkiln.agents.acting import act
from toolkiln.agents.thinking import give_up, think
from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.dialogue import since_asked
from toolkiln.turns.graph import Graph

Step = Callable[[AgentTurn], Awaitable[None]]

FLOW: dict[Step, list[Step | None]] = {think: [act, None], act: [act, think, give_up], give_up: []}


def what_next(turn: AgentTurn) -> Step | None:
    if history.open_calls(turn.messages):
        return act
    if turn.messages[-1].role == "assistant":
        return None
    steps = sum(said.role == "assistant" for said in since_asked(turn.messages))
    return think if steps < turn.settings.max_agent_steps else give_up


async def run(turn: AgentTurn) -> None:
    if first := what_next(turn):
        await _GRAPH.run(turn, first.__name__)


async def _take(step: Step, turn: AgentTurn) -> Step | None:
    await step(turn)
    return what_next(turn)


_GRAPH = Graph(FLOW, _take)
