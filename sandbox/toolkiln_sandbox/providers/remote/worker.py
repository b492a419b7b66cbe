"""A worker starts confined processes for callers, and passes bytes. It holds no data, and knows no rules."""

import hmac
import logging
import os
import select
import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import psutil
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.sync.server import ServerConnection, serve

from toolkiln_sandbox import limits
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.guest import scratch
from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.policy import Policy, Program
from toolkiln_sandbox.providers import NotStarted, Process, Provider
from toolkiln_sandbox.providers.remote import messages, parcels
from toolkiln_sandbox.providers.remote.messages import Order, Report

_TICK_SECONDS = 0.02
_GRACE_SECONDS = 10
_COPIES = "toolkiln-files-"
_CHUNK = 256 * limits.KB
# A load balancer's probes and a caller that leaves are routine, and the library logs each with a traceback.
_QUIET = logging.Logger(__name__, logging.CRITICAL)


class Worker:
    def __init__(
        self,
        listener: socket.socket,
        provider: Provider,
        environments: Environments,
        token: str,
        most_runs: int,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._provider, self._environments, self._most_runs = provider, environments, most_runs
        self._authorization, self._version = f"Bearer {token}".encode(), messages.own_version()
        self._running, self._counting = 0, threading.Lock()
        _remove_abandoned_copies()
        self._server = serve(
            self._attend,
            sock=listener,
            ssl=tls,
            process_request=self._admit,
            compression=None,
            server_header=None,
            max_size=messages.LARGEST,
            max_queue=None,
            close_timeout=1,
            logger=_QUIET,
        )
        self.serve_until_stopped = self._server.serve_forever

    def stop(self) -> None:
        """Takes no new run, and returns when those in hand have ended."""
        self._server.shutdown(close_connections=False)

    def _admit(self, link: ServerConnection, request: Request) -> Response | None:
        def given(name: str) -> bytes:
            return ", ".join(request.headers.get_all(name)).encode(errors="replace")

        if request.path.endswith(messages.HEALTH):
            return link.respond(HTTPStatus.OK, "ok\n")
        if not hmac.compare_digest(given("Authorization"), self._authorization):
            return link.respond(HTTPStatus.UNAUTHORIZED, "Give this worker's TOOLKILN_WORKER_TOKEN.\n")
        if given(messages.VERSION_HEADER) != self._version.encode():
            return link.respond(
                HTTPStatus.CONFLICT, f"This worker is toolkiln {self._version}. Run the same on both.\n"
            )
        if self._running >= self._most_runs and not given(messages.NESTED_HEADER):
            return link.respond(HTTPStatus.SERVICE_UNAVAILABLE, "This worker is busy.\n")
        return None

    def _attend(self, link: ServerConnection) -> None:
        with self._counting:
            self._running += 1
            is_nested = link.request and messages.NESTED_HEADER in link.request.headers
            is_busy = self._running > self._most_runs and not is_nested
        try:
            with suppress(ConnectionClosed):
                _tell(link, is_busy=True) if is_busy else self._run(link)
        except Exception:
            logging.getLogger(__name__).exception("A run failed in the worker itself.")
        finally:
            with self._counting:
                self._running -= 1

    def _run(self, link: ServerConnection) -> None:
        with ExitStack() as stack:
            try:
                order = Order.model_validate_json(link.recv(_GRACE_SECONDS))
                copies = stack.enter_context(_copies(link)) if order.read else None
                self._environments.install(order.runtime, order.packages, lambda _text: None)
                program = Program("", "", order.imports, order.packages, order.runtime, order.is_relayed)
                policy = Policy(memory_mb=order.memory_mb, read=order.read, copies=copies)
                process = stack.enter_context(self._provider.start(program, policy, None))
            except NotStarted:
                # Its fork server has been replaced, so the caller may try again.
                return _tell(link, is_busy=True)
            except (SandboxError, OSError, ValueError) as error:
                return _tell(link, refusal=str(error))
            _tell(link, is_ready=True)
            try:
                _relay(link, process, time.monotonic() + order.timeout + _GRACE_SECONDS)
            finally:
                exit_code = process.kill()
            with suppress(ConnectionClosed):
                _pass_on_output(link, process)
                _tell(link, has_ended=True, exit_code=exit_code)
            return None


@contextmanager
def _copies(link: ServerConnection) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix=f"{_COPIES}{os.getpid()}-") as folder:
        parcels.unpack(link.recv(6 * _GRACE_SECONDS, decode=False), folder)
        yield folder


def _remove_abandoned_copies() -> None:
    """Those of a worker that was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_COPIES}*-*"):
        owner = folder.name.removeprefix(_COPIES).partition("-")[0]
        if owner.isdecimal() and not folder.is_symlink() and not psutil.pid_exists(int(owner)):
            scratch.remove(str(folder))


def _relay(link: ServerConnection, process: Process, deadline: float) -> None:
    """Until the process ends or the caller is done with it. The deadline is for a caller that has stalled."""
    channel, output, poller = process.channel.fileno(), process.output.fileno(), select.poll()
    is_done, waking = socket.socketpair()
    for descriptor in (channel, output, is_done.fileno()):
        poller.register(descriptor, select.POLLIN)
    threading.Thread(target=_feed, args=(link, process, waking), daemon=True).start()
    next_check = time.monotonic() + _TICK_SECONDS
    with is_done, suppress(ConnectionClosed, ConnectionError):
        while link.state is State.OPEN and time.monotonic() < deadline:
            ready = dict(poller.poll(_TICK_SECONDS * 1000))
            # What was printed before a reply must arrive before it.
            if (output in ready or channel in ready) and not _pass_on_output(link, process):
                with suppress(KeyError):
                    poller.unregister(output)
            if channel in ready:
                _tell(link, peak_memory=process.peak_memory())
                if not (chunk := process.channel.recv(_CHUNK)):
                    return
                link.send(messages.CHANNEL + chunk)
            elif is_done.fileno() in ready:
                return
            if time.monotonic() >= next_check:
                _tell(link, breach=process.breach(), peak_memory=process.peak_memory())
                next_check = time.monotonic() + _TICK_SECONDS


def _feed(link: ServerConnection, process: Process, waking: socket.socket) -> None:
    with waking, suppress(ConnectionClosed):
        while isinstance(message := link.recv(), bytes):
            with suppress(OSError):
                process.channel.sendall(message)


def _pass_on_output(link: ServerConnection, process: Process) -> bool:
    """What is waiting, up to a bound, since a tool may print without end. False at the end of the stream."""
    poller = select.poll()
    poller.register(process.output.fileno(), select.POLLIN)
    for _ in range(8):
        if not poller.poll(0):
            break
        if not (chunk := process.output.recv(_CHUNK)):
            return False
        link.send(messages.OUTPUT + chunk)
    return True


def _tell(link: ServerConnection, **news: object) -> None:
    link.send(Report.model_validate(news).model_dump_json(exclude_defaults=True))
