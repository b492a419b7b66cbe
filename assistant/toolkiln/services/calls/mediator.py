"""The one mediator. For tests and real calls alike it checks grants, signs, and lets a tape record or hold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from toolkiln import languages
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import ShownRequest
from toolkiln.services.backend import Backend
from toolkiln.services.calls.writes import is_write
from toolkiln.services.connections import queries, signing
from toolkiln.services.connections.access import Access, Link
from toolkiln.services.connections.api import Api
from toolkiln.services.connections.faults import Fault
from toolkiln.services.connections.urls import AMBIGUOUS, base_of, normal_path
from toolkiln_sandbox import traffic
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.network.egress import grants_for
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.screen.header import variable_of
from toolkiln_sandbox.traffic import Blocked, Query, Request, Response, Route, Withheld

if TYPE_CHECKING:
    from toolkiln.services.calls.recordings.tape import Tape


class Mediator(traffic.Mediator):
    def __init__(self, backend: Backend, revision: Revision, access: Access, tape: "Tape | None") -> None:
        grants, self._language = revision.grants, languages.named(revision.language)
        self._backend, self._grants, self._access, self._tape = backend, grants, access, tape
        self._needs_approval = bool(revision.approval)
        # The longest first, since one connection's URL may lie under another's.
        self._apis = sorted(access.apis, key=lambda link: -len(link.connection.url))
        self._sees_all = bool(tape or access.only_reads or backend.around_real_writes)
        self.relays = bool(self._apis or (grants.hosts and (access.bound or self._sees_all)))

    def route(self, name: str, port: int) -> Route:
        if any(base_of(link.connection.url).endpoint == (name, port) for link in self._apis):
            return "signed"
        self._require_host(name, port)
        if self._tape and self._tape.allows_direct(str(HostGrant(name, port))):
            return "direct"
        if self._bound_to(name, port):
            return "signed"
        return "relayed" if self._sees_all else "direct"

    def request(self, request: Request, outlet: Outlet) -> Response:
        link, request = self._claimed(request)
        bound = self._bound_to(*request.endpoint)
        self._note_strays(request, bound, outlet)
        if link or bound:
            request = signing.pinned(request)
        writes = is_write(request, self._read_posts(link))
        if writes and self._access.only_reads:
            raise Blocked(request.origin, f"A look only reads, so a {request.method[:20]} was not sent.")
        if link and writes and not link.connection.writable:
            path = request.target.partition("?")[0].removeprefix(base_of(link.connection.url).path)
            mark = link.connection.name + path
            reads = f' If this POST only reads, add "{mark[:200]}" to `read_posts` under [tool.toolkiln].'
            raise _read_only(link, f"a {request.method[:20]}", reads * (request.method == "POST"))
        send: Callable[[], Response] = partial(outlet.send, request)
        if link or bound:
            api = Api(self._backend, link.connection, link.secret) if link else Api(self._backend, None, None)
            send = partial(api.send, request, outlet, bound, is_read=not writes)
        return self._answer(request, send, is_write=writes)

    def query(self, query: Query, outlet: Outlet) -> dict[str, Any]:
        if not (link := self._access.links.get(query.connection)):
            return super().query(query, outlet)
        connection = link.connection
        if connection.is_api:
            advice = f"Send requests to {self._language.variable(variable_of(connection.name))}."
            raise Blocked(connection.name, f"{connection.name} is an API, and takes no SQL. {advice}")
        if query.writes and self._access.only_reads:
            raise Blocked(connection.name, "A look only reads, so `execute` was not run.")
        if query.writes and not connection.writable:
            raise _read_only(link, "`execute`", " To read, use `query`.")
        send = partial(queries.send, self._backend, query, connection, link.secret, outlet)
        response = self._answer(queries.as_request(query, connection), send, is_write=query.writes)
        return queries.answer_in(response, query)

    def _answer(self, request: Request, send: Callable[[], Response], *, is_write: bool) -> Response:
        if self._tape:
            return self._tape.answer(request, send, is_write=is_write)
        # A tool that needs approval may act through any request.
        if (around := self._backend.around_real_writes) and (is_write or self._needs_approval):
            url = request.origin + request.target.partition("?")[0]
            return around(ShownRequest(method=request.method, url=url), send)
        return send()

    def unreadable(self, endpoint: str) -> Withheld:
        place = HostGrant.parse(endpoint)
        if any(base_of(link.connection.url).endpoint == (place.name, place.port) for link in self._apis):
            return super().unreadable(endpoint)
        if bound := list(self._bound_to(place.name, place.port or 0)):
            return Fault(
                f"{super().unreadable(endpoint)} {bound[0]} is bound to that host, and can be added only to a relayed "
                f"request. If the tool must hold the value itself, run `toolkiln credentials unbind {bound[0]}`."
            )
        return self._tape.unreadable(endpoint) if self._tape else super().unreadable(endpoint)

    def _claimed(self, request: Request) -> tuple[Link | None, Request]:
        """The connection that the request is under, and the request as that takes it. Else it needs a host grant."""
        path, mark, query = request.target.partition("?")
        normal = normal_path(path) if self._apis else None
        for link in self._apis:
            if normal and base_of(link.connection.url).holds(request.origin, normal):
                placeholder = signing.placeholder(variable_of(link.connection.name, "TOKEN"))
                request = replace(request, target=normal + mark + query)
                return link, signing.unsigned(request, link.connection, placeholder)
        self._require_host(*request.endpoint, path)
        return None, request

    def _require_host(self, name: str, port: int, path: str = "") -> None:
        try:
            grants_for(name, port, self._grants.hosts)
        except Blocked as blocked:
            for link in self._apis:
                if name in (base_of(url).endpoint[0] for url in (link.connection.url, link.live_url)):
                    if path and not normal_path(path):
                        raise Blocked(blocked.what, f"The path {path[:200]} {AMBIGUOUS}.") from None
                    called = link.connection.name
                    raise Blocked(
                        blocked.what,
                        f"{blocked.what}{path[:200]} is not under {link.connection.url}, where {called} points in this "
                        f"run. Start each URL with {self._language.variable(variable_of(called))}.",
                    ) from None
            raise

    def _bound_to(self, name: str, port: int) -> dict[str, str]:
        return {
            credential: bound.secret
            for credential, bound in self._access.bound.items()
            if any(HostGrant.parse(host).allows(name, port) for host in bound.hosts)
        }

    def _note_strays(self, request: Request, swapped: dict[str, str], outlet: Outlet) -> None:
        for name in self._access.bound.keys() - swapped.keys():
            if signing.swapped(request, {name: ""}) != request:
                hosts, here = self._access.bound[name].hosts, HostGrant.for_endpoint(*request.endpoint)
                outlet.note(
                    f"{name} is bound to {', '.join(hosts)}, so {here} got only its placeholder. If it may have the "
                    f"value, run `toolkiln credentials bind {name} {' '.join(hosts)} {here}`."
                )

    def _read_posts(self, link: Link | None) -> list[str]:
        """A mark that starts with a connection's name, or with its URL for real calls, holds wherever it points."""
        marks = list(self._grants.read_posts)
        if link and link.live_url.startswith("http"):
            here, live = base_of(link.connection.url), base_of(link.live_url)
            for start in (link.connection.name.lower(), live.host + live.path):
                rests = [
                    mark.removeprefix(start) for mark in self._grants.read_posts if f"{mark}/".startswith(f"{start}/")
                ]
                marks += [here.host + here.path + rest for rest in rests] + [here.host + here.path] * ("/" in rests)
        return marks


def _read_only(link: Link, what: str, advice: str) -> Blocked:
    name = link.connection.name
    return Blocked(
        name,
        f"The {name} connection is read-only, so {what} was not sent.{advice} "
        "To let tools write, an admin adds the connection again with --writable.",
    )
