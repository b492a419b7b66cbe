"""Pairs of sockets in memory, and the waiting that a second thread would otherwise make needless.

Pyodide has no socket that works. With these in its place, `sockets` and `relay` run as they do under the kernel.
"""

import _socket
import errno
import importlib
import math
import os
import select
import selectors
import socket
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import host

_ROOM = 256 * limits.KB
_TICK_SECONDS = 0.05
_clock = time.monotonic


@dataclass
class _End:
    peer: "_End" = field(init=False)
    inbox: bytearray = field(default_factory=bytearray)
    sends: bool = True
    receives: bool = True

    def is_readable(self) -> bool:
        return bool(self.inbox) or not (self.peer.sends and self.receives)

    def is_writable(self) -> bool:
        return len(self.peer.inbox) < _ROOM or not self.peer.receives


_ends: dict[int, _End] = {}
"""By the inode of an empty file. Its descriptor is the socket's, so that `dup2` and `fstat` work on it."""


def _end_of(socket_or_descriptor: Any) -> _End:
    is_number = isinstance(socket_or_descriptor, int)
    return _ends[os.fstat(socket_or_descriptor if is_number else socket_or_descriptor.fileno()).st_ino]


def _refused(*_: object) -> Any:
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))


class Socket:
    """Stands for `_socket.socket`."""

    __slots__ = ("_descriptor", "_timeout", "family", "proto", "type")
    connect = connect_ex = bind = listen = sendto = _refused

    def __init__(self, family: int = -1, kind: int = -1, proto: int = -1, fileno: int | None = None) -> None:
        self._descriptor, self._timeout = -1 if fileno is None else fileno, socket.getdefaulttimeout()
        for name, value in (("family", family), ("type", kind), ("proto", proto)):
            # `socket.socket` hides these behind properties that cannot be set.
            vars(Socket)[name].__set__(self, value)
        if fileno is None:
            _refused()

    def fileno(self) -> int:
        return self._descriptor

    def detach(self) -> int:
        descriptor, self._descriptor = self._descriptor, -1
        return descriptor

    def close(self) -> None:
        if self._descriptor >= 0:
            self.shutdown(socket.SHUT_RDWR)
            os.close(Socket.detach(self))

    __del__ = close

    def shutdown(self, how: int) -> None:
        end = _end_of(self)
        end.sends &= how == socket.SHUT_RD
        end.receives &= how == socket.SHUT_WR

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds

    def setblocking(self, blocks: bool) -> None:
        self._timeout = None if blocks else 0.0

    def getblocking(self) -> bool:
        return self._timeout != 0

    def getsockopt(self, *_: object) -> int:
        return 0

    def getsockname(self, *_: object) -> str:
        return ""

    getpeername = setsockopt = getsockname

    def send(self, data: bytes, _flags: int = 0) -> int:
        self._wait_for((end := _end_of(self)).is_writable)
        if not (end.sends and end.peer.receives):
            raise OSError(errno.EPIPE, os.strerror(errno.EPIPE))
        end.peer.inbox += (piece := memoryview(data).cast("B")[:_ROOM])
        return len(piece)

    def sendall(self, data: bytes, _flags: int = 0) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            rest = rest[self.send(rest) :]  # type: ignore[arg-type]

    def sendmsg(self, buffers: Iterable[bytes], *addressing: object) -> int:
        return _refused() if addressing else self.send(b"".join(buffers))

    def recv(self, size: int, flags: int = 0) -> bytes:
        self._wait_for((end := _end_of(self)).is_readable)
        data = bytes(end.inbox[:size])
        if not flags & socket.MSG_PEEK:
            del end.inbox[:size]
        return data

    def recv_into(self, buffer: bytearray, size: int = 0, flags: int = 0) -> int:
        target = memoryview(buffer).cast("B")
        data = self.recv(size or len(target), flags)
        target[: len(data)] = data
        return len(data)

    def _wait_for(self, is_ready: Callable[[], bool]) -> None:
        if not (is_ready() or waiting.until(is_ready, self._timeout)):
            raise TimeoutError("timed out") if self._timeout else OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))


