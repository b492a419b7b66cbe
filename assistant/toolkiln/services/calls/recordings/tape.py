"""Answers a test's requests, and keeps what was asked."""

import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Asked, Exchange, Recording
from toolkiln.services.calls.recordings.comparing import Made, differences
from toolkiln.services.calls.recordings.scrubbing import Scrubber
from toolkiln_sandbox.traffic import Request, Response, Withheld

_DIFFERENCES_SHOWN = 5


class Tape(ABC):
    """The sandbox's `Mediator`: what a live test and a replay share."""

    is_online: bool

    def __init__(self, revision: Revision, scrubber: Scrubber, earlier: Recording) -> None:
        self.hosts, self.seed = revision.grants.hosts, earlier.seed or secrets.token_hex(16)
        self.scrubber = scrubber
        self._read_posts = revision.grants.read_posts
        self._earlier = [(Made(exchange.request, exchange.at), exchange) for exchange in earlier.exchanges]
        self._unused = list(self._earlier)
        self._lock = threading.RLock()
        self._exchanges: list[Exchange] = []

    @abstractmethod
    def answer(self, request: Request, send: Callable[[], Response]) -> Response: ...

    def allows_direct(self, endpoint: str) -> bool:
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
        at = time.time()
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
