"""The tool and the agent that the action in hand is about."""

from toolkiln.chat.reading import commands, naming
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Tool
from toolkiln.services.calls import built_in


async def tool_in_hand(turn: Turn) -> str | None:
    """The one that the action names, or else the one being talked about, or else the only one."""
    if name := turn.plan.action.tool or turn.focus:
        return name
    names = await turn.run(turn.services.authoring.names)
    return names[0] if len(names) == 1 else None


async def target(turn: Turn) -> Tool:
    action = turn.plan.action
    if (name := await tool_in_hand(turn)) is None:
        raise ToolkilnError(f"Which tool? {commands.wrong_use(action.do)}")
    tool = await turn.run(turn.services.tools.get, name)
    action.tool = tool.name
    turn.turn_to(tool.name)
    if action.direct:
        turn.notes.adopt(tool.name)
    return tool


async def built_in_meant(turn: Turn) -> str | None:
    """The built-in that an attach or a detach names, unless the library has a tool of that name."""
    name = turn.plan.action.tool
    return name if name in built_in.NAMES and name not in await turn.run(turn.services.authoring.names) else None


async def agent_in_hand(turn: Turn) -> str | None:
    """As it is spelled in the store, if it exists. A detach may leave out a tool's only agent."""
    action = turn.plan.action
    if action.agent:
        return await existing_agent(turn, action.agent) or action.agent
    if action.do == "detach" and not await built_in_meant(turn) and len(agents := (await target(turn)).agents) == 1:
        return agents[0]
    return None


async def existing_agent(turn: Turn, name: str) -> str | None:
    known = [agent.name for agent in await turn.run(turn.services.agents.list)]
    return name if name in known else naming.agent_like(name, known)
