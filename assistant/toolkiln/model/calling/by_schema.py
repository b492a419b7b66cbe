"""Tool calls for a model with no native ones: each reply is JSON, held to a schema of one call or an answer."""

import json
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, merge_message_runs

from toolkiln.domain.agents import Offer
from toolkiln.domain.base import storable
from toolkiln.domain.dialogue import Said, since_asked
from toolkiln.model import CutOff, Dialogue, Model, Request
from toolkiln.model.calling import in_text, schemas
from toolkiln.model.calling.calls import checked, known_names
from toolkiln.model.replies import json_in, object_of
from toolkiln_prompts import render

_MOST_TOKENS = 1000
_OPENING = 100
# An answer too starts by naming its tool. Given a choice of keys, a small model takes "answer" and guesses.
_NO_TOOL = "none"
_ANSWER_OPENS = re.compile(r'\s*(?:```\w*\s*)?\{\s*(?:"tool"\s*:\s*(?:"none"|null)\s*,\s*)?"answer"\s*:\s*"')
_CALL_OPENS = re.compile(r'\s*(?:```\w*\s*)?\{\s*"tool"\s*:')
# As much of a JSON string as has come, short of an unfinished escape or half a surrogate pair.
_WHOLE_CHARACTERS = re.compile(
    r'(?:[^"\\]|\\["\\/bfnrt]|\\u(?i:d[89ab][\da-f]{2})\\u(?i:[\da-f]{4})|\\u(?i:(?!d[89ab])[\da-f]{4}))*'
)


async def converse(model: Model, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
    messages = _messages(dialogue)
    for tools in (dialogue.tools, ()):
        answer, cut_off = _Answer(), None
        request = Request("agent", messages, _schema(tools), max_tokens=_MOST_TOKENS)
        try:
            async with aclosing(model.stream(request)) as pieces:
                async for piece in pieces:
                    if shown := answer.hear(piece):
                        yield shown
        except CutOff as error:
            cut_off = error
        said = _read("".join(answer.pieces), dialogue, cut_off)
        # A small model tends to make the same call for ever. Asked again, it can only answer.
        if not (model.is_small and _repeats(said, dialogue.messages)):
            break
    yield said


class _Answer:
    """Decodes the text of an answer as it comes."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._held = ""
        self._is_open = False

    def hear(self, piece: str) -> str:
        self.pieces.append(piece)
        if not self._is_open and len(self._held) > _OPENING:
            return ""
        self._held += piece
        if not self._is_open and (opening := _ANSWER_OPENS.match(self._held)):
            self._is_open, self._held = True, self._held[opening.end() :]
        if not (self._is_open and (ready := _WHOLE_CHARACTERS.match(self._held))):
            return ""
        self._held = self._held[ready.end() :]
        return storable(json.loads(f'"{ready[0]}"', strict=False))


def _read(reply: str, dialogue: Dialogue, cut_off: CutOff | None) -> Said:
    text, calls = in_text.split(storable(reply), known_names(dialogue), dialogue.messages)
    if _ANSWER_OPENS.match(text):
        text = _Answer().hear(text)
    elif not calls:
        value = json_in(text)
        if isinstance(value, dict) and value.keys() - {"tool"} == {"answer"}:
            text = storable(value["answer"] if isinstance(value["answer"], str) else json.dumps(value["answer"]))
        elif _CALL_OPENS.match(text):
            text, calls = "", [in_text.as_call(value) or in_text.broken(text)]
    if cut_off and not calls:
        raise cut_off
    return Said(role="assistant", text=text, calls=checked(calls, dialogue, cut_off=cut_off is not None))


def _repeats(said: Said, messages: Sequence[Said]) -> bool:
    made = [(call.tool, call.input) for earlier in since_asked(messages) for call in earlier.calls]
    return any((call.tool, call.input) in made for call in said.calls)


def _schema(tools: Sequence[Offer]) -> dict[str, Any]:
    calls = [object_of({"tool": {"const": tool.name}, "arguments": schemas.grammar(tool)}) for tool in tools]
    return {"anyOf": [*calls, object_of({"tool": {"const": _NO_TOOL}, "answer": {"type": "string", "minLength": 1}})]}


def _messages(dialogue: Dialogue) -> list[BaseMessage]:
    tools = "\n".join(map(schemas.in_words, dialogue.tools)) or "(none)"
    opening = render("agent_by_schema", tools=tools, instructions=dialogue.instructions)
    return merge_message_runs([*opening, *_turns(dialogue.messages)])


def _turns(messages: Sequence[Said]) -> Iterator[BaseMessage]:
    """Earlier replies in the form that is wanted next, and each result straight after its call."""
    results = {said.answers: said.text for said in messages if said.role == "tool"}
    for said in messages:
        if said.role == "user":
            yield HumanMessage(said.text)
        elif said.role == "assistant" and not said.calls:
            yield AIMessage(json.dumps({"tool": _NO_TOOL, "answer": said.text}, ensure_ascii=False))
        for call in said.calls:
            yield AIMessage(json.dumps({"tool": call.tool, "arguments": call.input}, ensure_ascii=False))
            yield from render("agent_result", tool=call.tool, result=results[call.id])
