"""The host's end of a run's one channel. It works over any byte stream, and trusts nothing that it reads."""

import socket
import threading
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from pydantic_core import from_json

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.outcome import RunFailed
from toolkiln_sandbox.policy import Clock
from toolkiln_sandbox.providers import Process
from toolkiln_sandbox.slots import Bulk
from toolkiln_sandbox.traffic import Headers, Query, Tls

FORGED = "The tool wrote into the sandbox's own channel."

_CHUNK = 256 * limits.KB
_ENVELOPE_BYTES = 200

Port = Annotated[int, Field(ge=0, lt=65536)]


class Connect(BaseModel):
    name: str
    port: Port
    speaks: Literal["http", "other", "unknown"] = "unknown"


class Head(BaseModel):
    """A request. The last piece of its body is attached to the message."""

    name: str
    port: Port
    tls: Tls | None = None
    method: str = Field(pattern=r"^[!-~]+$")
    target: str = Field(pattern=r"^[!-~]+$")
    headers: Headers
    timeout: float | None = Field(default=None, gt=0)
    """The client's, if its socket has one."""


class FileQuestion(BaseModel):
    want: Literal["facts", "opening", "names", "bytes"]
    path: str = Field(pattern=r"^/[^\x00]*$", max_length=4096)
    offset: int = Field(default=0, ge=0, lt=2**62)
    size: int = Field(default=0, ge=0, le=wire.PIECE_BYTES)
    identity: str = ""
    """What opening the file gave."""


class Message(BaseModel):
    """With an `id` it is a question, which the answer names. With none, it brings a file or ends the run."""

    id: int = 0
    attached: int = Field(default=0, ge=0, le=wire.PIECE_BYTES)
    readings: dict[Clock, list[int | float]] | None = None

    connect: Connect | None = None
    unreadable: Connect | None = None
    piece: bool = False
    """A part of the body of the request that will follow under the same id."""
    request: Head | None = None
    more: bool = False
    """Asks for the next piece of the reply to that id."""
    query: Query | None = None
    file: FileQuestion | None = None
    wake: float | None = Field(default=None, ge=0, le=1)
    """Asks for an empty answer after these seconds."""
    call: tuple[str, dict[str, Any]] | None = None

    returned: str | None = Field(default=None, pattern=r"^[^./\\\p{C}][^/\\\p{C}]*$", max_length=200)
    """The name of a file of the result. Its next piece is attached."""

    value: Any = None
    state: dict[str, Any] | None = None
    failure: Literal["arguments", "load", "exception", "result", "limit"] | None = None
    error: str | None = None
    line: int | None = None
    is_slip: bool = False
    faults: list[str] = []
    unset: list[str] = []
    peak_memory: int | None = Field(default=None, ge=0, lt=2**50)


class Channel:
    def __init__(self, process: Process, bulk: Bulk | None = None) -> None:
        self._process, self._bulk = process, bulk
        self._inbox = bytearray()
        self._sending = threading.Lock()
        self._is_closed = False
        self._begun: Message | None = None

    def read(self) -> bool:
        """Take in what has arrived. False once the process has gone."""
        try:
            chunk = self._process.channel.recv(_CHUNK)
        except ConnectionError:
            return False
        self._inbox += chunk
        return bool(chunk)

    def take(self) -> tuple[Message, bytes] | None:
        """The next message that is whole, with the bytes that are attached to it."""
        message = self._begun = self._begun or self._parsed()
        if message is None or len(self._inbox) < message.attached:
            return None
        self._begun, attached = None, bytes(self._inbox[: message.attached])
        del self._inbox[: message.attached]
        return message, attached

    def send(self, message: dict[str, Any], attached: bytes = b"", connection: socket.socket | None = None) -> None:
        """It waits for as long as the process does not read, so answers are sent from threads of their own."""
        frame = wire.frame(message, attached)
        with self._sending:
            if self._is_closed:
                raise BrokenPipeError("the run has ended")
            if connection:
                self._process.hand_in(frame, connection)
            else:
                self._process.channel.sendall(frame)

    def close(self) -> None:
        if self._sending.locked():
            self._process.kill()
        with self._sending:
            self._is_closed = True

    def _parsed(self) -> Message | None:
        if len(self._inbox) < wire.HEADER_BYTES:
            return None
        size = int.from_bytes(self._inbox[: wire.HEADER_BYTES])
        if size > limits.RESULT_BYTES + _ENVELOPE_BYTES:
            limit = limits.RESULT_BYTES // limits.MB
            raise RunFailed(
                "limit",
                f"The result, a query or a call went past the size limit of {limit} MB. Return less, or send less.",
            )
        end = wire.HEADER_BYTES + size
        if len(self._inbox) < end:
            return None
        if self._bulk and size > _CHUNK:
            self._bulk.wait_for_room()
        body = self._inbox[wire.HEADER_BYTES : end]
        del self._inbox[:end]
        try:
            # Validating the JSON itself would first build a second tree, as large as the result.
            message = Message.model_validate(from_json(body))
        except ValueError:
            raise RunFailed("crash", FORGED) from None
        # After any message but the last, the run goes on for as long as it likes.
        if self._bulk and (message.id or message.returned or message.attached):
            self._bulk.close()
        return message
