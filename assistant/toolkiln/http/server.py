"""Listens, and shuts down in order."""

import asyncio
import ctypes
import gc
import socket
from collections.abc import Callable

import uvicorn

from toolkiln.domain.errors import ToolkilnError
from toolkiln.http.app import create_app
from toolkiln.http.shared import CALL_GRACE_SECONDS, Shared
from toolkiln.listening import url_of
from toolkiln.workshop import Workshop
from toolkiln_sandbox.limits import MB

# Longer than the 60 s of common load balancers, which would otherwise reuse a connection as it closes.
_KEEP_ALIVE_SECONDS = 75
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def check_sandbox(shop: Workshop, *, allow_process_sandbox: bool) -> None:
    if obstacle := shop.backend.obstacle():
        raise ToolkilnError(f"No tool could run here: {obstacle}. Set TOOLKILN_SANDBOX=wasm.")
    if shop.sandbox == "process" and not allow_process_sandbox:
        raise ToolkilnError(
            "The server will not use the process sandbox: it enforces no grants, so any author could read the vault "
            "and the database. Set TOOLKILN_SANDBOX to kernel or wasm, or pass --allow-process-sandbox, if you "
            "trust every author with this machine."
        )


class Server(uvicorn.Server):
    def __init__(
        self, shop: Workshop, listener: socket.socket, ready: Callable[[str], None], *, access_log: bool = False
    ) -> None:
        """`ready` hears the address, once requests are being served."""
        self._shared, self._listener, self._ready = Shared(shop), listener, ready
        self.app = create_app(self._shared)
        config = uvicorn.Config(
            self.app,
            ws="none",
            lifespan="on",
            log_level="info" if access_log else "warning",
            access_log=access_log,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=2 * CALL_GRACE_SECONDS,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # What has been loaded stays, so the collector need not stop every call to walk it.
        gc.freeze()
        _give_back_large_blocks()
        self._ready(url_of(self._listener))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open responses before it tells the app, and a stream would never end by itself.
        await asyncio.gather(super().shutdown(sockets), self._shared.wind_down())


def _give_back_large_blocks() -> None:
    """Left to itself, glibc keeps for each thread as much memory as the largest result that it ever handled took."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, MB)
        mallopt(_M_TRIM_THRESHOLD, 2 * MB)
