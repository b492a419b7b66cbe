"""The fork server: a warm, single-threaded process that forks one child for each run.

It never sees code, arguments or secrets: the host talks to each child directly. The host holds a lifeline
to each child. Closing it kills the child, so a host that dies, however it dies, leaves nothing behind.
"""

import contextlib
import importlib
import itertools
import os
import selectors
import signal
import socket
from dataclasses import dataclass
from typing import Any

from toolkiln_sandbox.guest import scratch, wire
from toolkiln_sandbox.guest.birth import Birth, Guest
from toolkiln_sandbox.guest.walls.confinement import Confinement


@dataclass
class _Child:
    lifeline: socket.socket
    scratch: str


class ForkServer:
    def __init__(self, config: dict[str, Any]) -> None:
        self._root: str = config["root"]
        self._control = socket.socket(fileno=config["control"])
        self._confinement = Confinement(config)
        self._guest: Guest = importlib.import_module(config["guest"]).Guest(config)
        self._children: dict[int, _Child] = {}
        self._numbers = itertools.count(1)
        self._exits, self._exit_signal = socket.socketpair()
        self._selector = selectors.PollSelector()

    def serve(self) -> None:
        self._exit_signal.setblocking(False)
        signal.set_wakeup_fd(self._exit_signal.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._selector.register(self._control, selectors.EVENT_READ)
        self._selector.register(self._exits, selectors.EVENT_READ)
        try:
            while True:
                self._serve_ready()
        except (EOFError, ConnectionError):
            pass
        finally:
            for pid in self._children:
                _kill(pid)
                os.waitpid(pid, 0)
            scratch.remove(self._root)
        # Tearing down a loaded pandas takes longer than the host should wait.
        os._exit(0)

    def _serve_ready(self) -> None:
        """All that is ready, so that a steady stream of forks cannot keep finished children waiting."""
        ready = [key for key, _ in self._selector.select()]
        for key in ready:
            if key.data:
                self._selector.unregister(key.fileobj)
                _kill(key.data)
        if any(key.fileobj is self._control for key in ready):
            self._fork(*wire.receive(self._control, descriptors=wire.ENDS_PER_CHILD * wire.MOST_FORKS))
        if any(key.fileobj is self._exits for key in ready):
            self._exits.recv(4096)
            self._reap()

    def _fork(self, request: dict[str, Any], descriptors: list[int]) -> None:
        if request["receipt"]:
            self._control.sendall(b"\x01")
        self._guest.preload(request["imports"], self._confinement)
        wanted = [
            (os.path.join(self._root, str(next(self._numbers))), channel, output, lifeline)
            for channel, output, lifeline in wire.per_child(descriptors)
        ]
        # Each fork makes this process copy every page that it next writes to, so nothing else is done between them.
        pids = []
        for folder, channel, output, _ in wanted:
            if not (pid := os.fork()):
                try:
                    signal.set_wakeup_fd(-1)
                    self._guest.live(Birth(channel, output, folder, request, self._confinement))
                finally:
                    # Never return into this loop.
                    os._exit(1)
            pids.append(pid)
        for pid, (folder, channel, output, lifeline) in zip(pids, wanted, strict=True):
            os.close(channel)
            os.close(output)
            self._children[pid] = _Child(socket.socket(fileno=lifeline), folder)
            self._selector.register(self._children[pid].lifeline, selectors.EVENT_READ, pid)

    def _reap(self) -> None:
        while self._children:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if (ended := self._children.pop(pid, None)) is None:
                continue
            # Only the process sandbox lets a tool start children of its own.
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            scratch.remove(ended.scratch)
            with contextlib.suppress(KeyError):
                self._selector.unregister(ended.lifeline)
            with ended.lifeline, contextlib.suppress(OSError):
                wire.send(ended.lifeline, os.waitstatus_to_exitcode(status))


def _kill(pid: int) -> None:
    # The child may not have made its own process group yet.
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
