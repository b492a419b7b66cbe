"""Native tool calls over OpenAI's Responses API, with nothing stored there."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from toolkiln.domain.base import storable
from toolkiln.domain.dialogue import Said, ToolCall
from toolkiln.model import Dialogue, Request
from toolkiln.model.calling import schemas
from toolkiln.model.calling.calls import RawCall, as_text, checked, wire_name
from toolkiln.model.client import Client


async def stream(client: Client, model: str, request: Request) -> AsyncGenerator[str, None]:
    """Plain text, for a model that speaks nothing else. The prompts describe any JSON that they want."""
    instructions = "\n\n".join(message.text for message in request.messages if message.type == "system")
    said = [
        Said(role="assistant" if message.type == "ai" else "user", text=message.text)
        for message in request.messages
        if message.type != "system"
    ]
    async with aclosing(converse(client, model, Dialogue(instructions, (), said))) as pieces:
        async for piece in pieces:
            if isinstance(piece, str):
                yield piece


async def converse(client: Client, model: str, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
    origin = f"{client.where} {model}"
    body = {
        "model": model,
        "instructions": dialogue.instructions,
        "input": [item for said in dialogue.messages for item in _sent(said, origin)],
        # Strict, the default here, forbids optional arguments and open dicts.
        "tools": [{"type": "function", "strict": False, **schemas.function(tool)} for tool in dialogue.tools],
        "store": False,
    }
    pieces: list[str] = []
    items: list[dict[str, Any]] = []
    finish, begun = None, False
    async with aclosing(client.events("/responses", body)) as events:
        async for event in events:
            begun = True
            match event:
                case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(piece)}:
                    pieces.append(storable(piece))
                    yield pieces[-1]
                case {"type": "response.output_item.done", "item": dict(item)}:
                    items.append(item)
                case {"type": "response.completed"}:
                    finish = "stop"
                case {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "content_filter"}}}:
                    finish = "content_filter"
                case {"type": "response.incomplete"}:
                    finish = "length"
                case ({"type": "error"} as error) | {"response": {"error": dict(error)}}:
                    raise client.failure(error)
    raw = [
        RawCall(str(item.get("name")), as_text(item.get("arguments")), str(item.get("call_id") or ""))
        for item in items
        if item.get("type") == "function_call"
    ]
    if not (raw and finish == "length"):
        client.check_ending(finish, begun=begun)
    calls = checked(raw, dialogue, cut_off=finish == "length")
    extra = {"output": items} if _can_go_back(items, raw, calls) else {}
    yield Said(role="assistant", text="".join(pieces), calls=calls, extra=extra, origin=origin)


def _can_go_back(items: list[dict[str, Any]], raw: list[RawCall], calls: tuple[ToolCall, ...]) -> bool:
    """Whether the reply can be sent back as it came. With nothing stored, reasoning must bring its own content."""
    is_unchanged = all(call.id == sent.id and not call.problem for sent, call in zip(raw, calls, strict=True))
    reasoning = [item for item in items if item.get("type") == "reasoning"]
    return is_unchanged and bool(reasoning) and all(item.get("encrypted_content") for item in reasoning)


def _sent(said: Said, origin: str) -> list[dict[str, Any]]:
    if said.role == "tool":
        return [{"type": "function_call_output", "call_id": said.answers, "output": said.text}]
    if said.origin == origin and "output" in said.extra:
        return list(said.extra["output"])
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": wire_name(call.tool),
            "arguments": json.dumps(call.input, ensure_ascii=False),
        }
        for call in said.calls
    ]
    return [{"role": said.role, "content": said.text}, *calls] if said.text else calls
