"""Checking a connection, and logging in to one. Both start as they open, and Escape leaves at once."""

import asyncio
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType

from toolkiln.desk import Desk
from toolkiln.domain.connections import Connection
from toolkiln.domain.errors import CheckFailed, ToolkilnError
from toolkiln.tui.background import explained, start
from toolkiln.tui.dialogs import Entry, Form, submit_key
from toolkiln.tui.fields import TextField

if TYPE_CHECKING:
    from toolkiln.services.connections.login import Login


class Check(Form[None]):
    BINDINGS: ClassVar[list[BindingType]] = [submit_key("Check again", "Try it once more.")]

    def __init__(self, desk: Desk, connection: Connection) -> None:
        self._desk, self._connection = desk, connection
        path = Entry("path", "Path", hint="Optional: one under its URL that needs the secret")
        super().__init__(f"Check {connection.name}", [path] * connection.is_api, at_once=True)

    def on_mount(self) -> None:
        self.attempt(self.submitted)

    async def submitted(self) -> None:
        path = self.values.get("path", "").strip()
        try:
            found = await asyncio.to_thread(self._desk.connections.check, self._connection.name, path=path)
        except CheckFailed as failure:
            keys = "\nIn the list, s replaces its secret, e edits it, and l logs in."
            raise ToolkilnError(f"{failure}{keys}") from None
        self.tell("\n".join(f"✓ {line}" for line in found).replace("with --path", "under Path"))


class LogIn(Form[Connection]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+g", "copy", "Copy the address", id="copy", priority=True, tooltip="For another browser."),
    ]

    def __init__(self, desk: Desk, name: str, *, is_test: bool) -> None:
        self._desk, self._connection, self._is_test = desk, name, is_test
        self._login: Login | None = None
        note = (
            "This waits for your browser. One on another machine ends on a page that does not load. "
            "Paste that page's address here."
        )
        entry = Entry("address", "Ended at", required=True)
        super().__init__(f"Log in to {name}{', for tests' * is_test}", [entry], note=note)

    def on_mount(self) -> None:
        start(self, self._wait)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._login) if action == "copy" else super().check_action(action, parameters)

    def action_copy(self) -> None:
        if self._login:
            self.app.copy_to_clipboard(self._login.url)
            self.notify("Copied the address.")

    async def submitted(self) -> None:
        if not self._login:
            raise ToolkilnError("No login is waiting. Press Escape, and then l to start one.")
        if not self._login.give(self.values["address"]):
            self.query_one(TextField).clear()
            advice = "Paste the whole address from the browser's bar."
            self.tell(f"✗ That is not the answer to this login. {advice}\n\n{self._login.invitation}")

    async def _wait(self) -> None:
        loop = asyncio.get_running_loop()

        def show(login: "Login") -> None:
            self._login = login
            loop.call_soon_threadsafe(self.call_later, self.tell, login.invitation)
            login.open_browser()

        with explained(self.complain):
            self.close(
                await asyncio.to_thread(self._desk.connections.login, self._connection, show, test=self._is_test)
            )
        self._login = None
