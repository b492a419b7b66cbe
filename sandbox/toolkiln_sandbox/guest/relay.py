"""Turns what an unmodified HTTP client writes into messages for the host, and the answers back into HTTP.

The client gets half of a unix pair, and the relay serves the other halves. This is a convenience and not the
boundary: a tool that undoes it still holds nothing but its channel.
"""

import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import h11

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import host, wire

GREETING = b"toolkiln relay "
"""Stands in place of the server's half of a TLS handshake, and is followed by the line's number."""

_CHUNK = 256 * limits.KB
_TLS_HANDSHAKE = b"\x16"
# A client that stays silent this long is waiting for the server to speak first, which HTTP never does.
_SILENCE_SECONDS = 5
# Clients skip an interim reply, and each of its bytes restarts their timeout. So one is drawn out for the wait.
_INTERIM_START, _INTERIM_MORE, _INTERIM_END = b"HTTP/1.1 100 Continue\r\nX-Wait: .", b".", b"\r\n\r\n"

lines: dict[int, "Line"] = {}
"""By the inode of the client's end, which is the same through every wrapper and copy of it."""


class Relay:
    def __init__(self) -> None:
        assert host.channel is not None
        self._lock = threading.Lock()
        self._selector = selectors.DefaultSelector()
        self._selector.register(host.channel, selectors.EVENT_READ, host.listen)

    def serve_in_a_thread(self, out_of_memory: str) -> None:
        host.has_listener = True
        threading.Thread(target=self._serve, args=[out_of_memory], name="toolkiln-relay", daemon=True).start()

    def turn(self, seconds: float) -> bool:
        """Do what can be done within that time. False if there was nothing."""
        ready = self._selector.select(seconds)
        with self._lock:
            for key, _ in ready:
                key.data()
            for line in list(lines.values()):
                line.check_silence()
        return bool(ready)

    def open(self, wanted: dict[str, Any], *, is_signed: bool) -> int:
        """The client's end of a new connection."""
        ours, theirs = socket.socketpair()
        with self._lock:
            Line(ours, os.fstat(theirs.fileno()).st_ino, self._selector, wanted, is_signed=is_signed)
        return theirs.detach()

    def finish(self) -> None:
        """Pass on what the tool wrote before it returned, even if it never waited for a reply."""
        with self._lock:
            for line in list(lines.values()):
                while line.read():
                    pass

    def _serve(self, out_of_memory: str) -> None:
        try:
            while True:
                self.turn(1)
        except MemoryError:
            host.tell({"failure": "limit", "error": out_of_memory})
        except (EOFError, OSError):
            pass


