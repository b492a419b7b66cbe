"""From a message to a short list of actions, and through that list."""

import re

from toolkiln.chat import commands, cues, naming, phrases, proposals, verdicts
from toolkiln.chat.plan import Action, Kind
from toolkiln.chat.turn import Turn
from toolkiln.languages.python.snippets import pasted_code
from toolkiln.model import Request
from toolkiln_prompts import render

_ROUTES: dict[Kind, str] = {
    "new": "new",
    "edit": "run code",
    "test": "run code",
    "keep": "verdicts",
    "why": "failures",
    "publish": "publish",
    "attach": "attach",
}
_NAME = {"type": "string", "maxLength": 64}
_ACTION = {
    "type": "object",
    "properties": {"do": {"type": "string", "enum": proposals.KINDS}, "tool": _NAME, "agent": _NAME},
    "required": ["do"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"actions": {"type": "array", "items": _ACTION, "minItems": 1, "maxItems": proposals.MOST}},
    "required": ["actions"],
    "additionalProperties": False,
}
_TOOLS_SHOWN = 12
_CHARACTERS_READ = 4000


async def understand(turn: Turn) -> str:
    plan, message = turn.plan, turn.plan.message
    if verdicts.read(message, turn.notes):
        plan.actions.insert(0, Action(do="keep", text=message, direct=bool(commands.split(message))))
        return "understood"
    tools = await turn.run(turn.services.authoring.names)
    code, words = pasted_code(message)
    if command := commands.split(message):
        action = commands.parse(*command, tools)
        if action.do in ("edit", "test", "drop") and not action.tool:
            action.tool = naming.mistyped_tool(action.text, tools)
        plan.actions = [action]
    elif code and not words:
        plan.actions = [Action(do="new", text=message)]
    else:
        agents = [agent.name for agent in await turn.run(turn.services.agents.list)]
        plain, rest = await turn.run(phrases.read, words, tools, agents)
        is_read = plain and not (rest or code)
        proposed = [] if is_read else await _propose(turn, tools, agents, words, has_code=bool(code))
        guessed = proposals.checked(proposed, message, tools, has_code=bool(code))
        plan.actions = proposals.merged(guessed, plain, rest, message, has_code=bool(code))
        plan.is_thorough = any(action.do == "edges" for action in plain)
        if plan.action.do == "show" and not _has_tool_to_show(turn, tools):
            plan.action.do = "answer"
        if turn.focus and plan.action.do == "answer":
            turn.turn_to(turn.focus)
    return "understood"


async def choose(turn: Turn) -> str:
    return _ROUTES.get(turn.plan.action.do, "other") if turn.plan.actions else "nothing left"


async def finish(turn: Turn) -> str:
    del turn.plan.actions[0]
    return "next"


def _context(focus: str | None, tools: list[str], message: str) -> str:
    if not tools:
        return ""
    shown = sorted(tools, key=lambda name: name not in message)[:_TOOLS_SHOWN]
    last = f' "It" is {focus}.' if focus in tools else ""
    return f"(Existing tools: {', '.join(shown)}.{last})\n"


def _has_tool_to_show(turn: Turn, tools: list[str]) -> bool:
    if named := turn.plan.action.tool:
        return named in tools or bool(naming.words(named) & naming.words(turn.plan.message))
    return bool(turn.focus) or len(tools) == 1


def _is_only_a_new_tool(words: str, names: list[str]) -> bool:
    said = set(re.findall(r"[\w-]+", words.lower()))
    return cues.describes_a_new_tool(words) and not cues.may_hand_over(words) and said.isdisjoint(map(str.lower, names))


async def _propose(turn: Turn, tools: list[str], agents: list[str], words: str, *, has_code: bool) -> list[Action]:
    is_obvious = _is_only_a_new_tool(words, [*tools, *agents])
    # On a CPU, asking would take longer than the draft.
    if is_obvious and turn.model.is_small:
        return [Action(do="new")]
    if len(words) > _CHARACTERS_READ:
        words = f"{words[: _CHARACTERS_READ // 2]} ... {words[-_CHARACTERS_READ // 2 :]}"
    said = f"{words}\n(with a pasted Python function)" if has_code else words
    prompt = render("understand", context=_context(turn.focus, tools, words), message=said)
    reply = await turn.complete_json(Request("understand", prompt, _SCHEMA, max_tokens=160, is_optional=is_obvious))
    return [Action(do="new")] if is_obvious and reply is None else proposals.actions_in(reply)
