"""Tools' packages: resolved to exact versions, and installed once for each set, apart from toolkiln's own."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uv import find_uv_bin

from toolkiln_sandbox.outcome import SandboxError

Report = Callable[[str], None]

_UV_SECONDS = 900
_POLL_SECONDS = 0.1


class InstallFailed(SandboxError):
    pass


class Environments:
    """A folder appears under its final name only when complete, so a half-done install is never used."""

    def __init__(self, root: Path, index_url: str | None = None) -> None:
        self._root = root
        self._index_url = index_url

    def resolve(
        self, requirements: Collection[str], report: Report, cancel: threading.Event | None = None
    ) -> tuple[str, ...]:
        """Exact versions for `requirements`, installed. An earlier answer is reused, so it works offline."""
        if not requirements:
            return ()
        memo = self._root / f"{_key([*requirements, self._index_url or ''])}.pins"
        with suppress(FileNotFoundError):
            if self._folder(pins := tuple(memo.read_text().split())).exists():
                return pins
        report(f"Resolving {', '.join(requirements)}")
        listing = self._uv(["compile", "-", "--no-header", "--no-annotate"], requirements, cancel)
        pins = tuple(sorted(listing.split()))
        self.install(pins, report, cancel)
        memo.write_text("\n".join(pins))
        return pins

    def install(self, pins: tuple[str, ...], report: Report, cancel: threading.Event | None = None) -> None:
        if not pins or (folder := self._folder(pins)).exists():
            return
        with self._lock(folder, fcntl.LOCK_EX, ".installing") as lock:
            if folder.exists():
                return
            report(f"Installing {', '.join(pins)}")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            try:
                arguments = ["install", "-r", "-", "--no-deps", "--compile-bytecode", "--target", str(partial)]
                self._uv(arguments, pins, cancel, lock)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)

    @contextmanager
    def in_use(self, pins: tuple[str, ...]) -> Iterator[Path]:
        """The installed folder, safe from `prune` in any process."""
        with self._lock(folder := self._folder(pins), fcntl.LOCK_SH):
            yield folder

    def prune(self, keep: Iterable[tuple[str, ...]]) -> int:
        """Remove the environments that are neither in `keep` nor in use, and count them."""
        wanted = {self._folder(pins) for pins in keep}
        removed = 0
        for folder in {path.with_suffix("") for path in self._root.glob("*") if path.is_dir()} - wanted:
            at_once = fcntl.LOCK_EX | fcntl.LOCK_NB
            with suppress(BlockingIOError), self._lock(folder, at_once), self._lock(folder, at_once, ".installing"):
                partial = folder.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                if folder.exists():
                    shutil.rmtree(folder.rename(partial))
                    removed += 1
        return removed

    def _folder(self, pins: tuple[str, ...]) -> Path:
        return self._root / _key(pins)

    @contextmanager
    def _lock(self, folder: Path, kind: int, suffix: str = ".lock") -> Iterator[int]:
        self._root.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(suffix).open("a") as file:
            fcntl.flock(file, kind)
            yield file.fileno()

    def _uv(
        self, arguments: list[str], lines: Iterable[str], cancel: threading.Event | None, lock: int | None = None
    ) -> str:
        wanted = "\n".join(lines)
        # Wheels only: building a source distribution would run its code outside the sandbox.
        command = [find_uv_bin(), "pip", *arguments, "--only-binary", ":all:", "--python", sys.executable, "-q"]
        index = {"UV_DEFAULT_INDEX": self._index_url} if self._index_url else {}
        with subprocess.Popen(
            command,
            # From the root, uv reads the operator's own configuration and no project's.
            cwd="/",
            env={**os.environ, **index, "NO_COLOR": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # If toolkiln is killed, uv keeps the lock until it has stopped writing.
            pass_fds=[] if lock is None else [lock],
        ) as process:
            try:
                with _guarded(process.pid):
                    listing, complaint = _communicate(process, wanted, cancel)
            finally:
                process.kill()
        if process.returncode:
            raise InstallFailed(
                f"Could not install {', '.join(wanted.split())}: {' '.join(complaint.split())[:800]}\n"
                "Check the versions in `dependencies`, and that the package index can be reached."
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
    for turn in range(int(_UV_SECONDS / _POLL_SECONDS)):
        if cancel and cancel.is_set():
            raise InstallFailed("The install was cancelled.")
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(None if turn else text, timeout=_POLL_SECONDS)
    raise InstallFailed(f"The install did not finish in {_UV_SECONDS} s. Check the package index, then try again.")


def _key(lines: Iterable[str]) -> str:
    interpreter = [sys.implementation.cache_tag, sysconfig.get_platform()]
    return hashlib.sha256("\n".join([*interpreter, *sorted(lines)]).encode()).hexdigest()[:24]
