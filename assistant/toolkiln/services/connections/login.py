"""One OAuth login: the authorization code flow with PKCE, answered on a loopback port or by a pasted address."""

import os
import secrets
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.connections import faults
from toolkiln.services.connections.oauth import Token
from toolkiln.services.connections.token_endpoint import TokenEndpoint

USUAL_PORT = 8976
_POLL_SECONDS = 0.05


class Login:
    """Send the user to `url`. Their browser comes back to `redirect_uri`, which the service must know."""

    def __init__(self, connection: ConnectionOptions, endpoint: TokenEndpoint, port: int | None) -> None:
        self._connection, self._endpoint = connection, endpoint
        self._answers: SimpleQueue[dict[str, str]] = SimpleQueue()
        self._verifier = secrets.token_urlsafe(48)
        self._server = self._listen(port)
        self.redirect_uri = f"http://127.0.0.1:{self._server.server_port}/callback"
        self.url, self._state = endpoint.login_page(self._verifier, self.redirect_uri)

    @property
    def invitation(self) -> str:
        redirect = f"The service must allow the redirect to {self.redirect_uri}."
        return f"Open this address, and log in to {self._connection.name}:\n{self.url}\n{redirect}"

    def open_browser(self) -> None:
        # With no desktop, Python would start a text browser in the terminal that toolkiln is using.
        if sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
            threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()

    def give(self, address: str) -> bool:
        """Take the address that the browser was sent to. False if it is no answer to this login."""
        with suppress(ValueError):
            answer = dict(parse_qsl(urlsplit(address.strip()).query))
            if secrets.compare_digest(answer.get("state", "").encode(), self._state.encode()):
                self._answers.put(answer)
                return True
        return False

    def code(self, seconds: float, cancel: threading.Event) -> str:
        deadline, name = time.monotonic() + seconds, self._connection.name
        while time.monotonic() < deadline and not cancel.is_set():
            with suppress(Empty):
                answer = self._answers.get(timeout=_POLL_SECONDS)
                if "code" in answer:
                    return answer["code"]
                reason = " ".join(f"{answer.get('error', 'no code')} {answer.get('error_description', '')}".split())
                if answer.get("error") == "invalid_scope":
                    raise faults.lacks_scope(self._connection, reason[:300])
                raise faults.needs_login(self._connection, f"this one was refused ({reason[:300]})")
        raise ToolkilnError(
            f"Nobody logged in to {name}. Check that the service allows the redirect to {self.redirect_uri}, "
            f"and run `toolkiln connections login {name}` again."
        )

    def token(self, code: str) -> Token:
        return self._endpoint.for_the_code(code, self._verifier, self.redirect_uri)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _listen(self, port: int | None) -> ThreadingHTTPServer:
        login = self

        class Callback(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                is_ours = login.give(self.path)
                self.send_response(200 if is_ours else 404)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write(b"You can close this page, and go back to toolkiln." if is_ours else b"Not found.")

            def log_message(self, *_: object) -> None:
                pass

        # Most services want the redirect registered, so the port stays the same while it is free.
        for candidate in (USUAL_PORT, 0) if port is None else (port,):
            with suppress(OSError, OverflowError):
                return ThreadingHTTPServer(("127.0.0.1", candidate), Callback)
        raise ToolkilnError(f"The port {port} cannot be listened on. Free it, or choose another with --port.")
