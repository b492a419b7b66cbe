"""The providers that the suite runs on. A new one is added to these tables."""

import os
import threading
from contextlib import contextmanager, suppress
from unittest.mock import patch

from toolkiln_sandbox.providers.fork_server import Walls
from toolkiln_sandbox.providers.forked import Forked
from toolkiln_sandbox.runtimes import deno


class Piped:
    """The kernel provider behind plain pipes, which carry bytes and no descriptor, as a network would."""

    hands_in_sockets = False

    def __init__(self, environments):
        self._inner = Forked(Walls(), environments)
        self.close = self._inner.close

    @contextmanager
    def start(self, program, policy):
        with self._inner.start(program, policy) as child:
            process = _PipedProcess(child)
            try:
                yield process
            finally:
                child.kill()
                process.channel.close()


class _PipedProcess:
    def __init__(self, child):
        self.channel, self.output = _Pipes(child.channel), child.output
        self.breach, self.peak_memory, self.kill = child.breach, child.peak_memory, child.kill


class _Pipes:
    def __init__(self, far):
        (self._reading, up), (down, self._writing) = os.pipe(), os.pipe()
        self._copiers = [
            threading.Thread(target=_copy, args=(far.recv, lambda data: _write(up, data), up)),
            threading.Thread(target=_copy, args=(lambda size: os.read(down, size), far.sendall, down)),
        ]
        for copier in self._copiers:
            copier.start()

    def fileno(self):
        return self._reading

    def recv(self, size):
        return os.read(self._reading, size)

    def sendall(self, data):
        _write(self._writing, data)

    def close(self):
        os.close(self._reading)
        os.close(self._writing)
        for copier in self._copiers:
            copier.join()


def _copy(read, write, own_end):
    # In odd pieces, so that no message arrives as it was sent.
    with suppress(OSError):
        while data := read(4093):
            write(data)
    os.close(own_end)


def _write(descriptor, data):
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


class Trusting(Forked):
    """Deno is allowed everything, so whatever stops a tool is the kernel."""

    def _start_server(self, supplies):
        with patch.object(deno, "PERMISSIONS", {"all": True}):
            return super()._start_server(supplies)


def forked(mode="kernel", provider=Forked, **walls):
    return lambda environments: provider(Walls(mode, **walls), environments)


CONFINING = {
    "kernel": forked(),
    "abi-1": forked(provider=Trusting, landlock_abi=1),
    "abi-4": forked(provider=Trusting, landlock_abi=4),
    "piped": Piped,
}
EVERY = {"kernel": forked(), "process": forked("process"), "piped": Piped}
