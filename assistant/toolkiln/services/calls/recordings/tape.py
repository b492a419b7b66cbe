"""Answers a test's requests, and keeps what was asked."""

import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from toolkiln.domain.traffic import Asked, Exchange, Recording
from toolkiln.services.calls.recordings.comparing import Made, differences
from toolkiln.services.calls.recordings.scrubbing import Scrubber
from toolkiln_sandbox.policy import Course
from toolkiln_sandbox.traffic import Request, Response, Withheld

_DIFFERENCES_SHOWN = 5


class Tape(ABC):
    """What a live test and a replay share. The mediator hands it each request that the grants allow."""

    is_online: bool
    tester = ""
    """Who the tool is told is asking, if the test names no user. By default, the actor."""

    def __init__(self, scrubber: Scrubber, earlier: Recording) -> None:
        readings = {clock: list(values) for clock, values in earlier.readings.items()}
        self.course = Course(earlier.seed or secrets.token_hex(16), readings, stays_past=not self.is_online)
        self.scrubber = scrubber
        self._earlier = [(Made(exchange.request, exchange.at), exchange) for exchange in earlier.exchanges]
        self._unused = list(self._earlier)
        self._lock = threading.RLock()
        self._exchanges: list[Exchange] = []

    @abstractmethod
    def answer(self, request: Request, send: Callable[[], Response], *, is_write: bool) -> Response:
        """Only `send` reaches the server."""

    def allows_direct(self, endpoint: str) -> bool:
        """Whether this one connection to `name:port` goes straight to the server, unread."""
        return False

    @abstractmethod
    def unreadable(self, endpoint: str) -> Withheld: ...

    def asked(self) -> list[Asked]:
        return [
            Asked(
                method=exchange.request.method,
                url=self.scrubber.redactor.text(exchange.request.url),
                status=exchange.status,
                how="supplied" if exchange.is_supplied else "sent" if self.is_online else "replayed",
                is_write=exchange.is_write,
            )
            for exchange in self._exchanges
        ]

    def _made(self, request: Request) -> Made:
        # By the tool's own clock, which may be repeating an earlier run's.
        readings = self.course.readings
        latest = [*readings.get("time", [])[-1:], *(one / 1e9 for one in readings.get("time_ns", [])[-1:])]
        at = min(max(0, *latest), time.time()) if latest else time.time()
        with self._lock:
            return Made(self.scrubber.shown(request), at)

    def _take(self, made: Made, is_random: Callable[[str], bool] | None = None) -> Exchange | None:
        """The first earlier exchange that fits and has not been used yet."""
        with self._lock:
            for index, (before, exchange) in enumerate(self._unused):
                if not any(differences(made, before, is_random)):
                    del self._unused[index]
                    self._exchanges.append(exchange)
                    return exchange
        return None

    def _response(self, exchange: Exchange) -> Response:
        if exchange.status is None:
            raise OSError(exchange.reason)
        return Response(exchange.status, exchange.reason, exchange.headers, exchange.body.encode("latin-1"))


def listed(changes: Iterable[str]) -> str:
    changes = list(changes)
    more = len(changes) - _DIFFERENCES_SHOWN
    return "; ".join([*changes[:_DIFFERENCES_SHOWN], *[f"and {more} more"] * (more > 0)])
