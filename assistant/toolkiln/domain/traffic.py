"""A test's HTTP traffic, as people see it and as recordings keep it."""

from typing import Any, Literal

from toolkiln.domain.base import Value, storable
from toolkiln.domain.errors import ToolkilnError


class Network(Value):
    """How a test may use the network. By default its reads are sent and its first write is held."""

    send: bool | str = False
    """Agree to the request that was last shown for this version and input, or to the one with this id."""
    reply: Any = None
    """Answer the held request, or else the first write, with this."""
    offline: bool | None = None
    """Replay a recording. None: only for a saved example that has one."""

    @classmethod
    def of(cls, send: Any, reply: Any, offline: Any) -> "Network":
        if not (isinstance(send, bool | str) and isinstance(offline, bool)):
            raise ToolkilnError("send is true, or the id of the held request. offline is true or false.")
        if bool(send) + (reply is not None) + offline > 1:
            raise ToolkilnError("Give only one of send, reply and offline.")
        return cls(send=storable(send) if isinstance(send, str) else send, reply=reply, offline=offline or None)


class ShownRequest(Value):
    """A request with its secrets removed. A connection that cannot be read is a CONNECT to `name:port`."""

    method: str
    url: str
    headers: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
    body: str = ""

    @property
    def line(self) -> str:
        return f"{self.method} {self.url}"

    @property
    def is_readable(self) -> bool:
        return "://" in self.url

    def in_words(self) -> str:
        if not self.is_readable:
            return (
                f"  A connection to {self.url}. It is not HTTP, or it uses a client certificate, "
                "so what it would send cannot be shown."
            )
        lines = [self.line, *(f"{name}: {value}" for name, value in self.headers.items())]
        # Indented, so that no line of a body can pass for one of toolkiln's.
        return "\n".join(f"  {line}".rstrip() for line in [*lines, *["", *self.body.splitlines()] * bool(self.body)])


class Held(ShownRequest):
    """The write at which a test stopped."""

    id: str
    notes: tuple[str, ...] = ()

    def in_words(self) -> str:
        return "\n".join([super().in_words(), *self.notes])


class Asked(Value):
    """One request of a run. `supplied` means that the reply is the user's, now or in the recording."""

    method: str
    url: str
    status: int | None
    how: Literal["sent", "replayed", "supplied"]
    is_write: bool


class Exchange(Value):
    request: ShownRequest
    at: float
    is_write: bool
    is_supplied: bool = False
    status: int | None = None
    """None if no reply came, and then `reason` says why."""
    reason: str = "the run ended before the reply came"
    headers: tuple[tuple[str, str], ...] = ()
    body: str = ""
    """One character for each byte."""

    @property
    def was_written(self) -> bool:
        return self.is_write and not self.is_supplied


class Recording(Value):
    exchanges: tuple[Exchange, ...] = ()
    seed: str = ""
    """Sealed when stored, since a password that the tool drew at random follows from it."""
    readings: dict[str, list[int | float]] = {}  # noqa: RUF012 - pydantic copies it
    """What the clock told the tool."""
    places: dict[str, str] = {}  # noqa: RUF012
    """Where each connection pointed."""
    shapes: dict[str, str] = {}  # noqa: RUF012
    """For each token in the replies, a worthless value of the same shape, which a replay hands out."""
    failed: bool = False
    """The live test failed on the server's own replies, so no older recording can vouch for these requests."""
    tester: str = ""
    """What `context.user` was, if the test named no user."""


class Hold(Value):
    """What a test needs in order to go on from a held request."""

    request: Held
    at: float
    so_far: Recording
    """With real replies, since later requests may need their tokens."""
