"""`shop.servers`: the MCP servers whose tools agents can be given."""

import builtins
import shlex
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from toolkiln.domain.errors import Conflict, Forbidden, ToolkilnError
from toolkiln.domain.servers import SERVER_NAME, RemoteTool, Server
from toolkiln.services.access.credentials import Credentials
from toolkiln.services.backend import Service
from toolkiln.services.calls.remote.calls import RemoteCalls
from toolkiln.services.calls.remote.targets import Targets
from toolkiln.services.connections.signing import can_carry_a_secret
from toolkiln.services.connections.urls import base_of, hosts_of

_LONGEST_TARGET = 10_000


class Servers(Service):
    def add(
        self,
        name: str,
        url: str | None = None,
        *,
        command: str | Sequence[str] = (),
        credentials: str | Sequence[str] = (),
        header: str | Sequence[str] | None = None,
        connection: str | None = None,
        timeout: float = 30,
    ) -> Server:
        """Connect to a server and store its list of tools. Nothing is stored if that fails.

        A `url` is sent each credential in the `header` at its place, and one more as a bearer token.
        A `command` gets each as a variable.
        Either may hold a credential as `[NAME]`. A secret that is written out in it becomes one.
        A `url` under that of a `connection` is signed by it, with OAuth too.
        """
        self._actor.require("admin", "manage MCP servers")
        if command and not self._actor.is_local:
            raise Forbidden("A command runs outside the sandbox, so only the operator can add one, on the machine.")
        if not SERVER_NAME.fullmatch(name):
            raise ToolkilnError(
                f"{name[:80]!r} cannot be a server's name. Use up to 32 letters and digits, "
                "starting with a letter, with single - or _ between them."
            )
        if bool(url) == bool(command):
            raise ToolkilnError("Give the server's URL or the command that starts it, and not both.")
        ceiling = self._backend.settings.max_timeout
        if not 0 < timeout <= ceiling:
            raise ToolkilnError(f"The timeout must be above 0 and at most {ceiling:g} s (TOOLKILN_MAX_TIMEOUT).")
        names = (credentials,) if isinstance(credentials, str) else tuple(dict.fromkeys(credentials))
        words = _words(command)
        headers = (header,) if isinstance(header, str) else tuple(header or ())
        self._check_text(" ".join([url or "", *words, *names, *headers]))
        _check_headers(url, names, headers)
        if connection and (names[len(headers) :] or not url):
            raise ToolkilnError("A connection goes with a server's URL, and takes the place of its bearer token.")
        server = Server(
            name=name,
            url=_checked_url(url) if url else None,
            command=(_program(words[0]), *words[1:]) if words else (),
            folder=str(Path.cwd()) if words else None,
            credentials=names,
            header=",".join(headers) or None,
            connection=connection,
            timeout=timeout,
            created_at=datetime.now(UTC),
        )
        self._check_free(name)
        server, taken_out = self._use(Targets).split(server)
        listed = self._use(RemoteCalls).listed_by(server, taken_out)
        with self._store.transaction():
            self._check_free(name)
            if taken_out.keys() & self._store.credentials.sealed().keys():
                raise Conflict("A credential was set in the meantime. Nothing was added. Add the server again.")
            for credential, value in taken_out.items():
                self._use(Credentials).set(credential, value)
            self._store.servers.add(server)
            self._store.servers.replace_tools(name, listed)
            detail = {"server": name, "credentials": names} | ({"program": server.command[0]} if words else {})
            self._audit("add_server", hosts=hosts_of(server.url), detail=detail)
        if taken_out:
            self._job.report(f"That seems to hold a secret. It is kept encrypted, as {', '.join(taken_out)}.")
        return server

    def list(self) -> builtins.list[Server]:
        self._actor.require("admin", "manage MCP servers")
        return [self._use(Targets).shown(server) for server in self._store.servers.all()]

    def tools(self, name: str, *, refresh: bool = False) -> builtins.list[RemoteTool]:
        """The stored list. Only `refresh` changes it, so a server cannot reword what agents are told."""
        self._actor.require("admin", "manage MCP servers")
        server = self._use(RemoteCalls).server(name)
        if refresh:
            listed = self._use(RemoteCalls).listed_by(server)
            with self._store.transaction():
                before = self._store.servers.tools(self._use(RemoteCalls).server(name).name)
                # A server may ask for approval, but only a person may waive it.
                guarded = {tool.name for tool in before if tool.is_destructive}
                listed = [
                    one.model_copy(update={"is_destructive": True}) if one.name in guarded else one for one in listed
                ]
                self._store.servers.replace_tools(name, listed)
                differences = _differences(before, listed)
                self._audit("refresh_server", hosts=hosts_of(server.url), detail={"server": name, **differences})
            for how, tools in differences.items():
                if tools:
                    self._job.report(f"{name} has {how} {', '.join(tools)}.")
        return self._store.servers.tools(name)

    def remove(self, name: str) -> Server:
        """Also detaches its tools from every agent. Returns it as it was."""
        self._actor.require("admin", "manage MCP servers")
        with self._store.transaction():
            server = self._use(RemoteCalls).server(name)
            self._store.servers.delete(name)
            self._audit("remove_server", detail={"server": name})
        self._backend.remote.drop(name)
        return self._use(Targets).shown(server)

    def _check_free(self, name: str) -> None:
        if self._store.servers.get(name):
            raise Conflict(f"A server named {name} exists already. Remove it, or choose another name.")

    def _check_text(self, text: str) -> None:
        if len(text) > _LONGEST_TARGET or not "".join(text.split()).isprintable():
            raise ToolkilnError(f"The URL or command must be printable text of up to {_LONGEST_TARGET:,} characters.")


def _words(command: str | Sequence[str]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    except ValueError as error:
        raise ToolkilnError(f"The command cannot be read: {error}. Check its quotes.") from None
    if command and not words:
        raise ToolkilnError("The command is empty. Give the program that starts the server.")
    return words


def _program(word: str) -> str:
    """Found now, because a desktop client may start toolkiln with another PATH."""
    if found := shutil.which(word):
        return str(Path(found).absolute())
    raise ToolkilnError(f"There is no program {word[:200]!r} on the PATH. Install it, or give its full path.")


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        base_of(parts.geturl())
    except ValueError:
        raise ToolkilnError("That is not a server's URL. Write it like https://example.com/mcp.") from None
    if "@" in parts.netloc:
        raise ToolkilnError("The URL holds a user name or password. Take it out, and give a credential instead.")
    return parts.geturl()


def _check_headers(url: str | None, credentials: tuple[str, ...], headers: tuple[str, ...]) -> None:
    if headers and not (url and all(map(can_carry_a_secret, headers)) and len(headers) <= len(credentials)):
        raise ToolkilnError("`header` is only a name, such as X-API-Key, and goes with a URL and a credential.")
    used = [*map(str.lower, headers), *("authorization" for _ in credentials[len(headers) :])]
    if url and len(set(used)) < len(used):
        raise ToolkilnError(
            "Two credentials would go in one header. Give a `header` for each, in the same order. "
            "The last needs none if it is a bearer token."
        )


def _differences(before: list[RemoteTool], after: list[RemoteTool]) -> dict[str, list[str]]:
    old, new = ({tool.name: tool for tool in tools} for tools in (before, after))
    return {
        "added": sorted(new.keys() - old.keys()),
        "removed": sorted(old.keys() - new.keys()),
        "changed": sorted(name for name in old.keys() & new.keys() if old[name] != new[name]),
    }
