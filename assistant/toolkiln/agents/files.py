"""Lets a model give one tool a file that another returned, by its name. It never sees the data."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.dialogue import ToolCall
from toolkiln.domain.events import Call
from toolkiln.domain.files import ReturnedFile, filled_in

HOW_TO_PASS_ONE = 'To give one to a tool, send {"name": NAME, "data": ""}.'


def named_in(turn: AgentTurn, call: ToolCall) -> dict[str, Any]:
    """The arguments that name a file of this conversation, each with that file in place of its name."""
    offer = next((one for one in turn.services.toolbox.offers(turn.agent) if one.name == call.tool), None)
    schemas = offer.input_schema["properties"] if offer and offer.kind == "custom" else {}
    filled = filled_in(call.input, schemas, partial(_returned, turn))
    return {name: value for name, value in filled.items() if value != call.input[name]}


def _returned(turn: AgentTurn, name: str) -> Iterator[tuple[ReturnedFile, str]]:
    for event in turn.services.conversations.since(turn.conversation):
        if isinstance(event, Call):
            yield from ((file, event.run.as_call) for file in event.run.files if file.name == name)
