"""A model's reading of a message, cut down to what the message bears out."""

import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from toolkiln.chat import cues, naming, phrases
from toolkiln.chat.plan import Action
from toolkiln.domain.errors import ModelError

_RARE = ["why", "diff", "versions", "rollback", "examples", "export", "agents"]
KINDS = ["new", "edit", "test", "publish", "attach", "detach", "delete", "list", "show", "answer", *_RARE]
MOST = 6


def actions_in(reply: Any) -> list[Action]:
    items = reply.get("actions", [reply]) if isinstance(reply, dict) else reply
    actions = []
    for item in items[:MOST] if isinstance(items, list) else []:
        if isinstance(item, dict) and item.get("do") in KINDS:
            # Only these three fields: a model can never mark an action as the user's direct command.
            with suppress(ValidationError):
                actions.append(Action.model_validate({key: item.get(key) or None for key in ("do", "tool", "agent")}))
    if not actions:
        raise ModelError("The model's reply did not say what to do. Reword it, or use a command such as /new.")
    return actions


def checked(proposed: list[Action], message: str, tools: list[str], *, has_code: bool) -> list[Action]:
    """Keep what the message bears out, in a form that the steps can rely on."""
    actions: list[Action] = []
    is_new = cues.describes_a_new_tool(message)
    for action in proposed:
        action.text = message
        action.agent = _agent_named(action.agent, message)
        authored = any(map(_authors, actions))
        named = naming.tool_meant(action.tool, message, tools)
        action.tool = None if authored and named not in tools else named
        _correct(action, message, may_be_built_in=not authored)
        if (action.do == "edit" and not tools) or (has_code and action.do == "test" and not authored):
            action.do = "new"
        if is_new and (_only_describes(action, message, tools) or not (actions or action.tool in tools)):
            action.do, action.tool = "new", None
        # Writing a tool tests it, shows it and offers to publish it.
        is_implied = authored and action.do in ("new", "edit", "test", "show", "publish", "answer")
        is_repeated = action in actions or (is_implied and action.tool in (None, actions[0].tool))
        if not is_repeated and _is_borne_out(action, message, tools):
            actions.append(action)
    # An attachment that the model thought up has no agent in the message.
    return [action for action in actions if action.do != "attach" or action.agent] or actions[:1]


def merged(guessed: list[Action], plain: list[Action], rest: str, message: str, *, has_code: bool) -> list[Action]:
    """Where code has read part of the message, the model's actions must rest on the other part."""
    kinds = {action.do for action in plain}
    # The other words may hold a condition, or describe a tool that works on agents, so a change is asked about.
    may_create = not cues.describes_a_new_tool(message)
    for action in plain:
        action.is_plain = not (rest and action.do == "agents") or (action.verb == "create" and may_create)
    if plain:
        is_described = has_code or (bool(rest) and message.startswith(rest[:10]) and kinds <= {"export", "edges"})
        guessed = [
            action
            for action in guessed
            if action.do not in kinds and (cues.bear_out(action.do, rest) or (is_described and _authors(action)))
        ]
    if not any(map(_authors, guessed)) and cues.asks_for_a_tool(rest) and (not guessed or "find" in kinds):
        guessed.insert(0, Action(do="new", text=message))
    actions = [*(one for one in plain if _goes_first(one)), *guessed, *(one for one in plain if not _goes_first(one))]
    return _without_the_implied(actions) or [Action(do="answer", text=message)]


def _without_the_implied(actions: list[Action]) -> list[Action]:
    kinds = {action.do for action in actions}
    implied: set[str] = set()
    if "new" in kinds:
        # These words describe the new tool, which has no past yet.
        implied = {"why", "diff", "versions", "rollback", "drop", "carry", "edges"}
    elif "why" in kinds:
        implied = {"edit", "test", "examples", "publish"}
    elif "edit" in kinds:
        implied = {"diff", "carry", "edges"}
    elif "rollback" in kinds:
        implied = {"diff", "publish"}
    return [action for action in actions if action.do not in implied]


def _correct(action: Action, message: str, *, may_be_built_in: bool) -> None:
    """Mend the readings that small models mix up, and fill in what only the message may supply."""
    verb = cues.agent_verb(message)
    if action.do == "agents" and action.agent and not verb:
        action.do = "attach" if re.search(r"(?i)\b(?:give|hand|attach)\b", message) else "answer"
    elif action.do == "delete" and action.agent:
        is_the_agent = verb == "delete" and not action.tool and not re.search(r"(?i)\b(?:from|it|its)\b|'s\b", message)
        action.do = "agents" if is_the_agent else "detach"
    if action.do == "agents":
        action.verb = verb if verb and action.agent else "list"
    elif action.do in ("diff", "rollback"):
        action.numbers = phrases.numbers_in(message)[-2:]
    elif action.do in ("attach", "detach") and may_be_built_in and (built_in := cues.built_in(message)):
        action.value = built_in


def _only_describes(action: Action, message: str, tools: list[str]) -> bool:
    """In "make a tool to export rows" or "... to delete blanks", the verb is the new tool's job, and no order."""
    is_named = action.tool in tools and naming.words(action.tool or "") <= naming.words(message)
    return action.do in _RARE or (action.do in ("edit", "delete", "detach", "list", "show") and not is_named)


def _is_borne_out(action: Action, message: str, tools: list[str]) -> bool:
    if action.do == "agents":
        return bool(action.agent or re.search(r"(?i)\bagents\b", message))
    if action.do in _RARE:
        return bool(tools) and cues.bear_out(action.do, message)
    return action.do not in ("attach", "detach") or cues.bear_out(action.do, message)


def _authors(action: Action) -> bool:
    return action.do in ("new", "edit")


def _goes_first(action: Action) -> bool:
    return action.do in ("find", "why", "rollback", "drop") or action.verb == "create"


def _agent_named(name: str | None, message: str) -> str | None:
    bare = re.sub(r"(?i)^(the|my|our) +|(^| +)agent$", "", (name or "").strip())
    if bare.lower() not in message.lower():
        bare = re.sub(r"(?i)[_-]?agent$", "", bare)
    return "-".join(bare.split()) if naming.words(bare) and naming.words(bare) <= naming.words(message) else None
