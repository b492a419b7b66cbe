"""Adding, refreshing and removing the MCP servers whose tools agents can be given."""

import asyncio
import shlex

from toolkiln.domain.base import count
from toolkiln.domain.servers import Server
from toolkiln.tui.dialogs import Choice, Entry, Form, Picker, Question
from toolkiln.tui.page import Page

_CHANGES = [
    Choice("refresh", "Refresh", "Read its list of tools again"),
    Choice("remove", "Remove", "Every agent loses its tools"),
]


async def manage(page: Page) -> None:
    choices = [
        Choice(one.name, one.name, one.url or shlex.join(one.command))
        for one in await asyncio.to_thread(page.shop.servers.list)
    ]
    name = await Picker("MCP servers", [*choices, Choice("", "Add a server")]).show() if choices else ""
    if name == "":
        await _add(page)
    elif name and (change := await Picker(name, _CHANGES).show()):
        await (_refresh if change == "refresh" else _remove)(page, name)


async def _add(page: Page) -> None:
    stored = tuple(one.name for one in await asyncio.to_thread(page.shop.credentials.list))
    linked = tuple(one.name for one in await asyncio.to_thread(page.shop.connections.list) if one.is_api)
    entries = [
        Entry("name", "Name", hint="Such as helpdesk", required=True),
        Entry("target", "URL or command", hint="https://example.com/mcp, or what starts it", required=True),
        Entry("credential", "Credential", hint="Optional: the name of a stored one", options=(*stored, "")),
    ]
    if linked:
        entries += [Entry("connection", "Connection", hint="Optional: one that signs it in", options=(*linked, ""))]
    note = (
        "A command runs as you, outside the sandbox, and gets the credential as a variable. "
        "A URL is sent it as a bearer token."
    )
    with page.desk_for_forms() as desk:

        def add(values: dict[str, str]) -> Server:
            name, target, credentials = values["name"].strip(), values["target"].strip(), values["credential"].split()
            connection = values.get("connection", "").strip() or None
            if "://" in target.partition(" ")[0]:
                return desk.servers.add(name, target, credentials=credentials, connection=connection)
            return desk.servers.add(name, command=target, credentials=credentials, connection=connection)

        server = await Form("New MCP server", entries, add, note=note).show()
    if server:
        tools = await asyncio.to_thread(page.shop.servers.tools, server.name)
        page.notify(f"Added {server.name}, with {count(len(tools), 'tool')}. Press a to attach them.")


async def _refresh(page: Page, name: str) -> None:
    tools = await page.slowly(f"Asking {name}", lambda desk: desk.servers.tools(name, refresh=True))
    page.notify(f"{name} has {count(len(tools), 'tool')}.")


async def _remove(page: Page, name: str) -> None:
    if await Question("Remove", f"Remove the server {name}? Every agent loses its tools.").show():
        await asyncio.to_thread(page.shop.servers.remove, name)
