"""Slash commands: the same actions as chat, with no model needed to understand them."""

import re
from difflib import get_close_matches
from typing import get_args

from toolkiln.chat.plan import Action, Verb
from toolkiln.chat.reading import connections, naming
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.calls import built_in

USAGE = {
    "new": "/new WHAT IT DOES",
    "edit": "/edit [TOOL] THE CHANGE",
    "test": "/test [TOOL] [INPUT [-> EXPECTED]]",
    "publish": "/publish [TOOL]",
    "attach": "/attach [TOOL] to AGENT",
    "detach": "/detach [TOOL] from AGENT",
    "delete": "/delete TOOL",
    "rename": "/rename [TOOL] NEW_NAME",
    "list": "/list [WORDS]",
    "show": "/show [TOOL]",
    "find": "/find WHAT IT DOES",
    "examples": "/examples [TOOL]",
    "keep": "/keep [all | NUMBERS | [NUMBER] should be VALUE]",
    "drop": "/drop [TOOL] EXAMPLE_NUMBER",
    "carry": "/carry [TOOL]",
    "edges": "/edges [TOOL]",
    "diff": "/diff [TOOL] [OLD [NEW]]",
    "versions": "/versions [TOOL]",
    "rollback": "/rollback [TOOL] [VERSION]",
    "why": "/why [TOOL] [fix]",
    "export": "/export [TOOL [FOLDER]]",
    "import": "/import FILE | FOLDER | CONNECTION [OPERATIONS]",
    "agents": "/agents",
    "agent": "/agent show|create|instructions|add_instructions|model|pause|resume|delete NAME [TEXT]",
    "connect": connections.USAGE,
    "connections": "/connections",
    "retry": "/retry",
    "help": "/help",
}
HELP = "\n".join(
    [
        "Describe a tool and give an example, such as: a tool that doubles a number; 4 should give 8.",
        'Test input can be JSON, a=1 b=2, f(1, 2) or plain words, with "gives" or -> before the expected value.',
        'You can also say that it "should raise an error", "should have plan=pro" or "just has to run".',
        "These commands need no model to understand them:",
        *(f"  {usage}" for usage in USAGE.values()),
    ]
)

_COMMAND = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)
_VERSION = re.compile(r"[vV]?[0-9]{1,9}")
_FILLER = {"to", "from", "the", "agent", "tool", "it"}


def split(text: str) -> tuple[str, str] | None:
    command = _COMMAND.fullmatch(text.strip())
    return (command[1].lower(), command[2] or "") if command else None


def parse(name: str, rest: str, tools: list[str]) -> Action:
    if name not in USAGE:
        nearest = get_close_matches(name[:50], USAGE, n=1)
        hint = f"Did you mean /{nearest[0]}?" if nearest else "/help lists them."
        raise ToolkilnError(f"There is no command /{name[:50]}. {hint}")
    if name == "retry":
        raise wrong_use(name)
    if name in ("agent", "agents"):
        return _about_agents(rest)
    if name == "connect":
        return Action(do="connect", connection=connections.typed(rest), direct=True)
    return _about_tools(name, rest, tools)


def _about_tools(name: str, rest: str, tools: list[str]) -> Action:
    action = Action.model_validate({"do": name, "text": rest, "direct": True})
    words = rest.split()
    if name in ("attach", "detach"):
        action.tool, action.agent = _tool_and_agent(name, words, [*tools, *built_in.NAMES])
    elif name in ("diff", "rollback"):
        action.tool, action.numbers = _tool_and_versions(name, words, tools)
    elif name in ("why", "export"):
        action.tool, action.value = _tool_and_rest(name, rest, tools)
        action.fix = name == "why" and action.value.startswith("fix")
    elif name == "rename":
        action.tool, action.value = _old_and_new(words)
    elif name in ("publish", "delete", "show", "examples", "carry", "edges", "versions"):
        if len(words) > 1 or (name == "delete" and not words):
            raise wrong_use(name)
        action.tool = next(iter(words), None)
    elif name in ("edit", "test", "drop") and words:
        action.tool, action.text = _leading_tool(rest, tools)
        action.tool = action.tool or naming.mistyped_tool(action.text, tools)
        action.numbers = list(map(int, re.findall(r"\A[0-9]{1,18}\Z", action.text))) if name == "drop" else []
    if name in ("new", "edit", "find", "import") and not action.text.strip("\"' "):
        raise wrong_use(name)
    return action


def wrong_use(name: str) -> ToolkilnError:
    return ToolkilnError(f"Write it as: {USAGE[name]}")


def _leading_tool(rest: str, tools: list[str]) -> tuple[str | None, str]:
    first = re.match(r"([\w-]+)(?:[:,]?(?:\s+|$)|(?=\())", rest)
    # A word with an underscore is meant as a name, even a mistyped one.
    if first and (first[1] in tools or "_" in first[1]):
        return first[1], rest if rest[first.end() :].startswith("(") and first[0] == first[1] else rest[first.end() :]
    return None, rest


def _tool_and_agent(name: str, words: list[str], tools: list[str]) -> tuple[str | None, str]:
    names = words if len(words) == 1 else [word for word in words if word in tools or word.lower() not in _FILLER]
    match names:
        case [agent] if agent not in tools:
            return None, agent
        # The command line's order is AGENT TOOL, so take either.
        case [agent, tool] if tool in tools and agent not in tools:
            return tool, agent
        case [tool, agent]:
            return tool, agent
    raise wrong_use(name)


def _old_and_new(words: list[str]) -> tuple[str | None, str]:
    match [word for word in words if word != "to"]:
        case [new]:
            return None, new
        case [old, new]:
            return old, new
    raise wrong_use("rename")


def _tool_and_versions(name: str, words: list[str], tools: list[str]) -> tuple[str | None, list[int]]:
    words = [word for word in words if word in tools or word.lower() not in ("to", "and", "version")]
    tool = words.pop(0) if words and (words[0] in tools or not _VERSION.fullmatch(words[0])) else None
    if len(words) > (2 if name == "diff" else 1) or not all(map(_VERSION.fullmatch, words)):
        raise wrong_use(name)
    return tool, [int(word.lstrip("vV")) for word in words]


def _tool_and_rest(name: str, text: str, tools: list[str]) -> tuple[str | None, str]:
    tool, rest = _first_word(text)
    if name == "why" and tool == "fix" and tool not in tools:
        return None, tool
    return tool or None, rest.removeprefix("to ").strip("\"'") if name == "export" else rest


def _about_agents(text: str) -> Action:
    verb, rest = _first_word(text or "list")
    if verb not in get_args(Verb) and not rest:
        verb, rest = "show", verb
    agent, value = _first_word(rest)
    needs_text = verb in ("instructions", "add_instructions", "model")
    takes_text = needs_text or verb == "create"
    if verb not in get_args(Verb) or not (agent or verb == "list") or (not takes_text if value else needs_text):
        raise wrong_use("agent")
    return Action.model_validate({"do": "agents", "verb": verb, "agent": agent, "value": value, "direct": True})


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.split(maxsplit=1), "", ""
    return first, rest
