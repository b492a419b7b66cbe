"""A call's arguments as the client wrote them. The SDK reads every fraction as a float, which changes its digits."""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
from mcp import types

from toolkiln.domain.errors import ToolkilnError
from toolkiln.mcp_server.caller import Context
from toolkiln_sandbox import numerals

_MESSAGE = "toolkiln/message"


async def stdin_lines() -> AsyncIterator[str]:
    """Each call carries its own text through the SDK, in `_meta`."""
    async for data in anyio.wrap_file(sys.stdin.buffer):
        line = data.decode(errors="replace")
        # What is wrong with a message is for the SDK to say.
        with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
            if (message := json.loads(line))["method"] == "tools/call":
                message["params"].setdefault("_meta", {})[_MESSAGE] = line
                line = json.dumps(message)
        yield line


async def arguments(context: Context, params: types.CallToolRequestParams) -> dict[str, Any] | None:
    message = await context.request.body() if context.request else (params.meta or {}).get(_MESSAGE)
    if not (params.arguments and isinstance(message, str | bytes)):
        return params.arguments
    try:
        return dict(numerals.loads(message)["params"]["arguments"])
    except ValueError as error:
        raise ToolkilnError(f"Nothing was run, because {error}. Correct the call.") from None
