"""The `kernel`, `wasm` and `process` providers, which differ only in their walls and in what runs Python.

There is one warm fork server for each runtime and set of packages. Idle ones exit and dead ones are replaced.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from toolkiln_sandbox import sources
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.policy import Policy, Program, RuntimeName
from toolkiln_sandbox.providers import NotStarted
from toolkiln_sandbox.providers.fork_server import Child, ForkServer, Walls

_CROWD = 4
_MOST_SERVERS, _MOST_IN_WASM = 8, 3
"""Unless more are in use at once. A waiting Pyodide takes ten times the memory of a forked Python."""


class _Supplies(NamedTuple):
    runtime: RuntimeName
    packages: tuple[str, ...]
    with_readers: bool


@dataclass
class _Entry:
    server: ForkServer
    resources: ExitStack
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


class Forked:
    is_local = True

    def __init__(self, walls: Walls, environments: Environments, idle_seconds: float = 300) -> None:
        self._walls, self._environments, self._idle_seconds = walls, environments, idle_seconds
        self._most_servers = _MOST_IN_WASM if walls.mode == "wasm" else _MOST_SERVERS
        self.hands_in_sockets = walls.mode != "wasm"
        self._entries: dict[_Supplies, _Entry] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._janitor: threading.Thread | None = None

    @contextmanager
    def start(self, program: Program, policy: Policy, cancel: threading.Event | None) -> Iterator[Child]:
        supplies = _Supplies(program.runtime, program.packages, sources.__name__ in program.imports)
        runtime = self._environments.runtimes[program.runtime]
        policy = policy if runtime.OPENS_FILES else replace(policy, read={}, copies=None)
        with (
            self._server(supplies) as server,
            closing(server.take(runtime.preloaded(program), policy)) as child,
        ):
            yield child
            server.prepare_spares()

    @contextmanager
    def _server(self, supplies: _Supplies) -> Iterator[ForkServer]:
        with self._lock:
            entry = self._entries.get(supplies)
            if entry is None or not entry.server.alive:
                self._retire(supplies)
                idle = sorted((one.last_used, its) for its, one in self._entries.items() if not one.users)
                for _, least_used in idle[: max(len(self._entries) + 1 - self._most_servers, 0)]:
                    self._retire(least_used)
                entry = self._entries[supplies] = self._start_server(supplies)
            entry.users += 1
            entry.server.is_crowded = entry.users >= _CROWD
        try:
            yield entry.server
        except NotStarted:
            with self._lock:
                if self._entries.get(supplies) is entry:
                    self._retire(supplies)
            raise
        finally:
            with self._lock:
                entry.users -= 1
                entry.last_used = time.monotonic()

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for supplies in list(self._entries):
                self._retire(supplies)

    def _start_server(self, supplies: _Supplies) -> _Entry:
        if self._closed.is_set():
            raise SandboxError("The sandbox has been closed. Open a new one.")
        with ExitStack() as resources:
            packages = supplies.packages
            folder = resources.enter_context(self._environments.in_use(packages)) if packages else None
            runtime = self._environments.runtimes[supplies.runtime]
            server = ForkServer(self._walls, runtime, folder, packages, with_readers=supplies.with_readers)
            resources.callback(server.close)
            entry = _Entry(server, resources.pop_all())
        if self._janitor is None:
            self._janitor = threading.Thread(target=self._retire_idle, name="sandbox-janitor", daemon=True)
            self._janitor.start()
        return entry

    def _retire(self, supplies: _Supplies) -> None:
        if entry := self._entries.pop(supplies, None):
            entry.resources.close()

    def _retire_idle(self) -> None:
        while not self._closed.wait(self._idle_seconds / 4):
            with self._lock:
                for supplies, entry in list(self._entries.items()):
                    if not entry.users and time.monotonic() - entry.last_used > self._idle_seconds:
                        self._retire(supplies)
