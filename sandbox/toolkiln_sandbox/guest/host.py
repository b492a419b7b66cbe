"""A child's one line to the host, which its threads take turns on."""

import errno
import socket
import threading
from typing import Any

from toolkiln_sandbox.guest import wire

channel: socket.socket | None = None
"""None in the fork server."""
turn = threading.Lock()


def ask(question: dict[str, Any], descriptors: int = 0) -> tuple[Any, list[int]]:
    if channel is None:
        raise OSError(errno.ENETUNREACH, "there is no network while packages load")
    with turn:
        wire.send(channel, question)
        return wire.receive(channel, descriptors)
