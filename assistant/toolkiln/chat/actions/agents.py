"""Creating, changing and looking at agents."""

from functools import partial

from toolkiln.chat.plan import Action
from toolkiln.chat.reading import commands, context, naming
from toolkiln.chat.targets import existing_agent
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain import diffs
from toolkiln.domain.agents import Agent, tools_of
from toolkiln.domain.base import digest_of, show
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.domain.records import PendingKind
from toolkiln.services.agents import check_name

_SETTINGS = ("instructions", "add_instructions", "model")
_SWITCHES = {"pause", "resume"}
_DONE = {
    "create": "Created the {} agent.",
    "add_instructions": "Added that to the instructions of the {} agent.",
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
        await turn.tell("\n".join(lines) or "There are no agents yet. /agent create NAME makes one.")
        return
    if action.verb == "create":
        check_name(action.agent)
        await _change(turn, action.agent, None)
        return
    agent = await turn.run(agents.get, await existing_agent(turn, action.agent) or action.agent)
    if action.verb == "show":
        model, instructions = agent.model or "the one in the settings", agent.instructions or "none"
        await turn.say(f"{_in_short(agent)}\nModel: {model}\nInstructions: {instructions}")
    elif action.verb in _SETTINGS and not action.value:
        raise ToolkilnError(f"I could not tell what to set. {commands.wrong_use('agent')}")
    else:
        await _change(turn, agent.name, agent)


async def _change(turn: Turn, name: str, agent: Agent | None) -> None:
    action, agents = turn.plan.action, turn.services.agents
    tools, was = (tools_of(agent), agent.instructions) if agent else ([], "")
    instructions = f"{was}\n{action.value}".strip() if action.verb == "add_instructions" else action.value
    change = {
        "create": partial(agents.create, name, instructions),
        "model": partial(agents.update, name, model="" if action.value == "default" else action.value),
        "pause": partial(agents.pause, name),
        "resume": partial(agents.resume, name),
        "delete": partial(agents.delete, name),
    }.get(action.verb, partial(agents.update, name, instructions=instructions))
    difference = diffs.of_text(was, instructions) + "\n" if action.verb.endswith("instructions") else None
    kind: PendingKind = "delete" if action.verb == "delete" else "change"
    if answer := turn.answer_to():
        asked = answer.approval.subject
        if answer.approved and not (set(tools) <= set(asked["tools"]) and asked.get("was") in (None, digest_of(was))):
            raise Conflict(f"The {name} agent has changed since you were asked. Nothing was done; ask again.")
        if not await turn.settle(answer, change):
            await turn.tell("Nothing was changed.")
            return
    elif action.direct or action.verb == "create" or action.verb in _SWITCHES & naming.words(action.text):
        await turn.run(change)
    else:
        if difference:
            await turn.say(f"The instructions of the {name} agent would change like this.", source=difference)
        unsure = await turn.run(_is_unsure, turn, was)
        raise Paused(kind, _question(action, name, tools), agent=name, tools=tools, was=digest_of(was), unsure=unsure)
    turn.notes.adopt(agent=name)
    await turn.tell(_DONE[action.verb].format(name), source=difference if action.direct else None)


def _is_unsure(turn: Turn, instructions: str) -> bool:
    action = turn.plan.action
    if action.verb == "model":
        return action.value != "default" and action.value.lower() not in action.text.lower()
    return action.verb == "instructions" and instructions not in context.describe(turn, action.text)


def _question(action: Action, name: str, tools: list[str]) -> str:
    if action.verb == "delete":
        return f"Delete the {name} agent, with its instructions and memory? It has {', '.join(tools) or 'no tools'}."
    if action.verb == "model":
        return f"Set the model of the {name} agent to {show(action.value)}?"
    if action.verb in _SWITCHES:
        return f"{action.verb.capitalize()} the {name} agent?"
    return f"{'Replace' if action.verb == 'instructions' else 'Add to'} the instructions of the {name} agent?"


def _in_short(agent: Agent) -> str:
    return f"{agent.name}{' (paused)' * agent.paused}: {', '.join(tools_of(agent)) or 'no tools'}"
