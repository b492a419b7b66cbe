"""The model that serves when no endpoint is set: llama.cpp, on this machine."""

import threading
from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING

from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import ModelError
from toolkiln.model import Dialogue, Key, NeedsDownload, Report, Request
from toolkiln.model.embedded.engine import Engine
from toolkiln.settings import Settings

if TYPE_CHECKING:
    from toolkiln.model.client import Client
    from toolkiln.model.embedded.files import ModelFiles
    from toolkiln.model.embedded.prefixes import Prefixes

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
# So that a checkpoint that is saved anew, in another form, breaks no new installation.
_PINNED = {DEFAULT: "a07cc9a04f16550a088caea529712d1d335b0ac1"}
ADVICE = "A hosted or larger model drafts better: set OPENAI_BASE_URL, OPENAI_API_KEY and TOOLKILN_MODEL."
_LOCAL_SERVERS = (
    "For Ollama:    OPENAI_BASE_URL=http://localhost:11434/v1\nFor LM Studio: OPENAI_BASE_URL=http://localhost:1234/v1"
)

# A long prompt is read for minutes on two cores before the first token comes.
_SHORTEST_TIMEOUT = 900


class EmbeddedModel:
    is_small = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._spec = (settings.model or DEFAULT).removeprefix("local:")
        self._starting = threading.Lock()
        self._engine: Engine | None = None
        self._client: Client | None = None
        self._prefixes: Prefixes | None = None
        self._report: Report = lambda *_: None
        self.name = f"{self._spec.rstrip('/').rpartition('/')[2]} (embedded)"

    def status(self) -> str:
        state = "ready" if self._files().is_here else "to be downloaded on the first chat, which asks first"
        return f"{self.name}, {state}. {ADVICE}"

    def make_ready(self, report: Report, cancel: threading.Event, *, may_download: bool) -> None:
        with self._starting:
            self._report = report
            if self._engine and self._engine.alive:
                return
            from toolkiln.model.client import Client
            from toolkiln.model.embedded.prefixes import Prefixes

            files = self._files()
            if not may_download and (question := files.download_question()):
                raise NeedsDownload(f"{question}\n{ADVICE}\n{_LOCAL_SERVERS}")
            path = files.obtain(report, cancel)
            report(f"Loading {self.name}", None)
            self.close()
            self._engine = Engine(path, self._settings.cache / "prompts", cancel)
            timeout = max(self._settings.model_timeout, _SHORTEST_TIMEOUT)
            self._client = Client(f"{self._engine.address}/v1", Key(self._engine.key), timeout)
            self._prefixes = Prefixes(self._engine, self._client)

    async def stream(self, request: Request) -> AsyncGenerator[str, None]:
        from toolkiln.model.embedded.replying import reply

        assert self._client is not None
        slot = self._prefixes.loaded(request, self._report) if self._prefixes else nullcontext()
        async with slot, aclosing(reply(self._client, self.name, request)) as pieces:
            async for piece in pieces:
                yield piece

    def converse(self, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
        from toolkiln.model.calling import by_schema

        return by_schema.converse(self, dialogue)

    def close(self) -> None:
        if self._engine:
            self._engine.close()
            self._engine = None

    def _files(self) -> "ModelFiles":
        if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
            raise ModelError(
                "No endpoint is set, and the embedded model's engine is not installed. Set OPENAI_BASE_URL or "
                "OPENAI_API_KEY, or install toolkiln's `local` extra: pip install '.[local]' in its folder."
            )
        from toolkiln.model.embedded.files import ModelFiles

        return ModelFiles(self._spec, self._settings.cache / "models", _PINNED.get(self._spec))
