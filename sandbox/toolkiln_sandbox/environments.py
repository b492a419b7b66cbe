"""Tools' packages: resolved to exact versions, and installed once for each set, apart from toolkiln's own."""

import fcntl
import hashlib
import shutil
import sys
import sysconfig
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from toolkiln_sandbox.policy import Mode, RuntimeName
from toolkiln_sandbox.runtimes import RUNTIMES, Runtime
from toolkiln_sandbox.runtimes.commands import Commands, InstallFailed

Report = Callable[[str], None]

_AT_ONCE = fcntl.LOCK_EX | fcntl.LOCK_NB
_POLL_SECONDS = 0.1


class Environments:
    """A folder appears under its final name only when complete, so a half-done install is never used."""

    def __init__(self, root: Path, index_url: str | None = None, python: Runtime = RUNTIMES["python"]) -> None:
        self._root, self._index_url = root, index_url
        self.runtimes: dict[RuntimeName, Runtime] = RUNTIMES | {"python": python}

    @classmethod
    def of(cls, mode: Mode, cache: Path, index_url: str | None, mirror: str | None, private_ca: Path | None) -> Self:
        """`mirror` is of Pyodide's distribution."""
        if mode != "wasm":
            return cls(cache / "environments", index_url)
        from toolkiln_sandbox.runtimes.pyodide import Pyodide

        return cls(cache / "wasm-environments", index_url, Pyodide(cache / "pyodide", index_url, mirror, private_ca))

    def resolve(
        self, runtime: RuntimeName, requirements: Collection[str], report: Report, cancel: threading.Event | None = None
    ) -> tuple[str, ...]:
        """Exact versions for `requirements`, installed. An earlier answer is reused, so it works offline."""
        self.runtimes[runtime].prepare(report, cancel)
        if not requirements:
            return ()
        memo = self._root / f"{_key([runtime, self._index_url or '', *sorted(requirements)])}.pins"
        with suppress(FileNotFoundError):
            if self._folder(pins := tuple(memo.read_text().split())).exists():
                return pins
        report(f"Resolving {', '.join(requirements)}")
        pins = self.runtimes[runtime].resolve(requirements, Commands(requirements, self._index_url, cancel))
        self.install(runtime, pins, report, cancel)
        memo.write_text("\n".join(pins))
        return pins

    def install(
        self, runtime: RuntimeName, pins: tuple[str, ...], report: Report, cancel: threading.Event | None = None
    ) -> None:
        self.runtimes[runtime].prepare(report, cancel)
        if not pins or (folder := self._folder(pins)).exists():
            return
        with self._turn_to_install(folder, cancel or threading.Event()) as lock:
            if folder.exists():
                return
            report(f"Installing {', '.join(pins)}")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            try:
                self.runtimes[runtime].install(pins, partial, Commands(pins, self._index_url, cancel, lock))
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)

    def about(
        self,
        runtime: RuntimeName,
        names: Collection[str],
        requirements: Collection[str],
        cancel: threading.Event | None,
    ) -> dict[str, str]:
        """Of the named packages, at the versions that `requirements` would get. None of them is kept."""
        return self.runtimes[runtime].about(names, requirements, Commands(names, self._index_url, cancel))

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
            with suppress(BlockingIOError), self._lock(folder, _AT_ONCE), self._lock(folder, _AT_ONCE, ".installing"):
                partial = folder.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                if folder.exists():
                    shutil.rmtree(folder.rename(partial))
                    removed += 1
        return removed

    def _folder(self, pins: tuple[str, ...]) -> Path:
        return self._root / _key(pins)

    @contextmanager
    def _turn_to_install(self, folder: Path, cancel: threading.Event) -> Iterator[int]:
        """The install that is ahead may be waiting for an index that has stalled."""
        with ExitStack() as held:
            while True:
                with suppress(BlockingIOError):
                    lock = held.enter_context(self._lock(folder, _AT_ONCE, ".installing"))
                    break
                if cancel.wait(_POLL_SECONDS):
                    raise InstallFailed("The install was cancelled.")
            yield lock

    @contextmanager
    def _lock(self, folder: Path, kind: int, suffix: str = ".lock") -> Iterator[int]:
        # Not filelock: runs share a lock, and an installer is handed the descriptor of another.
        self._root.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(suffix).open("a") as file:
            fcntl.flock(file, kind)
            yield file.fileno()


def _key(lines: Iterable[str]) -> str:
    interpreter = [sys.implementation.cache_tag, sysconfig.get_platform()]
    return hashlib.sha256("\n".join([*interpreter, *lines]).encode()).hexdigest()[:24]
