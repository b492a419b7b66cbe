"""Giving a published tool, or a built-in, to an agent."""

from toolkiln.chat.plan import Action
from toolkiln.chat.reading import commands
from toolkiln.chat.targets import built_in_meant, existing_agent, target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.agents import check_name


async def attach(turn: Turn) -> str:
    action, agents = turn.plan.action, turn.services.agents
    if await turn.is_declined("agent"):
        await turn.tell("No agent was created, and nothing was attached.")
        return turn.plan.finish()
    if not action.agent:
        raise ToolkilnError(f"Which agent? {commands.wrong_use('attach')}")
    answer = turn.answer_to("agent")
    agent, built_in = await existing_agent(turn, action.agent), await built_in_meant(turn)
    tool = None if built_in else await target(turn)
    what, is_unpublished = tool.name if tool else built_in or "", tool is not None and tool.live_version is None
    # Naming the live version is no wish to stay on it, and attaching again does not undo a pin.
    version = tool.pins.get(agent or "") if tool else None
    if tool and action.numbers and action.numbers[-1] != (version or tool.live_version or tool.version):
        version = (await turn.run(turn.services.history.once_published, what, action.numbers[-1])).version
    if is_unpublished and not action.direct and not answer:
        turn.plan.actions.insert(0, Action(do="publish", tool=what))
        return "done"
    if agent is None and not is_unpublished and not answer:
        check_name(action.agent)
        question = f"There is no agent named {action.agent} yet. Create it, and attach {what}?"
        raise Paused("agent", question, tool=what, agent=action.agent)
    name = agent or action.agent
    await turn.stage("attach", "started", what, agent=name)
    if is_unpublished:
        raise ToolkilnError(f"{what} has not been published, so no agent can have it. /publish {what} first.")
    if answer:
        await turn.settle(answer, lambda: agent or agents.create(name))
    await turn.run(agents.attach, name, what, version=version)
    await turn.stage("attach", "passed", what, agent=name)
    attached = f"{what} v{version or tool.live_version}" if tool else f"the built-in {what}"
    turn.notes.adopt(agent=name)
    await turn.tell(f"Attached {attached} to the {name} agent." + " It is pinned to that version." * bool(version))
    return turn.plan.finish()
