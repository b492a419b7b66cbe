"""A process's one channel to the host. Each question has an id, so that several can be open at once."""

import errno
import itertools
import socket
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple

from toolkiln_sandbox.guest import wire


class Answer(NamedTuple):
    message: dict[str, Any]
    attached: bytes
    descriptors: list[int]


channel: socket.socket | None = None
"""None in the fork server."""
has_listener = False
"""A thread of its own reads the answers. Otherwise whoever asks does."""
readings: dict[str, list[float]] = {}
"""The clocks' readings that the host has not been told. They go with each message, since any may be the last."""
ids = itertools.count(1)

_sending, _listening = threading.Lock(), threading.Lock()
_waiting: dict[int, Callable[[Answer], None]] = {}


def tell(message: dict[str, Any], attached: bytes = b"") -> None:
    if channel is None:
        raise OSError(errno.ENETUNREACH, "there is no network while packages load")
    with _sending:
        new = {clock: untold[:] for clock, untold in readings.items() if untold}
        channel.sendall(wire.frame(message | {"readings": new} if new else message, attached))
        for clock, told in new.items():
            del readings[clock][: len(told)]


def post(id: int, question: dict[str, Any], attached: bytes, on_answer: Callable[[Answer], None]) -> None:
    _waiting[id] = on_answer
    tell(question | {"id": id}, attached)


def ask(question: dict[str, Any]) -> Answer:
    """Raises OSError if the host refuses."""
    box: SimpleQueue[Answer] = SimpleQueue()
    post(next(ids), question, b"", box.put)
    if not has_listener:
        with _listening:
            while box.empty():
                listen()
    answer = box.get()
    if "errno" in answer.message:
        raise OSError(getattr(errno, answer.message["errno"], errno.EIO), answer.message["error"])
    return answer


def is_expecting() -> bool:
    return bool(_waiting)


def listen() -> None:
    """Wait for one answer, and pass it to whoever asked."""
    assert channel is not None
    message, descriptors = wire.receive(channel, descriptors=1)
    answer = Answer(message, wire.exactly(channel, message.get("attached", 0)), descriptors)
    (_waiting[message["id"]] if "under_way" in message else _waiting.pop(message["id"]))(answer)
