"""A provider starts a confined process for a job, and knows no rules. All else passes over the process's channel."""

import socket
import threading
from contextlib import AbstractContextManager
from typing import Protocol

from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.policy import Policy, Program


class NotStarted(SandboxError):
    """The job was never delivered, so a second try repeats nothing."""


class Stream(Protocol):
    def fileno(self) -> int:
        """Becomes readable when `recv` would not wait."""

    def recv(self, size: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> None: ...


class Process(Protocol):
    """It runs one job."""

    @property
    def channel(self) -> Stream: ...

    @property
    def output(self) -> Stream:
        """What it prints."""

    def hand_in(self, frame: bytes, connection: socket.socket) -> None:
        """Send a frame with a connected socket beside it. Only if its provider `hands_in_sockets`."""

    def breach(self) -> str | None:
        """The limit on memory, disk or threads that it has passed, if any."""

    def peak_memory(self) -> int | None: ...

    def kill(self) -> int | None:
        """Wait until it has gone, and give its exit code; negative for a signal."""


class Provider(Protocol):
    hands_in_sockets: bool
    """Without this short cut, every request is a message, and only HTTP gets out."""
    is_local: bool

    def start(
        self, program: Program, policy: Policy, cancel: threading.Event | None
    ) -> AbstractContextManager[Process]:
        """A process that has run nothing yet. It is killed when the block ends."""

    def close(self) -> None: ...
