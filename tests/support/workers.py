"""Workers on loopback."""

import json
import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

from websockets.frames import Frame
from websockets.streams import StreamReader

from toolkiln.listening import url_of
from toolkiln_sandbox.providers.fork_server import Walls
from toolkiln_sandbox.providers.forked import Forked
from toolkiln_sandbox.providers.remote import Remote
from toolkiln_sandbox.providers.remote.worker import Worker

TOKEN = "worker-0123456789abcdef"


class OnAWorker(Remote):
    """With a worker of its own, in a thread."""

    def __init__(self, environments, runs=16, tls=None, **options):
        listener, self._inner = socket.create_server(("127.0.0.1", 0)), Forked(Walls(), environments)
        self.url, self.worker = (
            url_of(listener, "https" if tls else "http"),
            Worker(listener, self._inner, environments, TOKEN, runs, tls),
        )
        threading.Thread(target=self.worker.serve_until_stopped, daemon=True).start()
        super().__init__(self.url, TOKEN, **options)

    def close(self):
        self.worker.stop()
        self._inner.close()


@contextmanager
def worker_process(*options, **variables):
    """`toolkiln worker`, with its `url`."""
    command = [sys.executable, "-m", "toolkiln", "worker", "--port", "0", "--json", *options]
    environment = os.environ | {"TOOLKILN_WORKER_TOKEN": TOKEN} | variables
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as worker:
        try:
            worker.said = json.loads(worker.stdout.readline())
            worker.url = worker.said.get("url")
            yield worker
        finally:
            worker.terminate()


class Tap:
    """Passes connections on to `url`, and keeps what callers send."""

    def __init__(self, url):
        self._port, self._listener, self._sent = int(url.rpartition(":")[2]), socket.create_server(("127.0.0.1", 0)), []
        self.url = url_of(self._listener)

    def sent_to_the_worker(self):
        """A client masks its frames, so the bare bytes would never show a secret."""
        payloads = []
        for sent in self._sent:
            head, _, frames = bytes(sent).partition(b"\r\n\r\n")
            payloads.append(head)
            (stream := StreamReader()).feed_data(frames)
            stream.feed_eof()
            with suppress(EOFError):
                while True:
                    try:
                        next(Frame.parse(stream.read_exact, mask=True))
                    except StopIteration as parsed:
                        payloads.append(bytes(parsed.value.data))
        return b"\n".join(payloads)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=[self._listener.accept()[0]], daemon=True).start()

    def _pass_on(self, near):
        self._sent.append(sent := bytearray())
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(1 << 20):
                (far if ready is near else near).sendall(data)
                sent += data * (ready is near)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
