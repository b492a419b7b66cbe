"""The one reading of a message by a model, and the actions that come of it."""

import re
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from toolkiln import languages
from toolkiln.chat.plan import Action, Kind, Verb
from toolkiln.chat.reading import caution, connections, context, naming
from toolkiln.chat.reading.examples import checking
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import ModelError
from toolkiln.domain.tools import LanguageName
from toolkiln.model import CutOff, Request
from toolkiln.model.replies import json_in, object_of
from toolkiln.services.calls import built_in
from toolkiln_prompts import render

_MOST = 20
_AUTHORING = ("request", "wrong", "examples", "approval", "draft", "self_contained", "language")
# A result counts as confirmed only in words that code reads, so `keep` is not here.
_FIELDS: dict[Kind, tuple[str, ...]] = {
    "new": ("tool", "agent", *_AUTHORING),
    "edit": ("tool", *_AUTHORING, "changes_results"),
    "test": ("tool", "examples"),
    "attach": ("tool", "agent", "numbers"),
    "detach": ("tool", "agent"),
    "why": ("tool", "fix", "keep", "draft"),
    "agents": ("verb", "agent", "value"),
    "reply": ("examples", "approval", "draft"),
    **dict.fromkeys(("publish", "drop", "diff", "rollback"), ("tool", "numbers")),
    **dict.fromkeys(("rename", "export"), ("tool", "value")),
    **dict.fromkeys(("delete", "show", "examples", "carry", "edges", "versions", "answer"), ("tool",)),
    **dict.fromkeys(("list", "find", "listen", "ask", "cannot", "import"), ("value",)),
    "connect": ("connection",),
    "connections": (),
}
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_TYPES: dict[str, dict[str, Any]] = {
    # A small model takes a bare "instructions" for any change to them.
    "verb": {"type": "string", "enum": [re.sub("^instr", "replace_instr", verb) for verb in get_args(Verb)]},
    **dict.fromkeys(("tool", "agent", "request", "value"), _TEXT),
    **dict.fromkeys(("wrong", "examples"), {"type": "array", "items": _TEXT}),  # noqa: RUF024 - never changed
    "connection": connections.SCHEMA,
    "language": {"type": "string", "enum": list(get_args(LanguageName))},
    "numbers": {"type": "array", "items": {"type": "integer"}},
    **dict.fromkeys(("approval", "draft", "changes_results", "self_contained", "fix", "keep"), _FLAG),
}


def _language_named(label: Any) -> LanguageName | None:
    return language.name if (language := languages.of_label(str(label))) else None


class _Read(BaseModel):
    """Apart from `Action`, so that a model can never mark one as the user's direct command."""

    do: Kind
    tool: str = Field(default="", max_length=200)
    agent: str = Field(default="", max_length=200)
    verb: Annotated[Verb, BeforeValidator(lambda verb: verb.removeprefix("replace_"))] | None = None
    value: str = ""
    request: str = ""
    examples: list[str] = []
    wrong: list[str] = []
    numbers: list[Annotated[int, Field(ge=0, lt=2**63)]] = []
    approval: bool = False
    draft: bool = False
    changes_results: bool = False
    self_contained: bool = False
    language: Annotated[LanguageName | None, BeforeValidator(_language_named)] = None
    fix: bool = False
    keep: bool = False
    connection: dict[str, str | bool | None] = {}


async def read(turn: Turn, words: str, code: str | None) -> list[Action] | None:
    """None if a script holds no reading."""
    is_small = turn.model.is_small
    language = languages.of_text(code or "")
    message = f"{words}\n(with the pasted {language.title} function {language.function_in(code)})" if code else words
    situation = await turn.run(context.describe, turn, message)
    prompt = render("understand_by_example" if is_small else "understand", situation=situation)
    # Each example costs a small model seconds, so it learns of connections only when a message holds an address.
    fixed, may_connect = len(prompt) - 1, not is_small or "://" in words
    prompt[fixed:fixed] = render("understand_connecting") if is_small and may_connect else []
    schema = _schema(is_small, may_connect)
    request = Request("understand", prompt, schema, max_tokens=300, is_optional=True, fixed_messages=fixed)
    try:
        reply = await turn.complete(request)
    except CutOff:
        raise ModelError(
            "The model's reading ran on. Say one thing at a time, or use a command such as /new."
        ) from None
    return await turn.run(_actions, turn, json_in(reply)) if reply else None


def _schema(is_small: bool, may_connect: bool) -> dict[str, Any]:
    def action(kinds: list[Kind], fields: tuple[str, ...]) -> dict[str, Any]:
        properties = {"do": {"type": "string", "enum": kinds}} | {name: _TYPES[name] for name in fields}
        for name in ("self_contained", "language") if is_small else ():
            properties.pop(name, None)
        return object_of(properties, ["do", "verb"] if kinds == ["agents"] else ["do"])

    # A grammar keeps a small model to each action's own fields. Some hosted services refuse such a schema.
    unknown = {"import"} if may_connect else {"import", "connect", "connections"}
    each = {"anyOf": [action([kind], fields) for kind, fields in _FIELDS.items() if kind not in unknown]}
    items = each if is_small else action(list(_FIELDS), tuple(_TYPES))
    return object_of({"actions": {"type": "array", "items": items, "minItems": 1, "maxItems": _MOST}})