def _pair(family: int, kind: int, proto: int) -> tuple[Socket, Socket]:
    if kind != socket.SOCK_STREAM:
        _refused()
    (one, one_end), (other, other_end) = _new_end(), _new_end()
    one_end.peer, other_end.peer = other_end, one_end
    return Socket(family, kind, proto, one), Socket(family, kind, proto, other)


def _new_end() -> tuple[int, _End]:
    descriptor, path = tempfile.mkstemp(dir="/dev/shm")
    os.unlink(path)
    return descriptor, _ends.setdefault(os.fstat(descriptor).st_ino, _End())


class Channel:
    """The run's channel, as `host` and `relay` use a socket."""

    def __init__(self, outside: Any) -> None:
        self._outside, (self._descriptor, self._end) = outside, _new_end()
        self._end.peer = _End()

    def fileno(self) -> int:
        return self._descriptor

    def sendall(self, data: bytes) -> None:
        self._outside.write(to_javascript(data))

    def wait(self) -> None:
        if not self._end.inbox:
            self._end.inbox += self._outside.read().to_bytes()

    def recv(self, size: int) -> bytes:
        self.wait()
        data = bytes(self._end.inbox[:size])
        del self._end.inbox[:size]
        return data


def to_javascript(data: bytes) -> Any:
    return importlib.import_module("pyodide.ffi").to_js(data)


class _Waiting:
    """Whenever the tool waits, the relay has its turn."""

    channel: Channel
    pause: Callable[[float], None]
    relay_turn: Callable[[float], bool] | None = None
    _last_heard, _has_asked_to_be_woken = 0.0, False

    def until(self, is_ready: Callable[[], object], seconds: float | None) -> bool:
        deadline = _clock() + (math.inf if seconds is None else seconds)
        while True:
            has_moved = self._give_a_turn()
            is_over, left = bool(is_ready()), deadline - _clock()
            must_wait = not (is_over or has_moved) and left > 0
            # An event loop that is never idle must still get its replies.
            is_due = not is_over and _clock() - self._last_heard > _TICK_SECONDS
            if self.relay_turn and host.is_expecting() and (must_wait or is_due):
                self._listen(left if must_wait else 0)
            elif must_wait:
                self.pause(min(left, 1))
            if is_over or (left <= 0 and not has_moved):
                return is_over

    def _listen(self, seconds: float) -> None:
        """Deno's read has no timeout, so it is the host that ends one."""
        if seconds < math.inf and not self._has_asked_to_be_woken:
            self._has_asked_to_be_woken = True
            host.post(next(host.ids), {"wake": min(seconds, _TICK_SECONDS)}, b"", self._woken)
        self.channel.wait()
        self._last_heard = _clock()

    def _woken(self, _answer: host.Answer) -> None:
        self._has_asked_to_be_woken = False

    def _give_a_turn(self) -> bool:
        # The relay's own `select` comes here too.
        turn, self.relay_turn = self.relay_turn, None
        try:
            return bool(turn and turn(0))
        finally:
            self.relay_turn = turn


waiting = _Waiting()


def _select(readers: Iterable[Any], writers: Iterable[Any], _: object, seconds: float | None = None) -> Any:
    def ready() -> tuple[list[Any], list[Any], list[Any]]:
        readable = [one for one in readers if _end_of(one).is_readable()]
        return readable, [one for one in writers if _end_of(one).is_writable()], []

    waiting.until(lambda: any(ready()), seconds)
    return ready()


def _sleep(seconds: float, /) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    waiting.until(lambda: False, seconds)


def install() -> None:
    vars(_socket).update(socket=Socket, socketpair=_pair, AF_UNIX=1)
    importlib.reload(socket)
    vars(socket)["recv_fds"] = lambda channel, size, _most: (channel.recv(size), [], 0, None)
    vars(time)["sleep"] = _sleep
    vars(select)["select"] = _select
    del vars(select)["poll"], vars(selectors)["PollSelector"]
    vars(selectors)["DefaultSelector"] = selectors.SelectSelector
    setattr(selectors.SelectSelector, "_select", staticmethod(_select))  # noqa: B010 - its type does not show it
