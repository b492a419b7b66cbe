"""Length-prefixed JSON, which may have bytes attached. Never pickle: one end runs untrusted code."""

import json
import socket
from collections.abc import Sequence
from typing import Any, TypeVar

HEADER_BYTES = 4
PIECE_BYTES = 1024 * 1024
"""The most that is attached to one message. A longer body goes in pieces."""
MOST_FORKS = 16
"""Children that one request may ask the server for."""
ENDS_PER_CHILD = 3
"""A child's sockets: its channel, its output and its lifeline."""

T = TypeVar("T")

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def per_child(ends: Sequence[T]) -> list[Sequence[T]]:
    return [ends[start : start + ENDS_PER_CHILD] for start in range(0, len(ends), ENDS_PER_CHILD)]


def frame(message: Any, attached: bytes = b"") -> bytes:
    body = _ENCODER.encode(message | {"attached": len(attached)} if attached else message).encode(errors="replace")
    return len(body).to_bytes(HEADER_BYTES) + body + attached


def send(channel: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    send_frame(channel, frame(message), descriptors)


def send_frame(channel: socket.socket, data: bytes, descriptors: Sequence[int]) -> None:
    sent = socket.send_fds(channel, [data], descriptors) if descriptors else 0
    if sent < len(data):
        channel.sendall(data[sent:])


def receive(channel: socket.socket, descriptors: int = 0) -> tuple[Any, list[int]]:
    """Wait for one message from a trusted sender. Raises EOFError once the sender has gone."""
    header, received = socket.recv_fds(channel, HEADER_BYTES, descriptors)[:2] if descriptors else (b"", [])
    header += exactly(channel, HEADER_BYTES - len(header))
    return json.loads(exactly(channel, int.from_bytes(header))), received


def exactly(channel: socket.socket, size: int) -> bytes:
    chunks = []
    while size:
        chunk = channel.recv(size)
        if not chunk:
            raise EOFError
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)
