"""What one run is given: its environment inside the sandbox, and the secrets that stay outside."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Revision
from toolkiln.services.backend import Service
from toolkiln.services.connections import faults
from toolkiln.services.connections.signing import placeholder
from toolkiln.services.connections.urls import base_of
from toolkiln_sandbox.screen.header import variable_of


@dataclass(frozen=True)
class Link:
    """The side of a connection that a run uses."""

    connection: ConnectionOptions
    live_url: str
    secret: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Bound:
    hosts: tuple[str, ...]
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Access:
    credentials: dict[str, str] = field(default_factory=dict, repr=False)
    """As the tool finds them, so with a placeholder for each that is bound."""
    bound: dict[str, Bound] = field(default_factory=dict)
    links: dict[str, Link] = field(default_factory=dict)
    only_reads: bool = False

    @property
    def apis(self) -> list[Link]:
        return [link for link in self.links.values() if link.connection.is_api]

    @property
    def environment(self) -> dict[str, str]:
        urls = {variable_of(link.connection.name): link.connection.url for link in self.apis}
        tokens = [variable_of(link.connection.name, "TOKEN") for link in self.apis]
        return self.credentials | urls | {name: placeholder(name) for name in tokens}

    @property
    def places(self) -> dict[str, str]:
        return {name: link.connection.url for name, link in self.links.items()}


class Accesses(Service):
    def live(self, revision: Revision, *, is_test: bool) -> Access:
        """Raises unless every credential and connection is there."""
        grants = revision.grants
        if not (grants.credentials or grants.connections):
            return Access()
        values, hosts = self._backend.vault.required(grants.credentials, revision.name), self._store.credentials.bound()
        bound = {name: Bound(hosts[name], values[name]) for name in values if name in hosts}
        links = {name: self.link(self.stored(name, revision.name), is_test=is_test) for name in grants.connections}
        urls = [link.connection.url for link in links.values() if link.connection.is_api]
        if twins := [name for name, link in links.items() if urls.count(link.connection.url) > 1]:
            raise ToolkilnError(
                f"{revision.name} lists {' and '.join(twins)}, which have the same URL, so a request could be "
                "for either. List only one."
            )
        return Access(values | {name: placeholder(name) for name in bound}, bound, links)

    def for_look(self, revision: Revision) -> Access:
        """It goes where tests go, and holds no secret: one that is bound to no host is bound to those of the look."""
        access, secret = self.live(revision, is_test=True), self._store.credentials.secret_names()
        held = {name: value for name, value in access.credentials.items() if name in secret}
        bound = {name: Bound(revision.grants.hosts, value) for name, value in held.items()} | access.bound
        return Access(access.credentials | {name: placeholder(name) for name in held}, bound, access.links, True)

    def replayed(self, revision: Revision, places: Mapping[str, str]) -> Access:
        """It needs nothing to be set. Each connection points where it did in the recording."""
        known, hosts = self._backend.vault.last_known(), self._store.credentials.bound()
        stored = {name: value for name, value in (known.secrets | known.settings).items() if name not in hosts}
        links = {}
        for name in revision.grants.connections:
            if name in places and not self._store.connections.get(name):
                links[name] = Link(ConnectionOptions(name=name, url=places[name], writable=True), places[name])
            else:
                side = (connection := self.stored(name, revision.name)).for_tests()
                links[name] = Link(side.model_copy(update={"url": places.get(name, side.url)}), connection.url)
        return Access({name: stored.get(name) or placeholder(name) for name in revision.grants.credentials}, {}, links)

    def link(self, connection: ConnectionOptions, *, is_test: bool) -> Link:
        side, whose = connection.for_tests() if is_test else connection, f"the {connection.name} connection"
        if not (name := side.credential):
            return Link(side, connection.url)
        secret = self._backend.vault.required((name,), f"The {side.name} connection")[name]
        if side.is_api:
            endpoint = base_of(side.token_url or side.url).endpoint
            faults.require_binding(name, self._store.credentials.bound().get(name, ()), endpoint, whose)
        return Link(side, connection.url, secret)

    def stored(self, name: str, needed_by: str) -> Connection:
        if connection := self._store.connections.get(name):
            return connection
        raise ToolkilnError(
            f"{needed_by} needs the connection {name}, which is not set up. "
            f"Add it with `toolkiln connections add {name} URL`."
        )
