"""A run whose HTTP is mediated holds no network connection. The host reads each request, and a mediator answers it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from toolkiln_sandbox.outcome import RunFailed

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Request:
    method: str
    origin: str
    """Where the connection leads, whatever the Host header says: `https://name` or `http://name:port`."""
    target: str
    headers: Headers
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int
    reason: str
    headers: Headers
    body: bytes


def header(headers: Headers, name: str) -> str:
    return ", ".join(value for key, value in headers if key.lower() == name)


class Withheld(RunFailed):
    """Ends the run at once, so that the tool cannot catch it and carry on."""


class Mediator(Protocol):
    """Called from one thread for each of the tool's connections."""

    hosts: tuple[str, ...]
    """What the tool may address. Whether the host may connect there is still up to the policy."""
    seed: str
    """Runs with the same seed draw the same random values, and so can build the same request."""

    def answer(self, request: Request, send: Callable[[], Response]) -> Response:
        """Only `send` reaches the server. Raises `Withheld`, or OSError to break the connection."""

    def allows_direct(self, endpoint: str) -> bool:
        """Whether this one connection to `name:port` goes straight to the server, unread."""

    def unreadable(self, endpoint: str) -> Withheld:
        """The tool wants a connection whose content the host cannot read."""
