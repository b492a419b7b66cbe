"""Looking at tools, taking them away, and answering plain questions."""

from toolkiln.chat import commands, naming
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.domain.events import Message, UserMessage
from toolkiln.domain.tools import Tool
from toolkiln.model import CutOff, Request
from toolkiln.model.replies import without_thoughts
from toolkiln.services.calls import built_in
from toolkiln_prompts import render

_LISTED = 50
_TURNS_RECALLED = 3


async def target(turn: Turn) -> Tool:
    """The tool that the action names, or else the one being talked about."""
    action = turn.plan.action
    name = action.tool or turn.focus
    if name is None and len(names := await turn.run(turn.services.authoring.names)) == 1:
        [name] = names
    if name is None:
        raise ToolkilnError(f"Which tool? {commands.wrong_use(action.do)}")
    tool = await turn.run(turn.services.tools.get, name)
    action.tool = tool.name
    turn.turn_to(tool.name)
    return tool


async def built_in_meant(turn: Turn) -> str | None:
    """The built-in that an attach or a detach names, unless it names a tool in the library."""
    action, names = turn.plan.action, await turn.run(turn.services.authoring.names)
    if action.tool in names and naming.words(action.tool) & naming.words(action.text):
        return None
    name = action.tool if action.direct else action.value
    return name if name in built_in.NAMES and name not in names else None


async def existing_agent(turn: Turn, name: str) -> str | None:
    known = [agent.name for agent in await turn.run(turn.services.agents.list)]
    spellings = {name.lower() + ending for ending in ("", "-agent", "_agent")}
    return name if name in known else next((agent for agent in known if agent.lower() in spellings), None)


async def show_help(turn: Turn) -> None:
    await turn.say(commands.HELP)


async def list_tools(turn: Turn) -> None:
    search = turn.plan.action.text if turn.plan.action.direct else None
    tools = await turn.run(turn.services.tools.list, search=search, limit=_LISTED + 1)
    lines = [
        f"- {tool.name} ({tool.state_in_words()}{''.join(f', on {agent}' for agent in tool.agents)}): {tool.summary}"
        for tool in tools[:_LISTED]
    ]
    if len(tools) > _LISTED:
        lines.append("There are more. Narrow the list with /list WORDS.")
    await turn.say("\n".join(lines) or ("No tool matches." if search else "There are no tools yet. Describe one."))


async def show(turn: Turn) -> None:
    tool = await target(turn)
    examples = await turn.run(turn.services.proof.examples, tool.name)
    lines = [
        f"{tool.name} ({tool.state_in_words()})",
        *tool.facts(),
        *(example.in_words() for example in examples),
    ]
    await turn.say("\n".join(lines), source=tool.source)


async def detach(turn: Turn) -> None:
    named = turn.plan.action.agent
    if named and (name := await built_in_meant(turn)):
        agent = await existing_agent(turn, named) or named
        await turn.run(turn.services.agents.detach, agent, name)
        await turn.say(f"Detached the built-in {name} from the {agent} agent.")
        return
    tool = await target(turn)
    if not named and len(tool.agents) != 1:
        raise ToolkilnError(f"Which agent? {commands.wrong_use('detach')}")
    agent = await existing_agent(turn, named) or named if named else tool.agents[0]
    await turn.run(turn.services.agents.detach, agent, tool.name)
    await turn.say(f"Detached {tool.name} from the {agent} agent.")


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
    await turn.say(f"Deleted {tool.name}.{losers}")


async def answer_question(turn: Turn) -> None:
    # From here on, "that's right" is about this answer.
    turn.notes.runs = []
    transcript = await turn.run(turn.services.conversations.transcript, turn.conversation, _TURNS_RECALLED)
    said = [entry for entry in transcript if isinstance(entry, UserMessage | Message)][:-1]
    context = [f"{'You' if isinstance(entry, Message) else 'User'} said: {entry.text[:300]}" for entry in said]
    if (name := turn.plan.action.tool or turn.focus) and (head := await turn.run(turn.services.authoring.head, name)):
        context.append(f"The tool being talked about:\n{head.source[:2000]}")
    prompt = render("answer", context="".join(f"{line}\n" for line in context), message=turn.plan.action.text)
    pieces: list[str] = []

    def listen(piece: str) -> bool:
        pieces.append(piece)
        turn.stream_out(piece)
        return False

    try:
        await turn.complete(Request("answer", prompt, max_tokens=300), listen)
    except CutOff:
        if not turn.model.is_small:
            raise
        listen(" [cut off]")
    await turn.say(without_thoughts("".join(pieces)).strip() or "The model gave no answer.")
