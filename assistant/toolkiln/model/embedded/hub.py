"""Downloads a model from Hugging Face.

`hf_hub_download` starts a file again after an interruption. At 5 GB that matters, so this resumes.
"""

import hashlib
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, ModelInfo, constants, get_hf_file_metadata, get_session, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from toolkiln.domain.errors import ModelError
from toolkiln.model.embedded.config import read_config, unsupported

_CHECKPOINT = (
    "*.safetensors",
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)
_SHA256_CHARACTERS = 64
_CANCEL_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _File:
    url: str
    path: Path
    size: int
    etag: str

    @property
    def partial(self) -> Path:
        # Named for its content, so that a file which changed on the hub is not resumed.
        return self.path.with_name(hashlib.sha256(self.etag.encode()).hexdigest()[:16] + ".partial")

    def bytes_held(self) -> int:
        return next((path.stat().st_size for path in (self.path, self.partial) if path.exists()), 0)


class Download:
    def __init__(self, spec: str, folder: Path, revision: str | None = None) -> None:
        owner, name, *inner = spec.split("/")
        self._repo, self._revision = f"{owner}/{name}", revision
        with self._explained():
            names = ["/".join(inner)] if inner else self._choose_files()
            self._files = [self._describe(name, folder) for name in names]
        self.total_bytes = sum(file.size for file in self._files)

    def bytes_left(self) -> int:
        return self.total_bytes - sum(file.bytes_held() for file in self._files)

    def fetch(self, report: Callable[[int], None], cancel: threading.Event) -> None:
        for file in self._files:
            if not file.path.exists():
                with self._explained():
                    self._fetch(file, report, cancel)
                self._verify(file)
                file.partial.rename(file.path)

    def _choose_files(self) -> list[str]:
        info = self._info()
        # Every file from one commit, whatever is pushed meanwhile.
        self._revision = info.sha
        names = [sibling.rfilename for sibling in info.siblings or [] if "/" not in sibling.rfilename]
        if any(name.endswith(".safetensors") for name in names):
            self._check_convertible(names)
            return [name for name in names if any(fnmatch(name, pattern) for pattern in _CHECKPOINT)]
        ggufs = [name for name in names if name.endswith(".gguf")]
        if len(ggufs) != 1:
            raise ModelError(
                f"{self._repo} has no safetensors checkpoint and {len(ggufs)} GGUF files. "
                f"Name one, as TOOLKILN_MODEL=local:{self._repo}/{next(iter(ggufs), 'FILE.gguf')}."
            )
        return ggufs

    def _info(self) -> ModelInfo:
        try:
            return HfApi().model_info(self._repo, revision=self._revision)
        except HfHubHTTPError as error:
            # A mirror may hold only the latest commit, or give it an id of its own.
            if not self._revision or error.response.status_code != httpx2.codes.NOT_FOUND:
                raise
            return HfApi().model_info(self._repo)

    def _check_convertible(self, names: list[str]) -> None:
        if missing := next((name for name in ("config.json", "tokenizer.json") if name not in names), None):
            raise unsupported(f"a checkpoint with no {missing}")
        url, timeout = hf_hub_url(self._repo, "config.json", revision=self._revision), constants.HF_HUB_DOWNLOAD_TIMEOUT
        reply = get_session().get(url, headers=build_hf_headers(), follow_redirects=True, timeout=timeout)
        read_config(reply.raise_for_status().content)

    def _describe(self, name: str, folder: Path) -> _File:
        url = hf_hub_url(self._repo, name, revision=self._revision)
        metadata = get_hf_file_metadata(url)
        return _File(url, folder / Path(name).name, metadata.size or 0, metadata.etag or name)

    def _fetch(self, file: _File, report: Callable[[int], None], cancel: threading.Event) -> None:
        held = file.bytes_held()
        if held and held >= file.size:
            return
        headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream("GET", file.url, headers=headers, follow_redirects=True, timeout=timeout) as reply:
            reply.raise_for_status()
            mode = "ab" if reply.status_code == httpx2.codes.PARTIAL_CONTENT else "wb"
            with file.partial.open(mode) as target, _hung_up_on(cancel, reply):
                done = self.total_bytes - self.bytes_left()
                for chunk in reply.iter_bytes():
                    done += target.write(chunk)
                    report(done)

    def _verify(self, file: _File) -> None:
        with file.partial.open("rb") as stored:
            # A large file's ETag is its SHA-256.
            is_large = len(file.etag) == _SHA256_CHARACTERS
            intact = not is_large or hashlib.file_digest(stored, "sha256").hexdigest() == file.etag
        if not intact or file.bytes_held() != file.size:
            file.partial.unlink()
            raise ModelError(f"{file.path.name} arrived damaged, and was removed. Try again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, ValueError, ConnectionError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if isinstance(error, ValueError) or status in (401, 403, 404):
                raise ModelError(
                    f"Hugging Face does not offer {self._repo}, or that file of it. "
                    "Check TOOLKILN_MODEL, or set HF_TOKEN for a gated model."
                ) from None
            raise ModelError(
                f"Could not fetch {self._repo} from Hugging Face ({status or type(error).__name__}). "
                "Check the connection and try again; a download resumes where it stopped."
            ) from None


@contextmanager
def _hung_up_on(cancel: threading.Event, reply: httpx2.Response) -> Iterator[None]:
    """A stalled read would not notice `cancel` until its timeout."""
    connection, ended = reply.extensions["network_stream"].get_extra_info("socket"), threading.Event()

    def watch() -> None:
        while not ended.wait(_CANCEL_POLL_SECONDS):
            if cancel.is_set():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=watch, name="toolkiln-download", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
