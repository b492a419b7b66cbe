"""Takes one run's questions to its mediator, each in a thread, so that a slow server delays no time limit."""

import errno
import io
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from toolkiln_sandbox import limits
from toolkiln_sandbox.channel import FORGED, Channel, Connect, FileQuestion, Head, Message
from toolkiln_sandbox.files import Files
from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.hosts import HostGrant, normal_name
from toolkiln_sandbox.network import proxies
from toolkiln_sandbox.network.egress import grants_for
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.outcome import RunFailed
from toolkiln_sandbox.policy import Policy
from toolkiln_sandbox.providers import Provider
from toolkiln_sandbox.traffic import Blocked, Client, Mediator, Query, Request, end_to_end, origin_of

_REASSURE_SECONDS = 0.1
_ARRIVAL_SECONDS = 0.25


class Switchboard:
    def __init__(
        self, channel: Channel, mediator: Mediator, outlet: Outlet, policy: Policy, provider: Provider
    ) -> None:
        self._channel, self._mediator, self.outlet = channel, mediator, outlet
        self._hosts, self._hands_in_sockets = policy.hosts, provider.hands_in_sockets
        self._files = Files(policy.read, is_local=provider.is_local)
        self._connections, self._is_closing = 0, threading.Event()
        self._threads: dict[threading.Thread, Client | None] = {}
        self._uploads: dict[int, list[bytes]] = {}
        self._replies: dict[int, io.BytesIO] = {}
        self.blocked: dict[str, str] = {}
        """Each thing that was refused, and what would allow it."""
        self.stop: BaseException | None = None
        """Why the run must end. The question goes unanswered, so that the tool cannot act on an error."""

    def take(self, question: Message, attached: bytes) -> None:
        id = question.id
        if question.connect:
            self._connections += 1
            if self._connections > limits.CONNECTIONS:
                raise RunFailed("limit", f"The tool went past the limit of {limits.CONNECTIONS:,} connections.")
            self.answer(id, partial(self._connect, id, question.connect))
        elif question.piece or question.request:
            self.outlet.count(len(attached))
            self._uploads.setdefault(id, []).append(attached)
            if question.request:
                body, client = b"".join(self._uploads.pop(id)), Client(question.request.timeout, self._reassurer(id))
                self.answer(id, partial(self._request, id, question.request, body, client), client)
        elif question.more and id in self._replies:
            self.answer(id, partial(self._send_piece, id, {}))
        elif question.query:
            self.answer(id, partial(self._query, id, question.query))
        elif question.file:
            self.answer(id, partial(self._file, id, question.file))
        elif question.wake is not None:
            self.answer(id, partial(self._wake, id, question.wake))
        elif question.unreadable:
            self.answer(id, partial(self._refuse_unreadable, question.unreadable))
        else:
            raise RunFailed("crash", FORGED)

    def answer(self, id: int, work: Callable[[], None], client: Client | None = None) -> None:
        self._threads = {thread: whose for thread, whose in self._threads.items() if thread.is_alive()}
        if len(self._threads) >= limits.OPEN_FILES:
            raise RunFailed("limit", f"The tool went past the limit of {limits.OPEN_FILES} requests at once.")
        thread = threading.Thread(target=self._attempt, args=(id, work), daemon=True)
        thread.start()
        self._threads[thread] = client

    def close(self, patience: float) -> None:
        """A request that the tool never waited for gets a moment to arrive, or to be held."""
        self._is_closing.set()
        deadline = time.monotonic() + patience
        for thread, client in self._threads.items():
            while thread.is_alive() and not (self.stop or _has_arrived(client)) and time.monotonic() < deadline:
                thread.join(0.02)
        self.outlet.ended.set()
        self._channel.close()

    def _attempt(self, id: int, work: Callable[[], None]) -> None:
        try:
            work()
            return
        except Blocked as blocked:
            self.blocked[blocked.what] = str(blocked)
            refusal = {"errno": "EACCES", "error": "blocked by the sandbox"}
        except OSError as error:
            # By name, since the numbers differ between systems.
            name = errno.errorcode.get(error.errno or errno.ETIMEDOUT, "EHOSTUNREACH")
            refusal = {"errno": name, "error": error.strerror or str(error)}
        except BaseException as error:  # noqa: BLE001 - raised again in the run's own thread
            self.stop = self.stop or error
            return
        with suppress(OSError):
            self._channel.send({"id": id} | refusal)

    def _connect(self, id: int, wanted: Connect) -> None:
        name, port = _known_as(wanted.name), wanted.port
        route = self._mediator.route(name, port)
        if route == "direct":
            # As outside the sandbox, only an HTTP client follows the proxy variables.
            schemes = ("https",) if port == 443 else ("http", "https") if wanted.speaks == "http" else ()
            proxy = next(filter(None, (proxies.for_endpoint(scheme, name, port) for scheme in schemes)), None)
            # On another port the scheme is not known yet, and a proxy wants plain HTTP untunnelled.
            if self._hands_in_sockets and (not proxy or (port == 443 and proxy.startswith("http://"))):
                with self.outlet.dial(name, port, proxy) as connection:
                    return self._channel.send({"id": id, "route": route}, connection=connection)
            if not self._mediator.relays:
                grants_for(name, port, self._hosts)
            route = "relayed"
        if wanted.speaks == "other":
            self._refuse_unreadable(wanted)
        return self._channel.send({"id": id, "route": route})

    def _refuse_unreadable(self, wanted: Connect) -> None:
        raise self._mediator.unreadable(str(HostGrant(_known_as(wanted.name), wanted.port)))

    def _reassurer(self, id: int) -> Callable[[], None]:
        last = time.monotonic()

        def reassure() -> None:
            nonlocal last
            if time.monotonic() - last >= _REASSURE_SECONDS:
                last = time.monotonic()
                with suppress(OSError):
                    self._channel.send({"id": id, "under_way": True})

        return reassure

    def _request(self, id: int, head: Head, body: bytes, client: Client) -> None:
        if not head.port:
            raise OSError(errno.EINVAL, "0 is not a port")
        origin = origin_of("https" if head.tls else "http", _known_as(head.name), head.port)
        request = Request(head.method, origin, head.target, head.headers, body, head.tls, client)
        try:
            response = self._mediator.request(request, self.outlet)
        except OSError as error:
            self.outlet.note(f"The request to {origin} failed: {error}")
            raise
        headers = response.headers
        if has_body := request.method != "HEAD" and response.status not in (204, 304):
            headers = (*end_to_end(headers, "content-length"), ("Content-Length", str(len(response.body))))
        self._replies[id] = io.BytesIO(response.body if has_body else b"")
        self._send_piece(id, {"status": response.status, "reason": response.reason, "headers": headers})

    def _send_piece(self, id: int, head: dict[str, Any]) -> None:
        body = self._replies.pop(id, io.BytesIO())
        piece = body.read(wire.PIECE_BYTES)
        if more := len(piece) == wire.PIECE_BYTES:
            self._replies[id] = body
        self._channel.send({"id": id, "more": more} | head, piece)

    def _file(self, id: int, question: FileQuestion) -> None:
        facts, content = self._files.answer(question)
        self._channel.send({"id": id} | facts, content)

    def _wake(self, id: int, seconds: float) -> None:
        self._is_closing.wait(seconds)
        self._channel.send({"id": id})

    def _query(self, id: int, query: Query) -> None:
        self._channel.send({"id": id} | self._mediator.query(query, self.outlet))


def _has_arrived(client: Client | None) -> bool:
    return bool(client and client.sent_at and time.monotonic() - client.sent_at > _ARRIVAL_SECONDS)


def _known_as(name: str) -> str:
    try:
        return normal_name(name)
    except ValueError:
        raise OSError(errno.EINVAL, f"{name[:100]!r} is not a host name") from None
