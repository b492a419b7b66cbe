"""From what a user or an author wrote to a target, with the grants that a tool would need for the same read."""

import os
import re
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from toolkiln.domain.connections import Connection
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.looks import SCRATCH, Target
from toolkiln.languages import needs
from toolkiln.languages.python import PYTHON
from toolkiln.services.access import paths
from toolkiln.services.backend import Service
from toolkiln.services.connections.urls import base_of
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.sources import curl

_CREDENTIAL = re.compile(r"\[([A-Z][A-Z0-9_]*)\]|\$\{?([A-Z][A-Z0-9_]*)\}?")
_LONGEST = 8000


class Aiming(Service):
    def at(self, text: str, known: str | None = None) -> Target:
        """A URL, a curl command, a connection's name with any path under it, a file or a folder.

        With `known`, only a host that stands in that text is looked up before there is leave for it.
        """
        return self._with_internal_hosts(self._target(text), known)

    def _target(self, text: str) -> Target:
        self._actor.require("admin", "look at files and systems")
        if len(text := text.strip()) > _LONGEST:
            raise ToolkilnError(
                f"That is past the limit of {_LONGEST:,} characters for an address. Give a shorter one."
            )
        if not text or re.search("[\0\ud800-\udfff]", text):
            raise ToolkilnError("That is nothing to look at. Give a URL, a file, a folder or a connection's name.")
        if text.startswith("curl ") and (commands := curl.find(text)):
            return self._command(commands[0])
        if re.match(r"(?i)https?://", text):
            return self._url(text, {})
        name = re.split("[/?]", text)[0]
        rest = text.removeprefix(name)
        connection = next((one for one in self._store.connections.all() if one.name.lower() == name.lower()), None)
        if connection and not (rest and paths.find(text, [Path.cwd()])):
            return self._connection(connection, rest)
        return self._path(text)

    def script(self, code: str, agreed: Grants, known: str) -> Target:
        """It gets what its code names, and all that has been agreed to."""
        self._actor.require("admin", "look at files and systems")
        connections = {one.name: one.is_api for one in self._store.connections.all()}
        named = needs.of(PYTHON, code, [], lambda text: bool(paths.find(text, [Path.cwd()])), connections, agreed)
        stored = self._store.credentials.sealed()
        grants = Grants(
            hosts=tuple(dict.fromkeys(named.get("hosts", ()))),
            credentials=(*named.get("credentials", ()), *(name for name in agreed.credentials if name in stored)),
            connections=tuple(named.get("connections", ())),
        )
        for written in named.get("read", ()):
            grants |= self._path(written).grants
        grants |= agreed.model_copy(update={"credentials": (), "read_posts": ()})
        return self._with_internal_hosts(Target(label=SCRATCH, kind="script", where=code, grants=grants), known)

    def _command(self, command: curl.Curl) -> Target:
        if command.method != "GET" or command.body:
            raise ToolkilnError(f"A look only reads, so this was not sent:\n{command.describe()}")
        return self._url(command.url, {name: _decoded(value) for name, value in command.headers.items()})

    def _url(self, url: str, headers: dict[str, str]) -> Target:
        try:
            base = base_of(url)
        except ValueError:
            raise ToolkilnError(f"{url[:200]} is not an http or https URL. Check its host and port.") from None
        if urlsplit(url).password or urlsplit(url).username:
            raise ToolkilnError(f"The URL of {base.host} holds a login. Use a credential or a connection for that.")
        for connection in sorted(self._store.connections.all(), key=lambda one: -len(one.url)):
            for side in connection.sides() if connection.is_api else ():
                if (start := base_of(side.url)).holds(base.origin, base.path):
                    rest = urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()
                    return _under(connection, rest.removeprefix(start.path))
        url = _CREDENTIAL.sub(_as_mask, url) if "$" in url and self._names_in(url) else url
        headers = {name: _CREDENTIAL.sub(_as_mask, value) for name, value in headers.items()}
        named = [found[1] for text in headers.values() for found in _CREDENTIAL.finditer(text)] + self._names_in(url)
        grants = Grants(hosts=(base.host,), credentials=tuple(dict.fromkeys(named)))
        return Target(label=url, kind="url", where=url, headers=headers, grants=grants)

    def _connection(self, connection: Connection, rest: str) -> Target:
        name, grants = connection.name, Grants(connections=(connection.name,))
        if not connection.is_api:
            return Target(label=name, kind=urlsplit(connection.for_tests().url).scheme, where=name, grants=grants)
        if rest or not connection.spec:
            return _under(connection, rest)
        spec = self._url(connection.spec, {}) if "://" in connection.spec else self._path(connection.spec)
        spec = self._with_internal_hosts(spec, None)
        # An admin chose the description, so leave to use the connection covers it.
        return spec.model_copy(update={"label": name, "grants": grants, "besides": spec.grants})

    def _path(self, written: str) -> Target:
        if not (place := paths.find(written, [Path.cwd()])):
            raise ToolkilnError(
                f"{written[:200]} is not a URL or a connection's name, and no such file is in {Path.cwd()}. "
                "Check the spelling, or give the full path."
            )
        if problem := paths.objection(place.real, self._backend):
            raise ToolkilnError(f"Nothing was looked at: {problem}. Name the file or folder that the tool needs.")
        grants = Grants(read={written: place.real}, links={written: place.link} if place.link else {})
        # A SQLite file that is in use keeps its newest rows beside it.
        logs = {log: log for end in ("wal", "shm") if os.path.isfile(log := f"{place.real}-{end}")}  # noqa: PTH113
        logs = {log: log for log in logs if not Path(log).is_symlink()}
        return Target(label=written, kind="path", where=place.real, grants=grants, besides=Grants(read=logs))

    def _with_internal_hosts(self, target: Target, known: str | None) -> Target:
        hosts = [host for host in target.grants.hosts if known is None or is_known_host(host, known)]
        internal = Grants(internal_hosts=tuple(filter(self._backend.egress.is_internal, hosts)))
        return target.model_copy(update={"grants": target.grants | internal})

    def _names_in(self, url: str) -> list[str]:
        """Only stored ones, since brackets and dollar signs have their own uses in a URL."""
        stored = self._store.credentials.sealed()
        return [name for found in _CREDENTIAL.finditer(url) if (name := found[1] or found[2]) in stored]


def is_known_host(host: str, known: str) -> bool:
    """An address needs no look-up."""
    name = HostGrant.parse(host).name
    return name in known or bool(re.fullmatch(r"[\d.]+|.*:.*|localhost", name))


def _under(connection: Connection, rest: str) -> Target:
    where, grants = connection.for_tests().url.rstrip("/") + rest, Grants(connections=(connection.name,))
    return Target(label=connection.name + rest, kind="url", where=where, grants=grants)


def _as_mask(found: re.Match[str]) -> str:
    return f"[{found[1] or found[2]}]"


def _decoded(value: str) -> str:
    """So that a credential's name shows in Basic auth."""
    with suppress(ValueError):
        if value.startswith("Basic "):
            return f"Basic {b64decode(value.removeprefix('Basic '), validate=True).decode()}"
    return value
