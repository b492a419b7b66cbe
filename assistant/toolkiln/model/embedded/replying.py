"""Steers the engine's reply: thoughts up to a limit, then a reply that starts as it is told to.

llama.cpp continues a last assistant message, and streams only what it adds.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from langchain_core.messages import convert_to_openai_messages

from toolkiln.model import CutOff, Request
from toolkiln.model.client import Client, text_of
from toolkiln.model.replies import CLOSE_THOUGHTS, OPEN_THOUGHTS

# Left to itself, a model often closes its thoughts at once.
_FIRST_THOUGHT = "Okay,"


def template_options(request: Request) -> dict[str, Any]:
    variables = {"enable_thinking": request.thinking_tokens > 0, "is_undated": request.fixed_messages > 0}
    return {"chat_template_kwargs": variables}


async def reply(client: Client, name: str, request: Request) -> AsyncGenerator[str, None]:
    options = template_options(request) | {"temperature": request.temperature}
    thoughts = ""
    if request.thinking_tokens:
        yield OPEN_THOUGHTS
        async with aclosing(_think(client, {"model": name, **options}, request)) as pieces:
            async for piece in pieces:
                thoughts += piece
                yield piece
        yield CLOSE_THOUGHTS
    if request.prefill:
        # The limit may have cut the last line short.
        options["more_messages"] = [_begun(thoughts.rpartition("\n")[0] + "\n", f"\n{request.prefill}")]
        yield request.prefill
    async with aclosing(client.stream(name, request, max_tokens=request.max_tokens, **options)) as pieces:
        async for piece in pieces:
            yield piece


async def _think(client: Client, options: dict[str, Any], request: Request) -> AsyncGenerator[str, None]:
    messages = [*convert_to_openai_messages(request.messages), _begun(_FIRST_THOUGHT, "")]
    start = _FIRST_THOUGHT
    with suppress(CutOff):
        body = options | {"messages": messages, "max_tokens": request.thinking_tokens}
        async with aclosing(client.deltas(body)) as deltas:
            async for delta in deltas:
                # It has finished early, or is a model that does not think.
                if text_of(delta):
                    return
                if thought := delta.get("reasoning_content"):
                    yield start + thought
                    start = ""


def _begun(thoughts: str, text: str) -> dict[str, str]:
    return {"role": "assistant", "reasoning_content": f"\n{thoughts}", "content": text}
