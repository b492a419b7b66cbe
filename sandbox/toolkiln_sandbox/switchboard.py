"""Answers one run's requests to connect, and remembers where they went."""

import contextlib
import errno
import socket
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from toolkiln_sandbox import limits
from toolkiln_sandbox.egress import Blocked, Egress, grants_for
from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.hosts import HostGrant, normal_name
from toolkiln_sandbox.policy import Policy
from toolkiln_sandbox.traffic import Mediator

if TYPE_CHECKING:
    from toolkiln_sandbox.relay import Relay

_CONNECT_SECONDS = 10


class Switchboard:
    def __init__(self, egress: Egress, policy: Policy, mediator: Mediator | None) -> None:
        self._egress, self._policy, self._mediator = egress, policy, mediator
        self._requests = 0
        self._one_at_a_time = threading.Lock()
        self.contacted: dict[str, None] = {}
        self.blocked: dict[str, str] = {}
        """Each refused host, and what would allow it."""
        self.relay: Relay | None = None
        if mediator:
            # Only a mediated run pays for loading the HTTP parser.
            from toolkiln_sandbox import relay

            self.relay = relay.Relay(mediator, self._connect, policy.timeout)

    def request(self, channel: socket.socket, name: str, port: int, *, is_mail: bool) -> bool:
        """Answer in the background, so that a slow look-up delays no time limit. False: one too many."""

        def answer(channel: socket.socket) -> None:
            try:
                connection = self._open(name, port, is_mail)
            except OSError as error:
                wire.send(channel, {"errno": error.errno or errno.ETIMEDOUT, "error": error.strerror or str(error)})
            else:
                with connection:
                    wire.send(channel, None, [connection.fileno()])

        self._requests += 1
        return self._requests <= limits.CONNECTIONS and self._in_background(channel, answer)

    def secure(self, channel: socket.socket, name: str, authorities: str | None, has_identity: bool) -> bool:
        """Tell a mediated run which certificate the relay will show it."""

        def answer(channel: socket.socket) -> None:
            try:
                known_as = name and normal_name(name)
            except ValueError:
                known_as = ""
            wire.send(channel, self.relay and self.relay.secure(known_as, authorities, has_identity=has_identity))

        return self._in_background(channel, answer)

    def _in_background(self, channel: socket.socket, answer: Callable[[socket.socket], None]) -> bool:
        def run(channel: socket.socket) -> None:
            try:
                with channel, contextlib.suppress(OSError):
                    answer(channel)
            finally:
                self._one_at_a_time.release()

        # The guest waits for each answer, so only a tool that forges requests finds the lock taken.
        if not self._one_at_a_time.acquire(timeout=1):
            return False
        threading.Thread(target=run, args=(channel.dup(),), daemon=True).start()
        return True

    def _open(self, name: str, port: int, is_mail: bool) -> socket.socket:
        try:
            name = normal_name(name)
        except ValueError:
            raise OSError(errno.EINVAL, f"{name[:100]!r} is not a host name") from None
        if not (self.relay and self._mediator):
            return self._connect(name, port)
        with self._noting_refusal(name, port):
            grants_for(name, port, self._mediator.hosts)
        return self.relay.open(name, port, is_http=not is_mail)

    def _connect(self, name: str, port: int) -> socket.socket:
        host = str(HostGrant.for_endpoint(name, port))
        with self._noting_refusal(name, port):
            *others, last = self._egress.addresses(name, port, self._policy)
        for address in others:
            with contextlib.suppress(OSError):
                return self._dial(host, address, port)
        return self._dial(host, last, port)

    @contextlib.contextmanager
    def _noting_refusal(self, name: str, port: int) -> Iterator[None]:
        try:
            yield
        except Blocked as blocked:
            self.blocked[str(HostGrant.for_endpoint(name, port))] = str(blocked)
            raise OSError(errno.EACCES, "blocked by the sandbox") from None

    def _dial(self, host: str, address: str, port: int) -> socket.socket:
        connection = socket.create_connection((address, port), _CONNECT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.contacted[host] = None
        return connection
