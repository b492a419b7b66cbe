"""The host's handle on one fork server and on the children that it makes."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from toolkiln_sandbox.guest import scratch, wire
from toolkiln_sandbox.network import authorities
from toolkiln_sandbox.outcome import CannotConfine
from toolkiln_sandbox.policy import Mode, Policy
from toolkiln_sandbox.providers import NotStarted, readable
from toolkiln_sandbox.providers.watchdog import Watchdog
from toolkiln_sandbox.runtimes import Runtime

_BOOT = Path(__file__).parents[1] / "guest" / "boot.py"
_START_SECONDS = 120
_SPARES = 2
# macOS can close a socket that is on its way to another process, if the sender has closed its own copy.
_NEEDS_A_RECEIPT = sys.platform == "darwin"
_ENVIRONMENT = {
    # A set keeps its order after a restart, so a recording still fits and a script takes the same course.
    "PYTHONHASHSEED": "0",
    "LANG": "C.UTF-8",
    # Symbols are looked up once, in the server, and not again in each child.
    "LD_BIND_NOW": "1",
    "PYDANTIC_DISABLE_PLUGINS": "1",
    "MPLBACKEND": "agg",
    # Thread pools and arenas reserve address space, which the memory limit counts.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # With no credentials, boto3 would spend seconds asking for the cloud's metadata address.
    "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass(frozen=True)
class Walls:
    """How every child of a sandbox is confined."""

    mode: Mode = "kernel"
    private_ca: Path | None = None
    landlock_abi: int | None = None
    """Use no newer Landlock version than this, to behave as an older kernel would."""


class Child:
    """A process that runs one job. Closing the handle kills it and removes its scratch folder."""

    _watchdog: Watchdog

    def __init__(self, channel: socket.socket, output: socket.socket, lifeline: socket.socket) -> None:
        self.channel, self.output, self.lifeline = channel, output, lifeline

    def wait_until_confined(self, memory_mb: int, server: int) -> None:
        self.channel.settimeout(_START_SECONDS)
        try:
            _wait_for(self.channel, server)
            hello, _ = wire.receive(self.channel)
            if is_unbounded := "becomes_another_program" in hello:
                # One byte says that it is ready. Packages have run in it by then, so no more is taken on trust.
                wire.exactly(self.channel, 1)
        except (EOFError, OSError) as error:
            raise NotStarted(
                f"The sandbox's process did not start{self._last_words()}. Run `toolkiln doctor`."
            ) from error
        if "unready" in hello:
            raise CannotConfine(f"The sandbox could not be set up, so nothing was run: {hello['unready']}.")
        self._pid, self._server = hello["pid"], server
        self._watchdog = Watchdog(hello["pid"], hello["scratch"], memory_mb, hello.get("headroom_mb", 0))
        if is_unbounded:
            self._watchdog.bound_data()

    def _last_words(self) -> str:
        with contextlib.suppress(OSError):
            if words := self.output.recv(2000, socket.MSG_DONTWAIT).decode(errors="replace").split():
                return f": {' '.join(words)}"
        return ""

    def hand_in(self, frame: bytes, connection: socket.socket) -> None:
        wire.send_frame(self.channel, frame, [connection.fileno()])

    def breach(self) -> str | None:
        return self._watchdog.breach()

    def peak_memory(self) -> int | None:
        return self._watchdog.peak_memory()

    def kill(self) -> int | None:
        try:
            self.lifeline.settimeout(_START_SECONDS)
            with contextlib.suppress(OSError):
                self.lifeline.shutdown(socket.SHUT_WR)
            _wait_for(self.lifeline, self._server)
            return int(wire.receive(self.lifeline)[0])
        except TimeoutError:
            # Its server has not reaped it, so the number is still its own.
            with contextlib.suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
            return None
        except (EOFError, OSError):
            return None

    def close(self) -> None:
        for end in (self.lifeline, self.channel, self.output):
            end.close()


def _wait_for(end: socket.socket, server: int) -> None:
    """Until it can be read. A server may be slow to load its packages, but one that is stopped never answers."""
    poller = select.poll()
    poller.register(end, select.POLLIN)
    for _ in range(_START_SECONDS):
        if poller.poll(1000):
            return
        if _is_stopped(server):
            break
    raise TimeoutError


def _is_stopped(pid: int) -> bool:
    with contextlib.suppress(psutil.Error, OSError):
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    return False


class ForkServer:
    def __init__(
        self,
        walls: Walls,
        runtime: Runtime,
        packages: Path | None,
        pins: tuple[str, ...],
        *,
        with_readers: bool = False,
    ) -> None:
        of_the_guest, self._batches = runtime.configuration(packages, pins), runtime.FORKS_AT_ONCE
        self._lock = threading.Lock()
        self._spares: deque[Child] = deque()
        self._imported: set[str] = set()
        self.is_crowded = False
        """Many runs at once, so that total work matters more than how soon one child is ready."""
        bundles = authorities.bundles(walls.private_ca)
        self._root = Path(tempfile.mkdtemp(prefix="toolkiln-")).resolve()
        supplied = readable.supplied_modules(with_readers=with_readers)
        paths = [*readable.system_paths(), *supplied.values(), *filter(None, [packages])]
        paths += map(Path, of_the_guest.get("files", ()))
        named = {}
        for variable, certificates in bundles.items():
            paths.append(bundle := self._root / f"{variable}.pem")
            bundle.write_bytes(certificates)
            named[variable] = str(bundle)
        self._control, theirs = socket.socketpair()
        config = {
            "control": theirs.fileno(),
            "root": str(self._root),
            "mode": walls.mode,
            "landlock_abi": walls.landlock_abi,
            "readable": readable.outermost(paths),
            "visible": list(map(str, paths)),
            "supplied": {name: str(location) for name, location in supplied.items()},
            "bundles": named,
            "guest": runtime.GUEST,
            **of_the_guest,
        }
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", "-u", "-X", "utf8", str(_BOOT), json.dumps(config)],
                env=_ENVIRONMENT | named,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def take(self, imports: Iterable[str], policy: Policy) -> Child:
        """A confined child that has run nothing yet."""
        with self._lock:
            if not self._imported.issuperset(imports):
                self._imported.update(imports)
                self._drop_spares()
            # Landlock binds to inodes, so rules for the user's files are made afresh for each run.
            child = self._spares.popleft() if self._spares and not policy.read else self._fork(policy, 1)[0]
        try:
            child.wait_until_confined(policy.memory_mb, self._process.pid)
        except BaseException:
            child.close()
            raise
        return child

    def prepare_spares(self) -> None:
        """Have children forked and confined before the next calls arrive."""
        # A run has just ended, and its outcome must not be lost for want of descriptors.
        with self._lock, contextlib.suppress(NotStarted, OSError):
            if (lacking := _SPARES - len(self._spares)) > 0:
                self._spares.extend(self._fork(Policy(), max(lacking, self._batches[self.is_crowded])))

    def close(self) -> None:
        with self._lock:
            self._control.close()
            self._drop_spares()
        try:
            self._process.send_signal(signal.SIGCONT)
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        scratch.remove(os.fspath(self._root))

    def _fork(self, policy: Policy, count: int) -> list[Child]:
        request: dict[str, object] = {"imports": sorted(self._imported), "rehearse": not self.is_crowded}
        request |= {"read": dict(policy.read), "copies": policy.copies, "receipt": _NEEDS_A_RECEIPT}
        pairs: list[tuple[socket.socket, socket.socket]] = []
        try:
            pairs.extend(socket.socketpair() for _ in range(wire.ENDS_PER_CHILD * count))
            wire.send(self._control, request, [theirs.fileno() for _, theirs in pairs])
            if _NEEDS_A_RECEIPT:
                _wait_for(self._control, self._process.pid)
                self._control.recv(1)
        except OSError as error:
            for ours, _ in pairs:
                ours.close()
            if isinstance(error, ConnectionError | TimeoutError) or self._control.fileno() < 0:
                raise NotStarted("The sandbox's server has stopped. Run `toolkiln doctor`.") from error
            raise
        finally:
            for _, theirs in pairs:
                theirs.close()
        return [Child(*ends) for ends in wire.per_child([ours for ours, _ in pairs])]

    def _drop_spares(self) -> None:
        while self._spares:
            self._spares.pop().close()
