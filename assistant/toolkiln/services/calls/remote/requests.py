"""The two things that toolkiln asks of a server, with their answers as plain values."""

import base64
import json
from contextlib import suppress
from mimetypes import guess_extension
from typing import Any

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from toolkiln.services.calls.remote.endpoint import Trouble
from toolkiln_sandbox import limits, media
from toolkiln_sandbox.outcome import Outcome
from toolkiln_sandbox.values import problem_with

_MOST_TOOLS = 2_000
_LONGEST_NAME = 256
_RECHECK_SECONDS = 3


async def list_tools(client: Client) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    cursor, size = None, 0
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            size += len(json.dumps(found.setdefault(tool.name, _described(tool))))
        if len(found) > _MOST_TOOLS or size > limits.RESULT_BYTES:
            limit = f"{_MOST_TOOLS:,} tools or {limits.RESULT_BYTES // limits.MB} MB"
            raise Trouble(f"has a list of tools past the limit of {limit}", "limit")
        if not (cursor := page.next_cursor):
            return list(found.values())
        if cursor in cursors:
            raise Trouble("sent the same page of its tools twice, so its list never ends")
        cursors.add(cursor)


async def call_tool(name: str, arguments: dict[str, Any], client: Client) -> Outcome:
    try:
        result = await client.call_tool(name, arguments)
    except (ConnectionClosedError, SessionNotFoundError):
        raise
    except MCPError as error:
        # Not every server calls a lost session by its name. If that is the cause, listing fails too, and raises.
        return await _failed(client, name, error.message)
    blocks = list(map(_plain, result.content))
    texts = [block for block in blocks if isinstance(block, str)]
    if result.is_error:
        message = "\n".join(texts) or "The tool failed, and its server did not say why."
        with suppress(MCPError):
            return await _failed(client, name, message)
        return Outcome(failure="exception", error=message)
    structured = result.structured_content
    content = "\n".join(texts) if len(texts) == len(blocks) else blocks
    if structured is None:
        value: Any = content if blocks else None
    else:
        value = structured if _only_repeats(blocks, structured) else {"structured": structured, "content": content}
    if problem := problem_with(value, limits.RESULT_BYTES):
        return Outcome(failure="result", error=f"The result {problem}. Ask the tool for less.")
    return Outcome(value, files=_files_in(result.content))


def _files_in(blocks: list[types.ContentBlock]) -> dict[str, bytes]:
    """As many as a run can hold. The result describes them all."""
    files: dict[str, bytes] = {}
    for block in blocks:
        inner = block.resource if isinstance(block, types.EmbeddedResource) else block
        try:
            data = base64.b64decode(getattr(inner, "data", None) or getattr(inner, "blob", ""))
        except ValueError:
            continue
        if data and len(files) < limits.FILES and len(data) + sum(map(len, files.values())) <= limits.FILES_BYTES:
            suffix = media.suffix_of(data) or guess_extension(getattr(inner, "mime_type", None) or "") or ".bin"
            files[f"{block.type}-{len(files) + 1}{suffix}"] = data
    return files


def _only_repeats(blocks: list[str | dict[str, Any]], structured: Any) -> bool:
    """Servers add a copy as text for older clients: of the whole, of what they wrapped, or of each item of that."""
    wrapped = list(structured.values()) if isinstance(structured, dict) and len(structured) == 1 else []
    copies = [structured, *wrapped, *(item for value in wrapped if isinstance(value, list) for item in value)]
    spelled = {copy if isinstance(copy, str) else json.dumps(copy, sort_keys=True) for copy in copies} | {""}
    return all(isinstance(block, str) and (block in spelled or _respelled(block) in spelled) for block in blocks)


def _respelled(text: str) -> str | None:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return None


async def _failed(client: Client, name: str, message: str) -> Outcome:
    """Servers word an unknown tool in many ways, so the list is what tells."""
    with anyio.move_on_after(_RECHECK_SECONDS):
        if all(tool["name"] != name for tool in await list_tools(client)):
            return Outcome(failure="load")
    return Outcome(failure="exception", error=message)


def _described(tool: types.Tool) -> dict[str, Any]:
    if not (0 < len(tool.name) <= _LONGEST_NAME and tool.name.isprintable()):
        raise Trouble(f"has a tool whose name is not 1 to {_LONGEST_NAME} printable characters")
    if problem := problem_with(tool.input_schema, limits.RESULT_BYTES):
        raise Trouble(f"has a tool, {tool.name}, whose schema {problem}")
    hints = tool.annotations
    return {
        "name": tool.name,
        "title": tool.title or (hints and hints.title) or tool.name,
        "description": tool.description or "",
        "is_destructive": bool(hints and hints.destructive_hint and not hints.read_only_hint),
        "hints": {name: value for name, value in hints or () if isinstance(value, bool)},
        # Model APIs and LangChain expect `properties`, even with none.
        "input_schema": {"type": "object", "properties": {}} | tool.input_schema,
    }


def _plain(block: types.ContentBlock) -> str | dict[str, Any]:
    """Binary data is described and left out, since it would only fill a model's context."""
    if isinstance(block, types.TextContent):
        return block.text
    inner = block.resource if isinstance(block, types.EmbeddedResource) else block
    fields = inner.model_dump(mode="json", exclude_none=True, exclude={"meta", "annotations", "icons"})
    if (data := fields.pop("data", None) or fields.pop("blob", None)) is not None:
        fields["omitted_bytes"] = len(data.rstrip("=")) * 3 // 4
    return {"type": block.type} | fields
