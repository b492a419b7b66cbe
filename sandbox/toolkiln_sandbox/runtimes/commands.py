"""Runs an installer so that it can be cancelled, and does not outlive toolkiln."""

import os
import subprocess
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from toolkiln_sandbox.outcome import SandboxError

_SECONDS = 900
_POLL_SECONDS = 0.1


class InstallFailed(SandboxError):
    pass


@dataclass(frozen=True)
class Commands:
    wanted: Collection[str]
    python_index: str | None
    cancel: threading.Event | None
    lock: int | None = None
    advice: str = "Check the versions in `dependencies`, and that the package index can be reached."

    def run(self, command: list[str], folder: Path, environment: Mapping[str, str], text: str = "") -> str:
        with subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **environment, "NO_COLOR": "1", "RUST_BACKTRACE": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # If toolkiln is killed, the installer keeps the lock until it has stopped writing.
            pass_fds=[] if self.lock is None else [self.lock],
        ) as process:
            try:
                with _guarded(process.pid):
                    listing, complaint = _communicate(process, text, self.cancel)
            finally:
                process.kill()
        if process.returncode:
            raise InstallFailed(
                f"Could not install {', '.join(self.wanted)}: {' '.join(complaint.split())[:800]}\n{self.advice}"
            )
        return listing


@contextmanager
def _guarded(pid: int) -> Iterator[None]:
    """Stop the process if toolkiln is killed, which is when the guard's read ends."""
    command = ["/bin/sh", "-c", 'read line; kill -s KILL "$1"', "guard", str(pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as guard:
        try:
            yield
        finally:
            guard.kill()


def _communicate(process: subprocess.Popen[str], text: str, cancel: threading.Event | None) -> tuple[str, str]:
    for turn in range(int(_SECONDS / _POLL_SECONDS)):
        if cancel and cancel.is_set():
            raise InstallFailed("The install was cancelled.")
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(None if turn else text, timeout=_POLL_SECONDS)
    raise InstallFailed(f"The install did not finish in {_SECONDS} s. Check the package index, then try again.")
