"""`shop.connections`: setting a system up, checking it, and logging in to it."""

import builtins
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from toolkiln.domain.base import storable
from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.domain.errors import CheckFailed, Conflict, Forbidden, NotFound, ToolkilnError
from toolkiln.masking import secrets
from toolkiln.services.access import paths
from toolkiln.services.access.credentials import Credentials
from toolkiln.services.backend import Service
from toolkiln.services.connections import databases, faults, oauth, options, queries, signing
from toolkiln.services.connections.access import Accesses, Link
from toolkiln.services.connections.api import Api
from toolkiln.services.connections.urls import AMBIGUOUS, base_of, normal_path
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.outcome import RunFailed
from toolkiln_sandbox.policy import Policy
from toolkiln_sandbox.screen.header import variable_of
from toolkiln_sandbox.traffic import Blocked, Request

if TYPE_CHECKING:
    from toolkiln.services.connections.login import Login

_CHECK_SECONDS, _LOGIN_SECONDS, _POLL_SECONDS = 20, 300, 0.05


class Connections(Service):
    def add(self, name: str, url: str, **flags: Any) -> Connection:
        """Store a connection, or replace the one of that name. The keywords are the flags of `connections add`.

        Nothing is sent to an API. A database is asked about its user's rights.
        """
        self._actor.require("admin", "manage connections")
        wanted = self.checked(name, url, **flags)
        for side in () if wanted.is_api else wanted.sides():
            self._check_role(side)
        with self._store.transaction():
            for other in self._store.connections.all():
                if other.name != wanted.name and variable_of(other.name) == variable_of(wanted.name):
                    raise Conflict(f"That is too like the name of {other.name}. Use that name, or a different one.")
            before = self._store.connections.get(wanted.name)
            self._store.connections.put(wanted, [oauth.key_of(side) for side in wanted.sides()])
            for credential in wanted.credentials:
                self._use(Credentials).bind_to_connections(credential)
            added = self.get(wanted.name)
            detail = wanted.model_dump(exclude_none=True) | (
                {"was": before.url, "tools": added.tools} if before else {}
            )
            self._audit("replace_connection" if before else "add_connection", detail=detail)
        return added

    def checked(self, name: str, url: str, **flags: Any) -> ConnectionOptions:
        """What `add` would store."""
        if unknown := flags.keys() - ConnectionOptions.model_fields.keys():
            raise NotFound.among("option", min(unknown), ConnectionOptions.model_fields, "See docs/connections.md.")
        if isinstance(scope := flags.get("scope"), Iterable) and not isinstance(scope, str):
            flags["scope"] = " ".join(map(str, scope))
        if flags.get("spec") is not None:
            flags["spec"] = str(flags["spec"])
        try:
            given = ConnectionOptions(name=name, url=url, **flags)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ToolkilnError(f"`{problem['loc'][0]}` is not valid: {problem['msg']}.") from None
        self._refuse_secrets(given)
        wanted = options.checked(given)
        for side in wanted.sides():
            self._check_file(side)
        return wanted

    def list(self) -> builtins.list[Connection]:
        self._actor.require("author", "list connections")
        if not (stored := self._store.connections.all()):
            return []
        revisions, servers = self._store.tools.in_use(), self._store.servers.all()
        return [
            one.model_copy(
                update={
                    "tools": tuple(sorted({tool.name for tool in revisions if one.name in tool.grants.connections})),
                    "servers": tuple(server.name for server in servers if server.connection == one.name),
                    "needs_login": any(map(self.needs_login, one.sides())),
                }
            )
            for one in stored
        ]

    def get(self, name: str) -> Connection:
        known = {connection.name: connection for connection in self.list()}
        if name not in known:
            raise NotFound.among("connection", storable(name), known, "`toolkiln connections list` shows them all.")
        return known[name]

    def remove(self, name: str) -> Connection:
        """Its tokens go with it, and its credentials stay. Returns it as it was, with the tools that now lack it."""
        self._actor.require("admin", "manage connections")
        with self._store.transaction():
            connection = self.get(name)
            self._store.connections.delete(name)
            self._audit("remove_connection", detail={"name": name, "url": connection.url, "tools": connection.tools})
        return connection

    def check(self, name: str, *, path: str = "") -> builtins.list[str]:
        """Try each side of it, and say what came of that. Raises if one fails. An API gets a GET of `path`."""
        self._actor.require("admin", "check connections")
        connection, found, failures = self.get(name), [], []
        for is_test in (False, True)[: len(connection.sides())]:
            trial = self._unless_cancelled(partial(self._try, connection, path, is_test=is_test))
            try:
                found.append(trial.result())
            except (ToolkilnError, RunFailed, Blocked) as error:
                found.append(str(error))
                failures.append(error)
            found[-1] = "For tests: " * is_test + found[-1]
        self._audit("check_connection", outcome="failed" if failures else "ok", detail={"name": name})
        if failures:
            refused = [error.refused for error in failures if isinstance(error, faults.Fault) and error.refused]
            raise CheckFailed("\n".join(found), refused)
        return found

    def login(
        self, name: str, show: "Callable[[Login], object] | None" = None, *, test: bool = False, port: int | None = None
    ) -> Connection:
        """Wait for a person to log in. `show` gets the login, and sends them to its `url`. By default it is opened."""
        from toolkiln.services.connections.login import Login
        from toolkiln.services.connections.token_endpoint import TokenEndpoint

        self._actor.require("admin", "manage connections")
        if not self._actor.is_local:
            raise Forbidden("A login ends at a port of the server's own machine, so the operator must run it there.")
        link = self._use(Accesses).link(self.get(name), is_test=test)
        if not (side := link.connection).authorize_url:
            raise ToolkilnError(f"{name} needs no login. A connection that does is added with --authorize-url.")
        with Login(side, TokenEndpoint(self._backend.egress, side, link.secret), port) as login:
            (show or self._open_browser)(login)
            try:
                code = login.code(_LOGIN_SECONDS, self._job.cancel)
                self._backend.oauth.log_in(side, lambda: login.token(code))
            except faults.Fault as fault:
                raise ToolkilnError(str(fault)) from None
        self._audit("login_connection", detail={"name": name, "url": side.url})
        return self.get(name)

    def needs_login(self, side: ConnectionOptions) -> bool:
        return bool(side.authorize_url) and not self._backend.oauth.held(side)

    def _open_browser(self, login: "Login") -> None:
        self._job.report(login.invitation)
        login.open_browser()

    def _refuse_secrets(self, given: ConnectionOptions) -> None:
        texts = [value for _, value in given if isinstance(value, str)]
        if self._backend.vault.last_known().in_message.names_in(texts) or secrets.with_known_prefix(" ".join(texts)):
            raise ToolkilnError(
                "That holds a secret, which would be stored unencrypted. Nothing was stored. "
                "Keep it with `toolkiln credentials set NAME`, and give that name as --credential."
            )

    def _check_file(self, side: ConnectionOptions) -> None:
        file = None if side.is_api else databases.file_of(side.url)
        if file and (problem := paths.objection(file, self._backend)):
            raise ToolkilnError(f"That database cannot be a connection: {problem}. Nothing was stored.")

    def _check_role(self, side: ConnectionOptions) -> None:
        """One that cannot be asked now is stored, since its rights are checked again whenever it is opened."""
        secret = self._backend.vault.values(side.credentials).get(side.credential or "")
        try:
            found = self._backend.databases.check(databases.Target(side.url, secret, side.writable))
            self._job.report(f"{side.url} is {found}.")
        except databases.Unusable as error:
            if error.cause in ("role", "driver"):
                raise ToolkilnError(f"{queries.fault_of(error, side)}\nNothing was stored.") from None
            self._job.report(str(queries.fault_of(error, side)))

    def _unless_cancelled(self, work: Callable[[], str]) -> futures.Future[str]:
        """A silent server cannot be interrupted, so a thread waits for it. A check only reads, and may be left."""
        done: futures.Future[str] = futures.Future()

        def run() -> None:
            try:
                done.set_result(work())
            except Exception as error:  # noqa: BLE001 - raised again by `result`
                done.set_exception(error)

        threading.Thread(target=run, name="toolkiln-check", daemon=True).start()
        while not futures.wait([done], _POLL_SECONDS).done:
            if self._job.cancel.is_set():
                raise ToolkilnError("The check was cancelled.")
        return done

    def _try(self, connection: Connection, path: str, *, is_test: bool) -> str:
        link = self._use(Accesses).link(connection, is_test=is_test)
        return self._try_api(link, path) if connection.is_api else self._try_database(link)

    def _try_database(self, link: Link) -> str:
        side = link.connection
        try:
            found = self._backend.databases.check(databases.Target(side.url, link.secret, side.writable))
        except databases.Unusable as error:
            raise queries.fault_of(error, side) from None
        return f"{side.url} is {found}."

    def _try_api(self, link: Link, path: str) -> str:
        side, base = link.connection, base_of(link.connection.url)
        if not re.fullmatch(r"[!-~]*", path) or "#" in path:
            raise ToolkilnError("The path must be written as in a URL, such as with %20 for a space.")
        path, mark, query = path.partition("?")
        target = normal_path(f"{base.path}/{path.lstrip('/')}" if path else base.path or "/")
        if not target:
            raise ToolkilnError(f"The path {AMBIGUOUS}.")
        if not base.holds(base.origin, target):
            raise ToolkilnError(f"The path must lie under {base}.")
        policy = Policy(_CHECK_SECONDS, hosts=(base.host,), internal_hosts=(base.host,))
        request = signing.pinned(Request("GET", base.origin, target + mark + query, (("User-Agent", "toolkiln"),), b""))
        try:
            outlet = Outlet(self._backend.egress, policy, time.monotonic())
            outlet.ended = self._job.cancel
            status = Api(self._backend, side, link.secret).send(request, outlet, {}, is_read=True).status
        except OSError as error:
            raise faults.unreachable(side, side.url, error) from None
        if status >= 500:
            raise faults.unreachable(side, side.url, f"it answered HTTP {status}")
        # Many APIs forbid their root to everyone.
        if status == 403 and path:
            raise faults.refused(side, f"{base.origin}{target}", "HTTP 403")
        answered = f"{base.origin}{target} answered HTTP {status}"
        if side.auth == "oauth":
            is_usual = " The login works, and many APIs have nothing at their root. To try a real path, add --path."
            return f"{side.token_url} gave a token, and {answered}.{is_usual if status >= 300 and not path else ''}"
        unproven = (
            f" That does not show whether {side.credential} is right. To find out, check a real path with --path."
        )
        return f"{answered}.{unproven * bool(side.auth and status >= 300)}"
