"""A stdio server that keeps a page for its session, as a browser does, and has a destructive tool."""

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

WIPE = {"folder": {"type": "string"}, "recursive": {"type": "boolean", "default": True}}
session = {"page": "blank", "wipes": 0}


async def list_tools(context, params):
    wipe = types.Tool(
        name="wipe",
        input_schema={"type": "object", "properties": WIPE},
        annotations=types.ToolAnnotations(destructive_hint=True),
    )
    others = [types.Tool(name=name, input_schema={"type": "object"}) for name in ("visit", "fetch")]
    return types.ListToolsResult(tools=[wipe, *others])


async def call_tool(context, params):
    given, structured = params.arguments or {}, None
    if params.name == "visit":
        text = session["page"] = given.get("page", session["page"])
    elif params.name == "wipe":
        session["wipes"] += 1
        text = f"wipe {session['wipes']}"
    else:
        text, structured = given["text"], {"pages": 3}
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], structured_content=structured)


async def main():
    server = Server("shopfront", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
