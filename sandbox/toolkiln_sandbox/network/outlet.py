"""One run's way out to the network. It keeps to the run's policy, and remembers where the run went."""

import socket
import threading
import time
from contextlib import suppress

from toolkiln_sandbox import limits
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.network import proxies
from toolkiln_sandbox.network.egress import CONNECT_SECONDS, Egress, may_be_internal
from toolkiln_sandbox.policy import Policy
from toolkiln_sandbox.traffic import Request, Response, Unreachable, Withheld


class Outlet:
    def __init__(self, egress: Egress, policy: Policy, started: float) -> None:
        self._egress, self._policy, self._deadline = egress, policy, started + policy.timeout
        self._lock, self._bytes = threading.Lock(), 0
        self.ended = threading.Event()
        self.contacted: dict[str, None] = {}
        self.troubles: dict[str, None] = {}
        """What may explain a failure, since the tool sees only that its request broke or was refused."""
        self.stripped: dict[str, None] = {}
        """The names of the secrets that were taken out of replies."""

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    def note(self, trouble: str) -> None:
        self.troubles[trouble] = None

    def count(self, size: int) -> None:
        """For all that the host holds on the run's behalf."""
        with self._lock:
            self._bytes += size
        if self._bytes > limits.RELAYED_BYTES:
            limit = limits.RELAYED_BYTES // limits.MB
            raise Withheld("limit", f"The tool went past the limit of {limit} MB of traffic. Ask for less at a time.")

    def dial(self, name: str, port: int, proxy: str | None) -> socket.socket:
        is_allowed = may_be_internal(name, port, self._policy)
        if proxy:
            self._egress.check_behind_proxy(name, port, may_be_internal=is_allowed)
            connection = proxies.tunnel(proxy, name, port, CONNECT_SECONDS)
        else:
            connection = _first_to_answer(self._egress.addresses(name, port, may_be_internal=is_allowed), port)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.contacted[str(HostGrant.for_endpoint(name, port))] = None
        return connection

    def send(self, request: Request, *, reuse: bool = False) -> Response:
        def heed(size: int) -> None:
            if self.ended.is_set():
                raise Unreachable("the run has ended")
            self.contacted[str(HostGrant.for_endpoint(*request.endpoint))] = None
            self.count(size)

        is_allowed = may_be_internal(*request.endpoint, self._policy)
        # The run's own time limit must come first, or the tool would get a broken reply and could act on that.
        seconds = self.seconds_left + 1
        return self._egress.upstream.send(request, seconds, heed, may_be_internal=is_allowed, reuse=reuse)


def _first_to_answer(addresses: list[str], port: int) -> socket.socket:
    *others, last = addresses
    for address in others:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    return socket.create_connection((last, port), CONNECT_SECONDS)
