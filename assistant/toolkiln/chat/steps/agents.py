"""Creating, changing and looking at agents."""

from functools import partial

from toolkiln.chat import commands
from toolkiln.chat.plan import Action
from toolkiln.chat.steps.library import existing_agent
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.agents import Agent, tools_of
from toolkiln.domain.base import show
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.domain.records import PendingKind
from toolkiln.services.agents import check_name

_DONE = {
    "create": "Created the {} agent.",
    "instructions": "The {} agent has its new instructions.",
    "model": "Changed the model of the {} agent.",
    "pause": "Paused the {} agent. It refuses chats and calls until you resume it.",
    "resume": "Resumed the {} agent.",
    "delete": "Deleted the {} agent. Its tools stay in the library.",
}


async def manage_agents(turn: Turn) -> None:
    action, agents = turn.plan.action, turn.services.agents
    if action.verb == "list" or not action.agent:
        lines = [f"- {_in_short(agent)}" for agent in await turn.run(agents.list)]
        await turn.say("\n".join(lines) or "There are no agents yet. /agent create NAME makes one.")
        return
    if action.verb == "create":
        check_name(action.agent)
        await _change(turn, action.agent, [])
        return
    agent = await turn.run(agents.get, await existing_agent(turn, action.agent) or action.agent)
    if action.verb == "show":
        model, instructions = agent.model or "the one in the settings", agent.instructions or "none"
        await turn.say(f"{_in_short(agent)}\nModel: {model}\nInstructions: {instructions}")
    elif action.verb in ("instructions", "model") and not action.value:
        raise ToolkilnError(f"I could not tell what to set. {commands.wrong_use('agent')}")
    else:
        await _change(turn, agent.name, tools_of(agent))


async def _change(turn: Turn, name: str, tools: list[str]) -> None:
    action, agents = turn.plan.action, turn.services.agents
    change = {
        "create": partial(agents.create, name, action.value),
        "instructions": partial(agents.update, name, instructions=action.value),
        "model": partial(agents.update, name, model="" if action.value == "default" else action.value),
        "pause": partial(agents.pause, name),
        "resume": partial(agents.resume, name),
        "delete": partial(agents.delete, name),
    }[action.verb]
    kind: PendingKind = "delete" if action.verb == "delete" else "agent" if action.verb == "create" else "change"
    if answer := turn.answer_to(kind):
        if answer.approved and not set(tools) <= set(answer.approval.subject["tools"]):
            raise Conflict(f"The {name} agent has changed since you were asked. Nothing was done; ask again.")
        if not await turn.settle(answer, change):
            await turn.say("Nothing was changed.")
            return
    elif action.direct or (action.is_plain and kind != "delete"):
        await turn.run(change)
    else:
        raise Paused(kind, _question(action, name, tools), agent=name, tools=tools)
    await turn.say(_DONE[action.verb].format(name))


def _question(action: Action, name: str, tools: list[str]) -> str:
    if action.verb == "delete":
        return f"Delete the {name} agent, with its instructions and memory? It has {', '.join(tools) or 'no tools'}."
    if action.verb in ("instructions", "model"):
        return f"Set the {action.verb} of the {name} agent to {show(action.value)}?"
    return f"{action.verb.capitalize()} the {name} agent?"


def _in_short(agent: Agent) -> str:
    return f"{agent.name}{' (paused)' * agent.paused}: {', '.join(tools_of(agent)) or 'no tools'}"
