"""Looking at tools, renaming them and taking them away."""

from functools import partial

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
    lines = [
        f"{tool.name} ({tool.state_in_words()})",
        *tool.facts(),
        *(example.in_words() for example in examples),
    ]
    await turn.say("\n".join(lines), source=tool.source)


async def rename(turn: Turn) -> None:
    action, answer, tool = turn.plan.action, turn.answer_to("change"), await target(turn)
    old, new, notes = tool.name, action.value.strip("`'\" "), turn.notes
    if not new:
        raise commands.wrong_use("rename")
    change = partial(turn.services.tools.rename, old, new)
    if action.direct:
        await turn.run(change)
    elif not answer:
        callers = f" These agents will call it by the new name: {', '.join(tool.agents)}." if tool.agents else ""
        is_theirs = naming.is_in(new, await turn.run(context.users_words, turn))
        raise Paused("change", f"Rename {old} to {new}?{callers}", tool=old, unsure=not is_theirs)
    elif not await turn.settle(answer, change):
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
    tools, answer = turn.services.tools, turn.answer_to("delete")
    if answer and not answer.approved:
        await turn.settle(answer)
        await turn.say("Nothing was deleted.")
        return
    tool = await target(turn)
    losers = f" These agents lose it: {', '.join(tool.agents)}." if tool.agents else ""
    if answer:
        agreed = answer.approval.subject

        def delete_if_unchanged() -> None:
            deleted = tools.delete(tool.name)
            if deleted.digest != agreed["digest"] or not set(deleted.agents) <= set(agreed["agents"]):
                raise Conflict(f"{tool.name} has changed since you were asked. Nothing was deleted; ask again.")

        await turn.settle(answer, delete_if_unchanged)
    elif turn.plan.action.direct:
        await turn.run(tools.delete, tool.name)
    else:
        question = f"Delete {tool.name}, with its {count(tool.version, 'version')} and its examples?{losers}"
        raise Paused("delete", question, tool=tool.name, digest=tool.digest, agents=tool.agents)
    turn.focus = None
    turn.notes.forget_results()
    await turn.tell(f"Deleted {tool.name}.{losers}")
