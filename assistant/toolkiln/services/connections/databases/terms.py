"""What every engine shares: the target, the limits, the errors and the steps of a statement."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

MAX_ROWS = 10_000
MAX_BYTES = 8_000_000
MAX_RECEIVED = 3 * MAX_BYTES
"""What a server may send for one statement. Binary values travel as hex, and each row has a header."""
CONNECT_SECONDS = 10
CANCEL_SECONDS = 2
SAFE_ROLE = "toolkiln_reader"

Cause = Literal["unreachable", "login", "role", "driver"]


@dataclass(frozen=True)
class Target:
    url: str
    password: str | None = field(repr=False)
    writable: bool


class QueryFailed(Exception):
    """The SQL's own fault, or a limit. The message is complete, and is for the tool's author."""


class TooLarge(QueryFailed):
    def __init__(self, limit: str = f"{MAX_BYTES // 10**6} MB") -> None:
        super().__init__(
            f"The result is over the limit of {limit}. Select fewer rows or columns, "
            "aggregate in SQL, or read it in pages with ORDER BY and LIMIT."
        )


class Unusable(Exception):
    """The connection's fault. The message never holds the password."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Link(Protocol):
    """One physical connection. After any failure it is closed, which undoes whatever it left open."""

    def vet(self) -> str:
        """Refuses a role that could get round a read-only connection, or names the server and the role."""

    def begin(self, *, write: bool, seconds: float) -> None:
        """Runs none of the tool's SQL, so it can be tried again on another link."""

    def read(self, sql: str, parameters: Mapping[str, Any]) -> Generator[Sequence[Any], None, None]:
        """The names of the columns, then each row as it arrives."""

    def reset(self) -> None:
        """Forgets all that a read left behind."""

    def write(self, sql: str, parameters: Mapping[str, Any]) -> int: ...

    def commit(self) -> None: ...

    def is_flooded(self) -> bool:
        """Whether the driver is taking in more than MAX_RECEIVED. Another thread asks."""

    def abort(self) -> None:
        """Stops the statement, and wakes the thread that waits for it. Another thread may call it."""

    def close(self) -> None: ...


def sentence(reason: object, password: str | None = None) -> str:
    """A driver's words on one short line. A server may quote a whole value in them."""
    text = str(reason).replace(password, "***") if password else str(reason)
    return " ".join(text[:1000].split()).rstrip(".?") + "."


def refusal(reason: object) -> QueryFailed:
    return QueryFailed(f"The database refused the statement: {sentence(reason)}")


def lost(reason: object) -> Unusable:
    return Unusable("unreachable", f"The connection was lost: {sentence(reason)}")


def not_connected(reason: object, target: Target, *, login: bool) -> Unusable:
    if login:
        return Unusable("login", f"The server refused the login: {sentence(reason, target.password)}")
    return Unusable("unreachable", f"Could not connect: {sentence(reason, target.password)}")


def described(product: str, user: str, powers: Sequence[str]) -> str:
    beyond = f", who has {', '.join(powers)}, so that a tool's SQL can reach beyond the database's tables"
    return f"{product}, as {user}{beyond * bool(powers)}"


def too_powerful(user: str, powers: Sequence[str], remedy: str) -> Unusable:
    return Unusable(
        "role",
        f"The role {user} has {', '.join(powers)}, so a tool's SQL could get round read-only. "
        f"Connect as a role with fewer rights. To make one, run:\n{remedy}",
    )
