"""What any model's reply may be wrapped in, and the shape that is asked of it."""

import json
import re
from contextlib import suppress
from typing import Any

from toolkiln_sandbox import numerals

OPEN_THOUGHTS, CLOSE_THOUGHTS = "<think>", "</think>"
_MOST_TRIES = 20


def without_thoughts(reply: str) -> str:
    """Some servers send a reasoning model's thoughts inline, and some drop the opening tag."""
    thoughts, closed, rest = reply.partition(CLOSE_THOUGHTS)
    is_thinking = thoughts.lstrip().startswith(OPEN_THOUGHTS)
    if closed and (is_thinking or not rest.startswith(("'", '"'))):
        return rest.lstrip()
    return "" if is_thinking else reply


def json_in(reply: str) -> Any:
    text = without_thoughts(reply)
    for start in list(re.finditer(r"[{\[]", text))[:_MOST_TRIES]:
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(parse_float=numerals.number).raw_decode(text, start.start())[0]
    return None


def object_of(properties: dict[str, Any], required: list[str] | None = None) -> dict[str, Any]:
    """The schema of a reply with just these keys. All are required, unless some are named."""
    required = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
