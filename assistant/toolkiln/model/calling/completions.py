"""Native tool calls over Chat Completions, as servers really speak it."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from toolkiln.domain.base import storable
from toolkiln.domain.dialogue import Said
from toolkiln.model import CutOff, Dialogue
from toolkiln.model.calling import in_text, schemas
from toolkiln.model.calling.calls import RawCall, as_text, checked, known_names, wire_name
from toolkiln.model.client import Client, text_of
from toolkiln.model.replies import without_thoughts

# DeepSeek's, OpenRouter's and Gemini's. Other unknown fields are left out, since some servers refuse their own.
_SENT_BACK = ("reasoning_content", "reasoning_details", "extra_content")


async def converse(client: Client, model: str, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
    origin = f"{client.where} {model}"
    messages = [{"role": "system", "content": dialogue.instructions}, *(_sent(m, origin) for m in dialogue.messages)]
    body: dict[str, Any] = {"model": model, "messages": messages}
    if dialogue.tools:
        body["tools"] = [{"type": "function", "function": schemas.function(tool)} for tool in dialogue.tools]
    narrator, assembly, cut_off = in_text.Narrator(starts_thinking=client.thinks_aloud), _Assembly(), None
    try:
        async with aclosing(client.deltas(body)) as deltas:
            async for delta in deltas:
                with client.understood():
                    assembly.add(delta)
                if shown := narrator.hear(storable(text_of(delta))):
                    yield shown
    except CutOff as error:
        cut_off = error
    # With no opening tag, thoughts can be told from an answer only by how the last reply went.
    client.thinks_aloud = without_thoughts(narrator.heard) != narrator.heard
    text, written = in_text.split(narrator.heard, known_names(dialogue), dialogue.messages)
    calls = checked(assembly.calls or written, dialogue, cut_off=cut_off is not None)
    if cut_off and not calls:
        raise cut_off
    yield Said(role="assistant", text=text, calls=calls, extra=assembly.extra, origin=origin)


class _Assembly:
    """Puts calls together from deltas that may lack an index, an id or both."""

    def __init__(self) -> None:
        self.calls: list[RawCall] = []
        self.extra: dict[str, Any] = {}
        self._at: dict[int, RawCall] = {}

    def add(self, delta: dict[str, Any]) -> None:
        _gather(self.extra, delta)
        for piece in delta.get("tool_calls") or []:
            function, index = piece.get("function") or {}, piece.get("index")
            new = RawCall(
                str(function.get("name") or ""), as_text(function.get("arguments")), str(piece.get("id") or "")
            )
            call = self._latest(new.id) if index is None else self._at.get(index)
            if call is None or _starts_another(new, call, is_indexed=index is not None):
                self.calls.append(call := new)
            else:
                call.name, call.id = call.name or new.name, call.id or new.id
                # Some servers open with an empty object, and then send the real one.
                is_placeholder = call.arguments == "{}" and new.arguments.strip()
                call.arguments = new.arguments if is_placeholder else call.arguments + new.arguments
            if index is not None:
                self._at[index] = call
            _gather(call.extra, piece)

    def _latest(self, id: str) -> RawCall | None:
        same = (call for call in reversed(self.calls) if call.id == id)
        return (next(same, None) if id else None) or next(reversed(self.calls), None)


def _starts_another(new: RawCall, last: RawCall, *, is_indexed: bool) -> bool:
    if not (new.name and last.name):
        return False
    if new.name != last.name or (new.id and last.id and new.id != last.id):
        return True
    # The same name again: a second call, or a server that repeats it in every delta.
    opens = new.arguments.startswith("{") or not (new.arguments or new.id or is_indexed)
    return opens and _is_whole(last.arguments)


def _is_whole(arguments: str) -> bool:
    try:
        return arguments.rstrip().endswith("}") and isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


def _gather(extra: dict[str, Any], piece: dict[str, Any]) -> None:
    for name in _SENT_BACK:
        if (value := piece.get(name)) is None:
            continue
        if name not in extra:
            extra[name] = value
        elif isinstance(value, dict):
            extra[name] |= value
        else:
            extra[name] += value


def _sent(said: Said, origin: str) -> dict[str, Any]:
    message: dict[str, Any] = {"role": said.role, "content": said.text}
    if said.role == "tool":
        message["tool_call_id"] = said.answers
    is_own = said.origin == origin
    if said.calls:
        message["content"] = said.text or None
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": wire_name(call.tool), "arguments": json.dumps(call.input, ensure_ascii=False)},
                **(call.extra if is_own else {}),
            }
            for call in said.calls
        ]
    return message | (said.extra if is_own else {})
