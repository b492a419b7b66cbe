"""Open connections, on an event loop of their own, so that sync code can use them from any thread or loop."""

import threading
from concurrent import futures
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from toolkiln.services.calls.remote.endpoint import Endpoint, Trouble

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

    from toolkiln.services.calls.remote.connection import Connections, Work

T = TypeVar("T")

_CANCEL_CHECK_SECONDS = 0.05


class Pool:
    def __init__(self) -> None:
        self._lock, self._stack = threading.Lock(), ExitStack()
        self._running: tuple[BlockingPortal, Connections] | None = None

    def run(self, endpoint: Endpoint, work: "Work[T]", cancel: threading.Event) -> T:
        """Raises `Trouble`."""
        with self._lock:
            portal, connections = self._running = self._running or self._start()
            future: futures.Future[Any] = portal.start_task_soon(connections.use, endpoint, work)
        try:
            while not futures.wait([future], _CANCEL_CHECK_SECONDS).done:
                if cancel.is_set() or future.cancelled():
                    raise Trouble("was asked to stop: the call was cancelled", "cancelled")
            result: T = future.result()
            return result
        finally:
            future.cancel()

    def drop(self, server: str) -> None:
        with self._lock:
            if self._running:
                portal, connections = self._running
                portal.call(connections.drop, server)

    def close(self) -> None:
        with self._lock:
            if self._running:
                portal, connections = self._running
                portal.call(connections.close)
            self._running = None
            self._stack.close()

    def _start(self) -> "tuple[BlockingPortal, Connections]":
        from anyio.from_thread import start_blocking_portal

        from toolkiln.services.calls.remote.connection import Connections

        return self._stack.enter_context(start_blocking_portal(name="toolkiln-mcp")), Connections()
