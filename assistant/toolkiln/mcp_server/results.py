"""A run as MCP content. What would flood the client's model is kept for a while, and offered as a resource."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import anyio
from mcp import MCPError, types

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.files import ReturnedFile
from toolkiln.domain.runs import Run
from toolkiln.mcp_server.caller import Context
from toolkiln.services import Services
from toolkiln_sandbox import limits

LONGEST_TEXT = 50_000

# Models' APIs refuse a picture past 5 MB of base64.
_LARGEST_PICTURE = 3 * limits.MB
_KEPT_SECONDS = 3600
_LARGEST_IN_JAVASCRIPT = 2**53 - 1


Reply = types.CallToolResult | types.InputRequiredResult


def of(run: Run, services: Services) -> types.CallToolResult:
    notes = [text(f"Printed:\n{run.output}")] if run.output else []
    notes += [text(run.masking)] if run.masked else []
    if not run.ok:
        return types.CallToolResult(content=[text(str(run.error)), *notes], is_error=True)
    files = [_content_of(file, services) for file in run.files]
    is_text = isinstance(run.result, str)
    whole = run.result if is_text else json.dumps(run.result, ensure_ascii=False)
    if len(whole) > LONGEST_TEXT:
        rest = _link_to(ReturnedFile.of("result.txt" if is_text else "result.json", whole.encode()), services)
        cut = f"[Cut: the first {LONGEST_TEXT:,} of {len(whole):,} characters. Ask for less, or read the resource.]"
        return types.CallToolResult(content=[text(f"{whole[:LONGEST_TEXT]}\n{cut}"), rest, *files, *notes])
    # Some clients show their model nothing but the structured content, and so no picture.
    structured = None if files else _for_any_client(_structured(run))
    return types.CallToolResult(content=[text(whole), *files, *notes], structured_content=structured)


def of_refusal(error: ToolkilnError) -> types.CallToolResult:
    return types.CallToolResult(content=[text(str(error))], is_error=True)


def handlers(services_of: Callable[[Context], Services]) -> dict[str, Any]:
    """For the resources that results link to. None is listed, and a caller can read only their own."""

    async def listed(_context: Context, _params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    async def read(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        try:
            kept = await anyio.to_thread.run_sync(services_of(context).once.recall, uri := str(params.uri))
        except ToolkilnError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        if not kept:
            raise MCPError(types.INVALID_PARAMS, "There is no such resource. A result is kept for only an hour.")
        return types.ReadResourceResult(contents=[_resource(ReturnedFile.model_validate_json(kept), uri)])

    return {"on_list_resources": listed, "on_read_resource": read}


def text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)


def _content_of(file: ReturnedFile, services: Services) -> types.ContentBlock:
    if len(file.data) > (_LARGEST_PICTURE if file.is_picture else LONGEST_TEXT):
        return _link_to(file, services)
    if file.is_picture:
        return types.ImageContent(data=file.as_base64, mime_type=file.media_type)
    return types.EmbeddedResource(resource=_resource(file, _new_uri(file)))


def _link_to(file: ReturnedFile, services: Services) -> types.ContentBlock:
    try:
        services.once.keep(uri := _new_uri(file), file.model_dump_json(), _KEPT_SECONDS)
    except ToolkilnError as error:
        # The call has been made, so this must not read as its failure.
        return text(f"The call succeeded, but {file.name} could not be kept: {error}")
    return types.ResourceLink(uri=uri, name=file.name, mime_type=file.media_type, size=len(file.data))


def _new_uri(file: ReturnedFile) -> str:
    return f"toolkiln://results/{secrets.token_hex(16)}/{quote(file.name)}"


def _resource(file: ReturnedFile, uri: str) -> types.TextResourceContents | types.BlobResourceContents:
    with suppress(UnicodeDecodeError):
        if file.media_type.startswith("text/") or file.media_type.endswith(("json", "xml")):
            return types.TextResourceContents(uri=uri, mime_type=file.media_type, text=file.data.decode())
    return types.BlobResourceContents(uri=uri, mime_type=file.media_type, blob=file.as_base64)


def _structured(run: Run) -> dict[str, Any]:
    # Some clients show their model nothing else, and a script often prints its answer.
    if run.is_of_a_script and run.output:
        return {"result": run.result, "printed": run.output}
    # Before 2026 the protocol allowed only an object here.
    return run.result if isinstance(run.result, dict) else {"result": run.result}


def _for_any_client(value: Any) -> Any:
    """An integer that JavaScript would round goes as text."""
    if isinstance(value, dict):
        return {key: _for_any_client(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_for_any_client, value))
    return str(value) if isinstance(value, int) and abs(value) > _LARGEST_IN_JAVASCRIPT else value
