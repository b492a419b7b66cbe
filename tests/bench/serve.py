"""`toolkiln serve` against the same web stack starting a subprocess for each call, taken in turn.

.venv/bin/python tests/bench/serve.py [--calls 5000] [--clients 32]

Each call has arguments of its own and is checked. The peer has no tokens, confinement, validation or audit.
"""

import argparse
import asyncio
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import environ
from pathlib import Path

import psutil
import uvloop
from sample import ADD, MAIN

REQUEST = (
    "POST /v1/tools/add/calls HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n"
    "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}"
)
ROUNDS, WARM_UP = 5, 64


def serve_peer(folder):
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()
    # An empty virtual environment, so that the peer pays for no package or .pth file of toolkiln's.
    command = [str(folder / "peer/bin/python"), str(folder / "add.py")]

    @app.post("/v1/tools/add/calls")
    def call(body: dict) -> dict:
        return {"result": json.loads(subprocess.check_output([*command, json.dumps(body["input"])], env={}))}

    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


@dataclass
class Contender:
    process: psutil.Process
    port: int
    seconds: float = 0
    latencies: list = field(default_factory=list)

    def cpu(self):
        """Seconds in the server's own process, and in all that it has started."""
        own = sum(self.process.cpu_times()[:2])
        whole = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                whole += sum(process.cpu_times()[:4])
        return own, whole - own


@contextmanager
def started(*arguments, **environment):
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, env=environ | environment) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            yield Contender(psutil.Process(server.pid), int(url.rpartition(":")[2]))
        finally:
            server.terminate()


async def client(port, token, numbers, latencies):
    """Bare sockets, because the load shares its cores with the servers."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for number in numbers:
        body = json.dumps({"input": {"a": number, "b": 7}})
        began = time.perf_counter()
        writer.write(REQUEST.format(token, len(body), body).encode())
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        latencies.append(time.perf_counter() - began)
        assert head.startswith(b"HTTP/1.1 200"), reply
        assert json.loads(reply)["result"] == number + 7, reply
    writer.close()


async def load(port, token, numbers, clients):
    numbers, latencies, began = iter(numbers), [], time.perf_counter()
    await asyncio.gather(*(client(port, token, numbers, latencies) for _ in range(clients)))
    return time.perf_counter() - began, latencies


def compare(contenders, token, calls, clients):
    for contender in contenders.values():
        uvloop.run(load(contender.port, token, range(WARM_UP), clients))
    cpu_before = {name: contender.cpu() for name, contender in contenders.items()}
    for round in range(ROUNDS):
        for contender in contenders.values():
            seconds, latencies = uvloop.run(load(contender.port, token, range(round, calls, ROUNDS), clients))
            contender.seconds += seconds
            contender.latencies += latencies
    print(f"| {calls:,} calls, {clients} clients | Calls/s | p50, ms | p99, ms | CPU ms a call: server + children |")
    print("|---|---|---|---|---|")
    for name, contender in contenders.items():
        cuts = statistics.quantiles(contender.latencies, n=100)
        own, children = (
            (now - then) * 1000 / calls for now, then in zip(contender.cpu(), cpu_before[name], strict=True)
        )
        cells = f"{calls / contender.seconds:.0f} | {cuts[49] * 1000:.0f} | {cuts[98] * 1000:.0f}"
        print(f"| {name} | {cells} | {own:.2f} + {children:.2f} |")
    print(f"\nThroughput: {contenders['subprocess'].seconds / contenders['toolkiln'].seconds:.1f} times the peer's")


def main(folder, calls, clients):
    from toolkiln import Workshop

    venv.create(folder / "peer", symlinks=True)
    (folder / "add.py").write_text(ADD + MAIN.format("add"))
    with Workshop(folder / "home") as shop:
        shop.tools.add(folder / "add.py")
        shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
        shop.tools.publish("add")
        token = shop.tokens.create("bench", "caller").token
    with (
        started("-m", "toolkiln", "serve", "--port", "0", "--json", TOOLKILN_HOME=str(folder / "home")) as toolkiln,
        started(__file__, "--peer", str(folder)) as peer,
    ):
        compare({"toolkiln": toolkiln, "subprocess": peer}, token, calls, clients)
    with Workshop(folder / "home") as shop:
        audited = len(shop.audit.list(actor="bench", action="call", outcome="ok")) - WARM_UP
    assert audited == calls, f"{audited:,} of {calls:,} calls were audited"
    print(f"All {calls:,} results were right, and the audit log has a row for each.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        serve_peer(options.peer)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), options.calls, options.clients)
