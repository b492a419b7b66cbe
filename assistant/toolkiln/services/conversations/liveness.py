"""Whether the process that took a conversation has ended. That can be seen only from the same machine."""

import socket
from functools import cache
from pathlib import Path

import psutil


def this_process() -> str:
    try:
        return _identity(psutil.Process())
    except (psutil.Error, OSError):
        # There is no /proc, so only its lease can tell.
        return "nowhere 0 0"


def has_ended(identity: str) -> bool:
    machine, pid, _ = identity.rsplit(" ", 2)
    if machine != _machine():
        return False
    try:
        process = psutil.Process(int(pid))
        return _identity(process) != identity or process.status() == psutil.STATUS_ZOMBIE
    except (psutil.Error, OSError) as error:
        return isinstance(error, psutil.NoSuchProcess)


def _identity(process: psutil.Process) -> str:
    # Counted from boot, the start time tells a reused pid apart and does not move with the clock.
    return f"{_machine()} {process.pid} {process.create_time() - psutil.boot_time():.1f}"


@cache
def _machine() -> str:
    """Containers may share a host name, and still not see each other's processes."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()
