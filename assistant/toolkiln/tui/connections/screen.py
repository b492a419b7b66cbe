"""The connections page."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.visual import VisualType

from toolkiln.domain.connections import Connection
from toolkiln.tui.browser import Browser, on_marked
from toolkiln.tui.connections.dialogs import Check, LogIn
from toolkiln.tui.connections.form import ConnectionForm, ask_for_secret
from toolkiln.tui.dialogs import Choice, Picker, Question
from toolkiln.tui.plain import facts


class ConnectionsPage(Browser[Connection]):
    NAME = "connections"
    COLUMNS = ("Connection", "URL", "Access", "Used by")
    WITHOUT_A_ROW: ClassVar = {"new"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New", id="new", tooltip="Set up an API or a database."),
        Binding("e", "edit", "Edit", id="edit", tooltip="Tools use the change from their next call."),
        Binding("c", "check", "Check", id="check", tooltip="Try it, and its test side too."),
        Binding("l", "login", "Log in", id="login", tooltip="In a browser, for OAuth."),
        Binding("s", "secret", "Secret", id="secret", tooltip="Set or replace its credential's value."),
        Binding("x", "remove", "Remove", id="remove", tooltip="Tools that use it stop working."),
    ]

    def fetch(self, limit: int, offset: int) -> list[Connection]:
        return self.shop.connections.list()[offset : offset + limit]

    def describe(self, item: Connection) -> VisualType:
        stored = {credential.name for credential in self.shop.credentials.list()}
        unset = ", ".join(name for name in item.credentials if name not in stored)
        rows = dict(item.facts()) | {"Login": "needed: press l" * item.needs_login}
        return facts([("Name", item.name), ("Not set", unset and f"{unset}: press s"), *rows.items()])

    def key(self, item: Connection) -> str:
        return item.name

    def cells(self, item: Connection) -> Sequence[str]:
        return [item.name, item.url, "writable" if item.writable else "read-only", item.users]

    def when_empty(self) -> str:
        return "No connections yet. Press n to set up an API or a database.\nTools use it, and never hold its secret."

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (item := self.marked) and action in ("login", "secret"):
            return bool(item.credentials if action == "secret" else item.for_tests().authorize_url)
        return super().check_action(action, parameters)

    def action_new(self) -> None:
        self.act(self._edit, None)

    @on_marked
    async def action_edit(self, connection: Connection) -> None:
        await self._edit(connection)

    @on_marked
    async def action_check(self, connection: Connection) -> None:
        await self._check(connection)

    @on_marked
    async def action_login(self, connection: Connection) -> None:
        sides = [
            Choice(bool(is_test), "For tests" if is_test else "For real calls", side.url)
            for is_test, side in enumerate(connection.sides())
            if side.authorize_url
        ]
        is_test = await Picker("Log in", sides).show() if sides[1:] else sides[0].value
        if is_test is not None and await self._log_in(connection, is_test=is_test):
            self.notify(f"Logged in to {connection.name}.")

    @on_marked
    async def action_secret(self, connection: Connection) -> None:
        names = [Choice(name, name) for name in connection.credentials]
        name = await Picker("Which secret", names).show() if names[1:] else names[0].value
        if name and await ask_for_secret(self.shop, connection, name):
            await self._check(connection)

    @on_marked
    async def action_remove(self, connection: Connection) -> None:
        users = (await asyncio.to_thread(self.shop.connections.get, connection.name)).users
        losers = f" These use it, and will stop working: {users}." if users else ""
        if await Question("Remove", f"Remove {connection.name}? Its credentials stay.{losers}").show():
            await asyncio.to_thread(self.shop.connections.remove, connection.name)

    async def _edit(self, old: Connection | None) -> None:
        stored = tuple(one.name for one in await asyncio.to_thread(self.shop.credentials.list))
        with self.desk_for_forms() as desk:
            connection = await ConnectionForm(self.shop, desk, old, stored).show()
        if connection:
            await self.mark(connection.name)
            for is_test, side in enumerate(connection.sides()):
                is_needed = await asyncio.to_thread(self.shop.connections.needs_login, side)
                if is_needed and not await self._log_in(connection, is_test=bool(is_test)):
                    return
            await self._check(connection)

    async def _check(self, connection: Connection) -> None:
        with self.desk_for_forms() as desk:
            await Check(desk, connection).show()

    async def _log_in(self, connection: Connection, *, is_test: bool) -> Connection | None:
        with self.desk_for_forms() as desk:
            return await LogIn(desk, connection.name, is_test=is_test).show()