class Line:
    """One of the tool's connections."""

    def __init__(
        self,
        end: socket.socket,
        number: int,
        selector: selectors.BaseSelector,
        wanted: dict[str, Any],
        *,
        is_signed: bool,
    ) -> None:
        self._end, self._number, self._selector, self._wanted = end, number, selector, wanted
        self.is_signed = is_signed
        self.tls: dict[str, Any] | None = None
        self._parser = h11.Connection(h11.SERVER, max_incomplete_event_size=_CHUNK)
        self._silent_since = None if wanted["speaks"] == "http" else time.monotonic()
        self._head: dict[str, Any] = {}
        self._id, self._body = 0, bytearray()
        self._outbox, self._has_more = memoryview(b""), False
        self._is_in_interim = False
        self._next: Callable[[], object] | None = None
        end.setblocking(False)
        lines[number] = self
        self._wait_for(selectors.EVENT_READ, self.read)

    def read(self) -> bool:
        """False if nothing was waiting."""
        if self._next != self.read:
            return False
        try:
            data = self._end.recv(_CHUNK)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        self._silent_since = None
        if data.startswith(_TLS_HANDSHAKE) and not (self._id or self.tls):
            with suppress(OSError):
                self._end.send(GREETING + str(self._number).encode())
        else:
            self._parser.receive_data(data)
            self._parse()
        return True

    def check_silence(self) -> None:
        if self._silent_since and time.monotonic() - self._silent_since > _SILENCE_SECONDS:
            self._silent_since = None
            self.refuse()

    def refuse(self) -> None:
        """The host ends the run."""
        self._wait_for(0, None)
        host.tell({"id": next(host.ids), "unreadable": self._wanted})

    def _parse(self) -> None:
        try:
            while (event := self._parser.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.Request):
                    self._begin(event)
                elif isinstance(event, h11.Data):
                    self._add(event.data)
                elif isinstance(event, h11.EndOfMessage):
                    self._wait_for(0, None)
                    return host.post(self._id, {"request": self._head}, bytes(self._body), self._answered)
                else:
                    return self._close()
        except h11.RemoteProtocolError:
            return self._close() if self._id else self.refuse()
        return self._wait_for(selectors.EVENT_READ, self.read)

    def _begin(self, request: h11.Request) -> None:
        self._id, self._body = next(host.ids), bytearray()
        self._head = self._wanted | {
            "tls": self.tls,
            "method": request.method.decode(),
            "target": request.target.decode(),
            "headers": [(key.decode(), value.decode("latin-1")) for key, value in request.headers.raw_items()],
        }
        if self._parser.they_are_waiting_for_100_continue:
            with suppress(OSError):
                self._end.send(self._parser.send(h11.InformationalResponse(status_code=100, headers=[])))

    def _add(self, data: bytes) -> None:
        self._body += data
        while len(self._body) >= wire.PIECE_BYTES:
            host.tell({"id": self._id, "piece": True}, bytes(self._body[: wire.PIECE_BYTES]))
            del self._body[: wire.PIECE_BYTES]

    def _answered(self, answer: host.Answer) -> None:
        message = answer.message
        if "errno" in message:
            return self._close()
        if "under_way" in message:
            return self._reassure()
        self._has_more = message["more"]
        start, self._is_in_interim = _INTERIM_END * self._is_in_interim, False
        try:
            events: list[h11.Event] = [_response(message)] if "status" in message else []
            events += [h11.Data(answer.attached)] if answer.attached else []
            events += [] if self._has_more else [h11.EndOfMessage()]
            self._outbox = memoryview(start + b"".join(self._parser.send(event) or b"" for event in events))
        except (h11.LocalProtocolError, ValueError):
            return self._close()
        return self._write()

    def _reassure(self) -> None:
        if self._wanted["speaks"] == "http":
            with suppress(OSError):
                self._end.send(_INTERIM_MORE if self._is_in_interim else _INTERIM_START)
                self._is_in_interim = True

    def _write(self) -> None:
        try:
            self._outbox = self._outbox[self._end.send(self._outbox) :]
        except BlockingIOError:
            pass
        except OSError:
            return self._close()
        if self._outbox:
            return self._wait_for(selectors.EVENT_WRITE, self._write)
        self._wait_for(0, None)
        if self._has_more:
            return host.post(self._id, {"more": True}, b"", self._answered)
        if self._parser.our_state is not h11.DONE or self._parser.their_state is not h11.DONE:
            return self._close()
        self._parser.start_next_cycle()
        return self._parse()

    def _wait_for(self, event: int, then: Callable[[], object] | None) -> None:
        if then != self._next:
            if self._next:
                self._selector.unregister(self._end)
            if then:
                self._selector.register(self._end, event, then)
            self._next = then

    def _close(self) -> None:
        self._wait_for(0, None)
        self._end.close()
        lines.pop(self._number, None)


def _response(message: dict[str, Any]) -> h11.Response:
    headers = [(key, " ".join(value.split()).encode("latin-1", "replace")) for key, value in message["headers"]]
    reason = " ".join(message["reason"].split()).encode(errors="replace")
    return h11.Response(status_code=message["status"], headers=headers, reason=reason)
