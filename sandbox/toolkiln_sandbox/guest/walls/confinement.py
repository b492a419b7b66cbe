"""Everything that a child gives up before it sees a tool's code."""

import contextlib
import glob
import os
import resource
import signal
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest.walls import landlock, libc, seccomp, view

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_VERSION_3 = 0x20080522
_DEEP_STACK = 8 * limits.MB


def obstacle() -> str | None:
    """Why this machine cannot confine a process, or None if it can."""
    if sys.platform != "linux":
        return "the kernel sandbox needs Linux"
    if (machine := os.uname().machine) not in seccomp.MACHINES or sys.maxsize < 2**32:
        return f"the kernel sandbox needs 64-bit Python on x86-64 or aarch64, and this is {machine}"
    if not landlock.abi():
        return "this kernel has no Landlock (it needs Linux 5.13 or newer, with Landlock enabled)"
    return None


class Confinement:
    """Prepared once in the fork server, so that each child has little left to do."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        """A child may become the configuration's `program`, and stays as confined when it has."""
        readable, highest_abi, program = config["readable"], config["landlock_abi"], config.get("program")
        executables = [program, *glob.glob("/lib*/ld-linux*.so*")] if program else []
        self._visible = [*config["visible"], *readable, *executables, os.devnull, "/proc"]
        # The wasm sandbox needs nothing of the kernel, and takes what there is.
        self.are_denos_alone = config["mode"] == "wasm" and (highest_abi == 0 or obstacle() is not None)
        self._kernel = config["mode"] != "process" and not self.are_denos_alone
        self._obstacle = obstacle() if self._kernel else None
        if self._kernel and not self._obstacle:
            self._abi = landlock.abi() if highest_abi is None else min(landlock.abi(), highest_abi)
            self._filter = seccomp.Filter(os.uname().machine, may_exec=bool(program))
            self._rules = [landlock.rule(path, landlock.READ) for path in readable]
            self._rules.append(landlock.rule(os.devnull, landlock.WRITE))
            self._rules += [landlock.rule(path, landlock.EXECUTE) for path in executables]

    def show(self, copies: Mapping[str, str], scratch: str, read: Iterable[str]) -> None:
        """Before `apply`."""
        os.makedirs(root := os.path.join(os.path.dirname(scratch), "view"), exist_ok=True)
        view.enter(root, [*self._visible, scratch, *read], copies)

    def apply(self, scratch: str, read: Iterable[str]) -> None:
        """Confine this process for good, or raise OSError."""
        lower_limit(resource.RLIMIT_CORE, 0)
        lower_limit(resource.RLIMIT_FSIZE, limits.SCRATCH_BYTES)
        if sys.platform == "linux":
            libc.call("prctl", _PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        if self._kernel:
            self._restrict_this_thread(scratch, read)

    def on_a_confined_thread(self, work: Callable[[], None], scratch: str) -> None:
        """Landlock and seccomp bind one thread, so the others stay free to fork. Without walls there is no work."""

        def confined() -> None:
            with contextlib.suppress(OSError):
                if self._kernel:
                    self._restrict_this_thread(scratch, ())
                    self._filter.install()
                work()

        usual = threading.stack_size(_DEEP_STACK)
        (thread := threading.Thread(target=confined)).start()
        threading.stack_size(usual)
        thread.join()

    def _restrict_this_thread(self, scratch: str, read: Iterable[str]) -> None:
        if self._obstacle or self._abi < 1:
            raise OSError(self._obstacle or "Landlock is switched off")
        granted = [landlock.rule(scratch, landlock.WRITE), *(landlock.rule(p, landlock.READ) for p in read)]
        libc.call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        libc.call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
        landlock.restrict(self._abi, [*self._rules, *granted])
        for rule in granted:
            os.close(rule.descriptor)

    def seal(self) -> None:
        """The last step, once the child holds only its own descriptors."""
        lower_limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES_IF_RELAYED)
        if self._kernel:
            self._filter.install()


def lower_limit(which: int, value: int) -> None:
    # ValueError: the inherited limit is already lower.
    with contextlib.suppress(ValueError):
        resource.setrlimit(which, (value, value))


def memory_gauge() -> list[int]:
    """For `address_space`, to be opened before the walls. There is none where the kernel would ignore a limit."""
    return [os.open("/proc/self/statm", os.O_RDONLY)] if sys.platform == "linux" else []


def address_space(gauge: list[int]) -> int | None:
    """Bytes mapped so far. It uses the gauge up."""
    if not gauge:
        return None
    with open(gauge[0], "rb", buffering=0) as statm:
        return int(statm.read(64).split()[0]) * resource.getpagesize()
