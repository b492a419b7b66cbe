"""An ASGI app on a loopback port."""

import socket
import threading
from contextlib import contextmanager

import anyio
import uvicorn

# pytest rewrites anyio's modules as they load, and Python 3.11 cannot parse in two threads at once.
anyio.run(anyio.sleep, 0)


@contextmanager
def served(app, port=0):
    """Yields its URL. The socket listens from the start, so a request simply waits for the app."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        config = uvicorn.Config(app, log_config=None, ws="none", lifespan="on", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
