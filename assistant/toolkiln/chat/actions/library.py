"""Looking at tools, renaming them and taking them away."""

from toolkiln.chat.reading import commands, context, naming
from toolkiln.chat.targets import agent_in_hand, built_in_meant, target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.errors import Conflict, ToolkilnError

_LISTED = 50


async def list_tools(turn: Turn) -> None:
    search = (turn.plan.action.text if turn.plan.action.direct else turn.plan.action.value) or None
    tools = await turn.run(turn.services.tools.list, search=search, limit=_LISTED + 1)
    lines = [
        f"- {tool.name} ({tool.state_in_words()}{''.join(f', on {agent}' for agent in tool.agents)}): {tool.summary}"
        for tool in tools[:_LISTED]
    ]
    if len(tools) > _LISTED:
        lines.append("There are more. Narrow the list with /list WORDS.")
    await turn.tell("\n".join(lines) or ("No tool matches." if search else "There are no tools yet. Describe one."))


async def show(turn: Turn) -> None:
    tool = await target(turn)
    examples = await turn.run(turn.services.proof.examples, tool.name)
    lines = [f"{tool.name} ({tool.state_in_words()})", *tool.facts(), *(one.in_words() for one in examples)]
    await turn.say("\n".join(lines), source=tool.source)


async def rename(turn: Turn) -> None:
    action, tool = turn.plan.action, await target(turn)
    old, new, notes = tool.name, action.value.strip("`'\" "), turn.notes
    if not new:
        raise commands.wrong_use("rename")
    callers = f" These agents will call it by the new name: {', '.join(tool.agents)}." if tool.agents else ""
    is_theirs = naming.is_in(new, await turn.run(context.users_words, turn))
    question = Paused("change", f"Rename {old} to {new}?{callers}", tool=old, unsure=not is_theirs)
    if not await turn.change_if_agreed(lambda: turn.services.tools.rename(old, new), question):
        await turn.tell(f"{old} keeps its name.")
        return
    for later in turn.plan.actions:
        later.tool = new if later.tool == old else later.tool
    turn.focus, notes.held = new, [new if name == old else name for name in notes.held]
    notes.drafts = {new if name == old else name: assumed for name, assumed in notes.drafts.items()}
    notes.adopt(new)
    notes.forget_results()
    await turn.tell(f"Renamed {old} to {new}, with its examples, history and agents.")


async def detach(turn: Turn) -> None:
    name = await built_in_meant(turn) or (await target(turn)).name
    if (agent := await agent_in_hand(turn)) is None:
        raise ToolkilnError(f"Which agent? {commands.wrong_use('detach')}")
    await turn.run(turn.services.agents.detach, agent, name)
    await turn.tell(f"Detached {name} from the {agent} agent.")


async def delete(turn: Turn) -> None:
    if await turn.is_declined("delete"):
        await turn.say("Nothing was deleted.")
        return
    tool, agreed = await target(turn), turn.answer.approval.subject if turn.answer else None

    def delete_if_unchanged() -> None:
        deleted = turn.services.tools.delete(tool.name)
        if agreed and (deleted.digest != agreed["digest"] or not set(deleted.agents) <= set(agreed["agents"])):
            raise Conflict(f"{tool.name} has changed since you were asked. Nothing was deleted; ask again.")

    losers = f" These agents lose it: {', '.join(tool.agents)}." if tool.agents else ""
    text = f"Delete {tool.name}, with its {count(tool.version, 'version')} and its examples?{losers}"
    question = Paused("delete", text, tool=tool.name, digest=tool.digest, agents=tool.agents)
    await turn.change_if_agreed(delete_if_unchanged, question)
    turn.focus = None
    turn.notes.forget_results()
    await turn.tell(f"Deleted {tool.name}.{losers}")
