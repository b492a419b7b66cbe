"""Finds, downloads and converts the embedded model's file."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from toolkiln.disk import absolute
from toolkiln.domain.errors import ModelError
from toolkiln.model import Report

_LOCK_POLL_SECONDS = 0.2


class ModelFiles:
    """`spec` is a GGUF file, a checkpoint's folder, `REPO` or `REPO/FILE.gguf`."""

    def __init__(self, spec: str, cache: Path, revision: str | None = None) -> None:
        path = absolute(spec)
        self._spec, self._revision = spec, revision
        self._local = path if spec and path.exists() else None
        if self._local is None and (spec.startswith(("/", ".", "~")) or "/" not in spec):
            raise ModelError(
                f"There is no model file at {spec!r}. Set TOOLKILN_MODEL to local:PATH, local:REPO or "
                "local:REPO/FILE.gguf, where REPO is owner/name on Hugging Face."
            )
        origin = hashlib.sha256(str(self._local or spec).encode()).hexdigest()[:8]
        self._folder = cache / f"{path.name}-{origin}"
        self._downloads = self._folder / "download"
        self._gguf = self._local if self._local and self._local.is_file() else self._folder / "model.gguf"

    @property
    def is_here(self) -> bool:
        return self._local is not None or self._gguf.exists()

    def download_question(self) -> str | None:
        if self.is_here:
            return None
        from toolkiln.model.embedded.hub import Download

        download = Download(self._spec, self._downloads, self._revision)
        total, left = download.total_bytes, download.bytes_left()
        resumed = f", of which {_size(left)} is left" if left < total else ""
        return (
            f"Download the embedded model {self._spec} from Hugging Face? "
            f"It is {_size(total)}{resumed}, fetched once into {self._folder.parent}."
        )

    def obtain(self, report: Report, cancel: Event) -> Path:
        if self._gguf.exists():
            return self._gguf
        try:
            self._downloads.mkdir(parents=True, exist_ok=True)
            with self._alone(report, cancel):
                if not self._gguf.exists():
                    self._make(report, cancel)
        except OSError as error:
            raise ModelError(
                f"Could not store the model in {self._folder}: {error.strerror or error}. "
                "Free some space, or set TOOLKILN_CACHE to another folder. The download will resume."
            ) from None
        return self._gguf

    def _make(self, report: Report, cancel: Event) -> None:
        from toolkiln.model.embedded.convert import convert
        from toolkiln.model.embedded.hub import Download

        def progress(text: str, done: int, total: int) -> None:
            if cancel.is_set():
                raise ModelError("The download was cancelled. It will resume where it stopped.")
            report(text, done / total)

        if self._local is None:
            download = Download(self._spec, self._downloads, self._revision)
            text = f"Downloading {self._spec} ({_size(download.total_bytes)})"
            download.fetch(lambda done: progress(text, done, download.total_bytes), cancel)
        if (ready := next(self._downloads.glob("*.gguf"), None)) is None:
            ready = self._folder / "converting"
            try:
                convert(
                    self._local or self._downloads,
                    ready,
                    lambda *done: progress("Converting the model", *done),
                )
            except (KeyError, ValueError, FileNotFoundError) as error:
                raise ModelError(f"{self._spec} is not a whole checkpoint ({error}). Name a GGUF file.") from None
        ready.rename(self._gguf)
        shutil.rmtree(self._downloads)

    @contextmanager
    def _alone(self, report: Report, cancel: Event) -> Iterator[None]:
        lock = FileLock(self._folder / "lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=_LOCK_POLL_SECONDS)
            except Timeout:
                if cancel.is_set():
                    raise ModelError("The download was cancelled.") from None
                report("Waiting for another toolkiln that is fetching this model", 0)
        try:
            yield
        finally:
            lock.release()


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
