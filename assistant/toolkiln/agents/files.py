"""Lets a model give one tool a file that another returned, by its name. It never sees the data."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.base import show
from toolkiln.domain.dialogue import ToolCall
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import Call
from toolkiln.domain.files import ReturnedFile, as_argument, with_files

HOW_TO_PASS_ONE = 'To give one to a tool, send {"name": NAME, "data": ""}.'


def named_in(turn: AgentTurn, call: ToolCall) -> dict[str, Any]:
    """The arguments that name a file of this conversation, each with that file in place of its name."""
    offer = next((one for one in turn.services.toolbox.offers(turn.agent) if one.name == call.tool), None)
    schemas = offer.input_schema["properties"] if offer and offer.kind == "custom" else {}
    filled = {
        name: with_files(value, schemas.get(name, {}), partial(_fetch, turn)) for name, value in call.input.items()
    }
    return {name: value for name, value in filled.items() if value != call.input[name]}


def _fetch(turn: AgentTurn, given: Any) -> Any:
    match given:
        case str(wanted):
            pass
        case {"name": str(wanted)} if not given.get("data"):
            pass
        case _:
            return given
    name = wanted.rpartition("/")[2].partition("#")[0]
    made_by = dict(_returned(turn, name))
    numbered = {f"{name}#{number}": file for number, file in enumerate(made_by, 1)}
    if file := next(iter(made_by)) if len(made_by) == 1 else numbered.get(wanted):
        return as_argument(file.name, file.data)
    if numbered:
        choices = "; ".join(f"{label}, from {made_by[file]}" for label, file in numbered.items())
        raise ToolkilnError(f"Several files are named {name}, so nothing was run. Name one of these: {choices}.")
    raise ToolkilnError(f"This conversation has no file named {show(wanted, 200)}, so nothing was run. Send its data.")


def _returned(turn: AgentTurn, name: str) -> Iterator[tuple[ReturnedFile, str]]:
    for event in turn.services.conversations.since(turn.conversation):
        if isinstance(event, Call):
            yield from ((file, event.run.as_call) for file in event.run.files if file.name == name)
