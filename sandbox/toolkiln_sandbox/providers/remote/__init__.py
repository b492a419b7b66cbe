"""The `remote` provider: each run is a process on a worker, whose channel comes back over a WebSocket."""

import ipaddress
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from toolkiln_sandbox import limits
from toolkiln_sandbox.network import authorities
from toolkiln_sandbox.outcome import CANCELLED, Busy, SandboxError
from toolkiln_sandbox.policy import Policy, Program
from toolkiln_sandbox.providers import NotStarted
from toolkiln_sandbox.providers.remote import messages, parcels
from toolkiln_sandbox.providers.remote.messages import Order, Report

_TICK_SECONDS = 0.05
_PATIENCE_SECONDS = 10
_INSTALL_SECONDS = 900
_NOT_NOW = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


class Remote:
    hands_in_sockets = is_local = False

    def __init__(
        self, url: str, token: str, private_ca: Path | None = None, patience: float = _PATIENCE_SECONDS
    ) -> None:
        """`patience` is how many seconds a run waits for a free worker."""
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or parts.username or parts.query:
            raise SandboxError("TOOLKILN_WORKER_URL must be an address such as https://workers.example.com.")
        if not (token.isascii() and token.isprintable()):
            raise SandboxError("TOOLKILN_WORKER_TOKEN must be one line of ASCII. Set it again.")
        self._url, self._private_ca, self._patience = url, private_ca, patience
        self._is_secure, self._is_near = parts.scheme == "https", is_loopback(parts.hostname or "")
        if not (self._is_secure or self._is_near):
            raise SandboxError(
                f"{url} is plain HTTP, which would show the token and every call to the network. Use https."
            )
        self._address = f"{parts.scheme.replace('http', 'ws')}://{parts.netloc}{parts.path.rstrip('/')}{messages.RUNS}"
        self._this_thread = threading.local()
        self._headers = {"Authorization": f"Bearer {token}", messages.VERSION_HEADER: messages.own_version()}

    @contextmanager
    def start(self, program: Program, policy: Policy, cancel: threading.Event | None) -> Iterator["Process"]:
        wanted = {name: getattr(program, name) for name in ("runtime", "imports", "packages", "is_relayed")}
        order = Order(**wanted, read=dict(policy.read), memory_mb=policy.memory_mb, timeout=policy.timeout)
        parcel = parcels.packed(order.read.values(), without_hidden=policy.skips_hidden) if order.read else None
        cancel, deadline, pause = cancel or threading.Event(), time.monotonic() + self._patience, 0.005
        while not (process := self._place(order, parcel, cancel)):
            if time.monotonic() > deadline:
                raise Busy(f"Nothing was run: every worker at {self._url} is busy or down. Try again, or add workers.")
            if cancel.wait(pause := min(pause * 2, 0.5)):
                raise SandboxError(CANCELLED)
        was_in_a_run, self._this_thread.is_in_a_run = getattr(self._this_thread, "is_in_a_run", False), True
        try:
            yield process
        finally:
            self._this_thread.is_in_a_run = was_in_a_run
            process.close()

    def close(self) -> None:
        """No connection outlasts its run."""

    def _place(self, order: Order, parcel: bytes | None, cancel: threading.Event) -> "Process | None":
        """None if no worker can take it just now."""
        with ExitStack() as stack:
            try:
                link = stack.enter_context(self._connect())
                if hasattr(socket, "TCP_USER_TIMEOUT"):
                    # A send to a frozen worker would never end, and the pings that would tell wait behind it.
                    link.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2000 * _PATIENCE_SECONDS)
                for message in filter(None, [order.model_dump_json(), parcel]):
                    link.send(message)
                report = _first_report(link, cancel)
            except InvalidStatus as refusal:
                if refusal.response.status_code in _NOT_NOW:
                    return None
                words = " ".join(refusal.response.body.decode(errors="replace").split())[:200]
                raise SandboxError(f"{self._url} answered {refusal.response.status_code}: {words}") from None
            except (OSError, WebSocketException, ValidationError) as error:
                if cancel.is_set():
                    raise SandboxError(CANCELLED) from None
                raise NotStarted(
                    f"Nothing was run: no worker answers at {self._url} ({str(error)[:200]}). "
                    "Check TOOLKILN_WORKER_URL, and that `toolkiln worker` is running there."
                ) from None
            if report.refusal:
                raise SandboxError(f"The worker ran nothing: {report.refusal}")
            return Process(link, stack.pop_all()) if report.is_ready else None

    def _connect(self) -> ClientConnection:
        nested = {messages.NESTED_HEADER: "1"} if getattr(self._this_thread, "is_in_a_run", False) else {}
        return connect(
            self._address,
            ssl=authorities.context(self._private_ca) if self._is_secure else None,
            additional_headers=self._headers | nested,
            proxy=None if self._is_near else True,
            compression=None,
            open_timeout=_PATIENCE_SECONDS / 2,
            close_timeout=1,
        )


