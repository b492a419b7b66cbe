"""Keeps what the engine made of each fixed prompt on disk, so that a machine reads it only once."""

import asyncio
import hashlib
import secrets
import threading
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from langchain_core.messages import convert_to_openai_messages

from toolkiln.model import Report, Request
from toolkiln.model.client import Client
from toolkiln.model.embedded.engine import Engine
from toolkiln.model.embedded.replying import template_options

_MOST_BYTES = 2**30
_POLL_SECONDS = 0.05
_END = "[the fixed prompt ends here]"
_NO_PREFIX = ""


class Prefixes:
    def __init__(self, engine: Engine, client: Client) -> None:
        self._engine, self._client, self._folder = engine, client, engine.slots
        self._busy = threading.Lock()
        self._in_slot: str | None = None

    @asynccontextmanager
    async def loaded(self, request: Request, report: Report) -> AsyncIterator[None]:
        """Holds the engine's one slot, so that nobody's words can enter it just before it is saved."""
        # Requests come from several event loops.
        while not self._busy.acquire(blocking=False):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        try:
            previous, self._in_slot = self._in_slot, _NO_PREFIX
            # Without the cache a request is only slower, and it reports a failed engine itself.
            with suppress(OSError, httpx2.HTTPError):
                if request.fixed_messages:
                    prefix = await self._rendered(request)
                    key = hashlib.sha256(f"{self._engine.identity}\n{prefix}".encode()).hexdigest()[:32]
                    if previous == _NO_PREFIX:
                        # An unrelated prompt makes the engine set an agent's history aside. A restore would drop it.
                        await self._post("/completion", prompt=".", n_predict=0)
                    if key != previous and not await self._restore(key):
                        await self._read(prefix, report)
                        await self._save(key)
                    self._in_slot = key
            yield
        finally:
            self._busy.release()

    async def _rendered(self, request: Request) -> str:
        fixed = convert_to_openai_messages(request.messages[: request.fixed_messages])
        messages = [*fixed, {"role": "user", "content": _END}]
        rendered = await self._post("/apply-template", messages=messages, **template_options(request))
        return str(rendered["prompt"]).partition(_END)[0]

    async def _restore(self, key: str) -> bool:
        for file in self._folder.glob(f"{key}.*"):
            with suppress(OSError, httpx2.HTTPStatusError):
                # The engine would take damaged numbers as they are.
                if file.suffix == await asyncio.to_thread(_checksum, file):
                    await self._post("/slots/0?action=restore", filename=file.name)
                    with suppress(OSError):
                        file.touch()
                    return True
                file.unlink()
        return False

    async def _read(self, prefix: str, report: Report) -> None:
        """Leaves the prefix in the slot, and nothing after it."""
        body = {"model": "embedded", "prompt": prefix, "n_predict": 0, "return_progress": True}
        async with aclosing(self._client.events(f"{self._engine.address}/completion", body)) as events:
            async for event in events:
                if progress := event.get("prompt_progress"):
                    fraction = progress["processed"] / progress["total"]
                    await asyncio.to_thread(report, "Reading the model's instructions (this happens once)", fraction)
                if event.get("stop"):
                    return
        raise httpx2.ReadError("The engine stopped before the end of the prefix.")

    async def _save(self, key: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"draft-{secrets.token_hex(8)}"
        try:
            await self._post("/slots/0?action=save", filename=draft.name)
            draft.replace(self._folder / f"{key}{await asyncio.to_thread(_checksum, draft)}")
        finally:
            draft.unlink(missing_ok=True)
        size = 0
        for file in sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime):
            if (size := size + file.stat().st_size) > _MOST_BYTES:
                file.unlink()

    async def _post(self, path: str, **body: Any) -> Any:
        # Plain HTTP on loopback, which needs neither a proxy nor the time to load certificates.
        async with httpx2.AsyncClient(trust_env=False, verify=False, timeout=None) as http:
            headers = {"Authorization": f"Bearer {self._engine.key}"}
            response = await http.post(self._engine.address + path, json=body, headers=headers)
        return response.raise_for_status().json()


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return f".{hashlib.file_digest(content, 'sha256').hexdigest()[:16]}"
