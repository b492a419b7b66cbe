"""A second handle on a driver's socket, which another thread can measure and cut."""

import os
import socket
import struct
import sys
from contextlib import suppress

_BYTES_RECEIVED = struct.Struct("128xQ")
"""tcpi_bytes_received, in Linux's struct tcp_info."""


class Wire:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=os.dup(descriptor))

    def received(self) -> int:
        """Bytes so far. It stays 0 on a unix socket, and outside Linux."""
        if sys.platform == "linux":
            with suppress(OSError, struct.error):
                info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
                return int(_BYTES_RECEIVED.unpack(info)[0])
        return 0

    def cut(self) -> None:
        with suppress(OSError):
            # Closing then sends a reset. Without one, a server that is stuck on a full window waits for minutes.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