class Process:
    def __init__(self, link: ClientConnection, closing: ExitStack) -> None:
        self._link, self._closing = link, closing
        self._known, self._ended, self._is_killed = Report(), threading.Event(), False
        (self._inbox, channel), (self.output, output) = socket.socketpair(), socket.socketpair()
        self._ends = {messages.CHANNEL: channel, messages.OUTPUT: output}
        self.channel, self.fileno, self.recv = self, self._inbox.fileno, self._inbox.recv
        threading.Thread(target=self._listen, name="worker-link", daemon=True).start()

    def sendall(self, data: bytes, /) -> None:
        try:
            self._link.send(data)
        except WebSocketException as error:
            raise BrokenPipeError("the worker has gone") from error

    def hand_in(self, frame: bytes, connection: socket.socket) -> None:
        raise TypeError("A socket cannot be handed to another machine.")

    def breach(self) -> str | None:
        return self._known.breach

    def peak_memory(self) -> int | None:
        return self._known.peak_memory

    def kill(self) -> int | None:
        if not self._is_killed:
            self._is_killed = True
            # Apart, since a send waits for as long as the worker does not read.
            threading.Thread(target=self._say_kill, daemon=True).start()
            self._ended.wait(_PATIENCE_SECONDS / 2)
        return self._known.exit_code

    def close(self) -> None:
        """The worker kills a process whose caller has gone, so nobody need wait for that."""
        self._is_killed = True
        self._inbox.close()
        self.output.close()
        threading.Thread(target=self._closing.close, daemon=True).start()

    def _say_kill(self) -> None:
        with suppress(WebSocketException):
            self._link.send("kill")

    def _listen(self) -> None:
        with suppress(WebSocketException, ValidationError, KeyError):
            while not self._known.has_ended:
                if isinstance(message := self._link.recv(), bytes):
                    self._pass_on(self._ends[message[:1]], memoryview(message)[1:])
                else:
                    news = Report.model_validate_json(message).model_dump(exclude_defaults=True)
                    self._known = self._known.model_copy(update=news)
        self._ended.set()
        for end in self._ends.values():
            end.close()

    def _pass_on(self, end: socket.socket, data: memoryview) -> None:
        end.settimeout(_TICK_SECONDS)
        while data:
            try:
                data = data[end.send(data[: 256 * limits.KB]) :]
            except OSError as error:
                if self._is_killed or not isinstance(error, TimeoutError):
                    return


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _first_report(link: ClientConnection, cancel: threading.Event) -> Report:
    """The worker may have packages to install first."""
    for _ in range(int(_INSTALL_SECONDS / _TICK_SECONDS)):
        with suppress(TimeoutError):
            return Report.model_validate_json(link.recv(_TICK_SECONDS))
        if cancel.is_set():
            raise SandboxError(CANCELLED)
    raise TimeoutError("it never became ready")