def _actions(turn: Turn, reply: Any) -> list[Action]:
    items = reply.get("actions", [reply]) if isinstance(reply, dict) else reply
    items = items if isinstance(items, list) else []
    if not (parsed := list(filter(None, map(_parsed, items[:_MOST])))):
        raise ModelError("The model's reply did not say what to do. Reword it, or use a command such as /new.")
    readings = [each for one in _without_empty_edits(parsed) for each in _with_its_attach(one)]
    tools, said = turn.services.authoring.names(), context.users_words(turn)
    are_several = sum(one.do in ("new", "edit") for one in readings) > 1
    actions: list[Action] = []
    for one in readings:
        action = _action(one, turn.plan.message)
        action.tool = _tool(one, tools, said, [earlier.tool for earlier in actions if earlier.authors])
        action.is_doubtful = turn.model.is_small and one.do == "detach" and len(readings) > 1
        if turn.model.is_small and one.do == "rollback":
            action.numbers = [number for number in action.numbers if str(number) in action.text]
        action.wrong = checking.read(one.wrong, said)
        if one.examples or (are_several and one.request):
            # Otherwise a typed example may be a complaint, or another tool's.
            is_new = one.do == "new" or any((other.do, other.tool) == ("new", action.tool) for other in actions)
            original = action.text if is_new and not are_several else ""
            action.given = checking.read(one.examples, said, original) or checking.find(one.request, said)
        actions += [action] * (action not in actions)
    if turn.model.is_small:
        actions += caution.agent_left_out(actions)
    lost = Action(do="cannot", value="a part of your message that I could not read; please say it again")
    return actions + [lost] * (len(parsed) < len(items))


def _parsed(item: Any) -> _Read | None:
    try:
        one = _Read.model_validate({key: value for key, value in item.items() if value is not None})
    except (AttributeError, ValidationError):
        return None
    if one.do == "delete" and one.agent:
        one.do, one.verb = "detach" if one.tool else "agents", "delete"
    one.connection = {
        name: value
        for name, value in one.connection.items()
        if name in connections.FIELDS and isinstance(value, bool if name == "writable" else str)
    }
    return one if one.do in _FIELDS and (one.do != "connect" or one.connection.get("name")) else None


def _without_empty_edits(readings: list[_Read]) -> list[_Read]:
    """A small model may add one to a new tool, which would make two requests of one."""
    kept: list[_Read] = []
    for one in readings:
        is_empty = one.do == "edit" and not (one.request or one.examples or one.wrong)
        if is_empty and kept and (kept[-1].do, kept[-1].tool) == ("new", one.tool):
            kept[-1].draft |= one.draft
            kept[-1].approval |= one.approval
        else:
            kept.append(one)
    return kept


def _with_its_attach(one: _Read) -> list[_Read]:
    """A new tool can name its agent, since after the examples a small model seldom goes on to an `attach`."""
    if one.do == "new" and one.agent:
        return [one, _Read(do="attach", tool=one.tool, agent=one.agent)]
    return [one]


def _action(one: _Read, message: str) -> Action:
    action = Action(
        do=one.do,
        text=message,
        holds=one.draft,
        is_self_contained=one.self_contained,
        **one.model_dump(include=set(Action.model_fields) - {"do", "tool", "agent", "verb", "wrong"}),
    )
    if "agent" in _FIELDS[one.do] and not action.authors:
        action.agent = "-".join(naming.without_agent(one.agent).split()) or None
        action.verb = one.verb or ("show" if action.agent else "list")
    if not action.numbers and one.do in ("attach", "publish", "diff", "rollback", "drop"):
        after = rf"(?<={re.escape(one.tool)} )" * (one.do in ("attach", "publish"))
        before = "example #?" if one.do == "drop" else "v|version "
        action.numbers = [int(n) for n in re.findall(rf"(?i){after}\b(?:{before})(\d{{1,18}})\b", message)][-2:]
    return action


def _tool(one: _Read, tools: list[str], said: str, written: list[str | None]) -> str | None:
    if one.do == "new":
        is_free = one.tool not in tools or naming.is_in(one.tool, said)
        return one.tool if is_free and re.fullmatch(r"[A-Za-z]\w{0,63}", one.tool, re.ASCII) else None
    if one.tool in (*written, *built_in.NAMES):
        return one.tool
    name = naming.tool_meant(one.tool, tools)
    # After a draft, a name that fits nothing is the model's own name for that draft.
    return None if written and name not in tools and not naming.is_in(name or "", said) else name
