"""Adding and editing a connection. A field shows only once the ones above it call for it."""

import asyncio
import re
from dataclasses import replace

from toolkiln.desk import Desk
from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.tui.dialogs import Entry, Form, Question
from toolkiln.tui.dialogs.credential import credential_form
from toolkiln.workshop import Workshop

_ACCESS = ("read-only", "writable")
_AUTH = ("bearer", "header:X-API-Key", "query:api_key", "basic", "oauth", "")


def _is_api(typed: dict[str, str]) -> bool:
    return typed["url"].strip().lower().startswith("http")


def _is_basic(typed: dict[str, str]) -> bool:
    return _is_api(typed) and "basic" in typed["auth"].lower().partition(":")[0]


def _is_oauth(typed: dict[str, str]) -> bool:
    return _is_api(typed) and "oauth" in typed["auth"].lower().partition(":")[0]


def _has_test_side(typed: dict[str, str]) -> bool:
    return any(text for name, text in typed.items() if name.startswith("test_"))


def _tests_oauth(typed: dict[str, str]) -> bool:
    return _is_oauth(typed) and _has_test_side(typed)


_SAME = "Empty: the same as above"
_ENTRIES = [
    Entry("name", "Name", hint="Such as crm", required=True),
    Entry("url", "URL", hint="https://…, postgresql://user@host/db or sqlite:///PATH", required=True),
    Entry("auth", "Auth", hint="↓ shows the kinds. Empty: bearer, or an open API", options=_AUTH, applies=_is_api),
    Entry("user", "User", applies=_is_basic),
    Entry("token_url", "Token URL", hint="Where tokens come from", applies=_is_oauth),
    Entry("client_id", "Client id", applies=_is_oauth),
    Entry("scope", "Scope", hint="Optional, with spaces between them", applies=_is_oauth),
    Entry("audience", "Audience", hint="Optional", applies=_is_oauth),
    Entry("authorize_url", "Authorize URL", hint="Only if a person logs in", applies=_is_oauth),
    Entry("credential", "Credential", hint="A name, such as CRM_KEY. Its value is asked for next"),
    Entry("spec", "Spec", hint="Optional: the URL or file of its OpenAPI description", applies=_is_api),
    Entry("test_url", "Test URL", hint="Optional: where tests go instead"),
    Entry("test_credential", "Test credential", hint=_SAME, applies=_has_test_side),
    Entry("test_token_url", "Test token URL", hint=_SAME, applies=_tests_oauth),
    Entry("test_client_id", "Test client id", hint=_SAME, applies=_tests_oauth),
    Entry("test_authorize_url", "Test authorize URL", hint=_SAME, applies=_tests_oauth),
]
_LABELS = {f"--{entry.name.replace('_', '-')}": entry.label for entry in _ENTRIES}


class ConnectionForm(Form[Connection]):
    """Its questions open on top of it, so that a no, or an error, loses nothing that was typed."""

    def __init__(self, shop: Workshop, desk: Desk, old: Connection | None, credentials: tuple[str, ...]) -> None:
        self._shop, self._desk, self._old, self._stored = shop, desk, old, set(credentials)
        entries = [
            replace(
                entry,
                value=getattr(old, entry.name, None) or "",
                options=(*credentials, "") if entry.name.endswith("credential") and credentials else entry.options,
            )
            for entry in _ENTRIES[bool(old) :]
        ]
        access = Entry("access", "Access", _ACCESS[bool(old and old.writable)], options=_ACCESS)
        super().__init__(f"Edit {old.name}" if old else "New connection", [*entries, access], at_once=bool(old))

    async def submitted(self) -> None:
        connections = self._desk.connections
        wanted = await asyncio.to_thread(self._checked, self.values)
        known = next((one for one in await asyncio.to_thread(connections.list) if one.name == wanted.name), None)
        if known and (known.users or not self._old) and not known.has_options(wanted):
            users = f"These use it: {known.users}." if known.users else "Nothing uses it."
            question = f"{known.name} is now {known.in_words()}. {users}\nMake it {wanted.in_words()}?"
            if not await Question("Replace", question).show():
                self.tell("Nothing was changed.")
                return
        for name in wanted.credentials:
            if name not in self._stored and await ask_for_secret(self._shop, wanted, name):
                self._stored.add(name)
        self.close(await asyncio.to_thread(connections.add, **wanted.model_dump()))

    def _checked(self, typed: dict[str, str]) -> ConnectionOptions:
        if (access := typed.pop("access").strip().lower()) not in _ACCESS:
            raise ToolkilnError("Access is read-only or writable. The arrow keys choose.")
        name = self._old.name if self._old else typed.pop("name")
        try:
            return self._desk.connections.checked(name, **typed, writable=access == "writable")
        except ToolkilnError as error:
            # The service speaks of flags.
            raise ToolkilnError(re.sub(r"--[a-z-]+", lambda flag: _LABELS.get(flag[0], flag[0]), str(error))) from None


async def ask_for_secret(shop: Workshop, connection: ConnectionOptions, name: str) -> bool:
    side = connection if name == connection.credential else connection.for_tests()
    need = f"The {connection.name} connection needs its secret for {side.url}."
    return bool(await credential_form(shop, name, need=need).show())
