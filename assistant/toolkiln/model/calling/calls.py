"""From what a server sent to calls that are either sound or say why not."""

import hashlib
import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from toolkiln.domain.base import storable
from toolkiln.domain.decimals import as_written
from toolkiln.domain.dialogue import ToolCall
from toolkiln.model import Dialogue
from toolkiln_sandbox import limits, numerals
from toolkiln_sandbox.values import problem_with

_MOST_CALLS = 32
_CUT_OFF = "The call was cut off at your token limit, so it was not run. Make it again, with shorter arguments."
_TOO_MANY = f"One reply may hold {_MOST_CALLS} calls, so this one was not run. Make it again."


@dataclass
class RawCall:
    name: str = ""
    arguments: str = ""
    id: str = ""
    extra: dict[str, Any] = field(default_factory=dict)


def wire_name(name: str) -> str:
    """A name that every server takes. The digest keeps two that differ only in odd characters apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and 0 < len(name) <= 64:
        return name
    return f"{plain[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def known_names(dialogue: Dialogue) -> dict[str, str]:
    """Each way that a model may spell a tool, and the tool's own name."""
    names = [tool.name for tool in dialogue.tools]
    return {spelt: name for name in names for spelt in (f"functions.{wire_name(name)}", wire_name(name), name)}


def as_text(arguments: object) -> str:
    """Some servers send the object itself."""
    if isinstance(arguments, str | None):
        return arguments or ""
    return json.dumps(arguments) if problem_with(arguments, limits.INPUT_BYTES) else numerals.dumps(arguments)


def checked(raw: list[RawCall], dialogue: Dialogue, *, cut_off: bool) -> tuple[ToolCall, ...]:
    """Nothing in a reply that was cut off may run: a part of the arguments can look like the whole."""
    names, offers = known_names(dialogue), {offer.name: offer for offer in dialogue.tools}
    taken = {"", *(call.id for said in dialogue.messages for call in said.calls)}
    calls = []
    for number, call in enumerate(raw, 1):
        # Nine letters or digits: Mistral takes no other id.
        taken.add(id := secrets.token_hex(5)[:9] if call.id in taken else storable(call.id))
        input, problem = ({}, _CUT_OFF) if cut_off else ({}, _TOO_MANY) if number > _MOST_CALLS else _read(call)
        tool = names.get(call.name) or storable(call.name[:100])
        # A call may be stored before it runs, so it is made of plain values here.
        input = json.loads(json.dumps(as_written(input, offers[tool]) if tool in offers else input))
        calls.append(ToolCall(id=id, tool=tool, input=input, problem=problem, extra=call.extra))
    return tuple(calls)


def _read(call: RawCall) -> tuple[dict[str, Any], str | None]:
    try:
        value = numerals.loads(call.arguments.strip() or "{}", strict=False)
        if isinstance(value, str):
            value = numerals.loads(value.strip() or "{}", strict=False)
        if not isinstance(value, dict | None):
            raise ValueError("it is no object")
        if problem := problem_with(value, limits.INPUT_BYTES):
            raise ValueError(f"it {problem}")
    except (ValueError, RecursionError) as error:
        return {}, (
            f"The call was not run, because its arguments are not usable JSON ({error}): {call.arguments[:200]!a}. "
            "Make it again, with one JSON object of arguments."
        )
    return value or {}, None
