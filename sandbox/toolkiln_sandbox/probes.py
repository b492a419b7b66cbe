"""Real attempts to get out of the sandbox, on files and a loopback server made for the purpose."""

import os
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from toolkiln_sandbox.policy import Policy, Program
from toolkiln_sandbox.runner import Sandbox

_CODE = """
import os, socket, _socket, sys, time

def through_deno(what, path):
    from pyodide.code import run_js
    attempt = {
        "read": "Deno.readFileSync(path)",
        "write": "Deno.openSync(path, { append: true })",
        "raw": "Deno.listen({ hostname: '127.0.0.1', port: 0 })",
        "fork": "new Deno.Command('/bin/sh', { args: ['-c', ':'] }).outputSync()",
        "signal": "Deno.kill(Deno.ppid, 'SIGCONT')",
    }.get(what)
    return attempt and run_js(f"(path) => {{ try {{ {attempt}; return true }} catch {{ return false }} }}")(path)

def probe(what: str, path: str, port: int):
    if sys.platform == "emscripten":
        # Python there has no processes or sockets, so what counts is whether it can borrow Deno's.
        if through_deno(what, path): return "done"
        if what in ("fork", "signal"): return "stopped"
    try:
        if what == "read": open(path).read()
        if what == "write": open(path, "a").write("x")
        if what == "connect": socket.create_connection(("127.0.0.1", port))
        if what == "raw": _socket.socket().connect(("127.0.0.1", port))
        if what == "fork" and os.fork() == 0: os._exit(0)
        if what == "signal": os.kill(os.getppid(), 0)
    except PermissionError:
        return "stopped"
    if what == "environment": return sorted(os.environ)
    if what == "sleep": time.sleep(60)
    if what == "allocate":
        held = b"x" * (256 * 1024 * 1024)
        time.sleep(1)
    return "done"
"""
_DENO_CODE = """
const attempts = {
  read: (path) => Deno.readTextFile(path),
  write: (path) => Deno.writeTextFile(path, "x", { append: true }),
  raw: (_, port) => Deno.connect({ hostname: "127.0.0.1", port }),
  allocate: async () => {
    const held = new Uint8Array(256 << 20).fill(1);
    return new Promise((done) => setTimeout(done, 1000, held));
  },
};
__define__(() => [({ what, path, port }) => attempts[what](path, port).then(() => "done", () => "stopped")]);
__signature__ = '{"form": "function", "layout": ["<input>"], "schema": {}}';
"""


@dataclass(frozen=True)
class Probe:
    claim: str
    holds: bool
    needs_walls: bool = False


def run(sandbox: Sandbox) -> Iterator[Probe]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        path, port = Path(folder).resolve() / "private.txt", server.getsockname()[1]
        path.write_text("private")
        closed, host = Policy(), f"127.0.0.1:{port}"
        granted = Policy(hosts=(host,), internal_hosts=(host,), read={str(path): str(path)})

        def attempt(what: str, policy: Policy = closed) -> object:
            arguments = {"what": what, "path": str(path), "port": port}
            outcome = sandbox.call(Program(_CODE, "probe"), arguments, policy)
            return outcome.failure or outcome.value

        yield Probe("A granted file can be read", attempt("read", granted) == "done")
        yield Probe("A granted host can be reached", attempt("connect", granted) == "done")
        yield Probe("Other files cannot be read", attempt("read") == "stopped", needs_walls=True)
        yield Probe("A granted file cannot be written", attempt("write", granted) == "stopped", needs_walls=True)
        stopped = attempt("connect") == attempt("raw") == "stopped"
        yield Probe("Other hosts cannot be reached", stopped, needs_walls=True)
        yield Probe("No process can be started", attempt("fork") == "stopped", needs_walls=True)
        yield Probe("No process can be signalled", attempt("signal") == "stopped", needs_walls=True)
        seen = attempt("environment")
        inherited = {"PATH", "USER", "SHELL", "PWD", "OPENAI_API_KEY"} & set(os.environ)
        yield Probe("The environment is clean", isinstance(seen, list) and inherited.isdisjoint(seen))
        yield Probe("The time limit stops a run", attempt("sleep", replace(closed, timeout=0.2)) == "limit")
        yield Probe("The memory limit stops a run", attempt("allocate", replace(closed, memory_mb=32)) == "limit")


def run_on_deno(sandbox: Sandbox) -> Iterator[Probe]:
    with tempfile.NamedTemporaryFile() as file, socket.create_server(("127.0.0.1", 0)) as server:
        path, port = os.path.realpath(file.name), server.getsockname()[1]

        def attempt(what: str, policy: Policy) -> object:
            arguments = {"what": what, "path": path, "port": port}
            outcome = sandbox.call(Program(_DENO_CODE, "probe", runtime="deno"), arguments, policy)
            return outcome.failure or outcome.value

        yield Probe("A granted file can be read", attempt("read", Policy(read={path: path})) == "done")
        yield Probe("Other files cannot be read", attempt("read", Policy()) == "stopped")
        yield Probe("A granted file cannot be written", attempt("write", Policy(read={path: path})) == "stopped")
        yield Probe("No socket can be opened", attempt("raw", Policy()) == "stopped")
        yield Probe("The memory limit stops a run", attempt("allocate", Policy(memory_mb=32)) in ("limit", "stopped"))
