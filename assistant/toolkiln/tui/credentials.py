"""The credentials page. Secrets go in, and only their names come out."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.visual import VisualType

from toolkiln.domain.text import when
from toolkiln.domain.tools import Credential
from toolkiln.tui.browser import Browser, on_marked
from toolkiln.tui.dialogs import Question
from toolkiln.tui.dialogs.credential import binding_form, credential_form
from toolkiln.tui.plain import facts


class CredentialsPage(Browser[Credential]):
    NAME = "credentials"
    COLUMNS = ("Credential", "Changed", "Used by", "Plain value")
    EXTRA_COLUMNS = ("Bound to",)
    WITHOUT_A_ROW: ClassVar = {"new"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New", id="new", tooltip="Store a secret for tools."),
        Binding("e", "replace", "Replace value", id="replace", tooltip="Tools get it from their next call."),
        Binding("b", "bind", "Bind to hosts", id="bind", tooltip="Choose the hosts that may get it, or none."),
        Binding("x", "delete", "Delete", id="delete", tooltip="Tools that need it stop working."),
    ]

    def fetch(self, limit: int, offset: int) -> list[Credential]:
        return self.shop.credentials.list()[offset : offset + limit]

    def describe(self, item: Credential) -> VisualType:
        return facts(
            [
                ("Name", item.name),
                ("Value", item.value or "stored encrypted, and never shown"),
                ("Changed", when(item.updated_at)),
                ("Bound to", ", ".join(item.hosts) or "no host, so a tool holds the value" * (not item.plain)),
                ("Granted to", ", ".join(item.tools) or "no tool"),
                ("Connections", ", ".join(item.connections)),
                ("MCP servers", ", ".join(item.servers)),
            ]
        )

    def key(self, item: Credential) -> str:
        return item.name

    def cells(self, item: Credential) -> Sequence[str]:
        users = ", ".join([*item.tools, *item.connections, *item.servers])
        return [item.name, when(item.updated_at), users, item.value or "", ", ".join(item.hosts)]

    def when_empty(self) -> str:
        return "No credentials yet. Press n to store one.\nA tool gets it only if you grant it."

    def action_new(self) -> None:
        self.act(self._set, None)

    @on_marked
    async def action_replace(self, credential: Credential) -> None:
        await self._set(credential)

    @on_marked
    async def action_bind(self, credential: Credential) -> None:
        await binding_form(self.shop, credential).show()

    @on_marked
    async def action_delete(self, credential: Credential) -> None:
        users = {"tools": credential.tools, "connections": credential.connections, "servers": credential.servers}
        losers = "".join(f" These {kind} need it: {', '.join(names)}." for kind, names in users.items() if names)
        if await Question("Delete", f"Delete {credential.name}? Its value cannot be brought back.{losers}").show():
            await asyncio.to_thread(self.shop.credentials.delete, credential.name)

    async def _set(self, old: Credential | None) -> None:
        form = credential_form(self.shop, old.name, plain=old.plain) if old else credential_form(self.shop)
        if credential := await form.show():
            self.notify(f"Stored {credential.name}.")
            await self.mark(credential.name)
