"""Any OpenAI-compatible endpoint that the user named."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from pydantic import HttpUrl, ValidationError

from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import ModelError
from toolkiln.model import Dialogue, KeyFor, NeedsPairing, Report, Request
from toolkiln.settings import Settings

if TYPE_CHECKING:
    from toolkiln.model.client import Client

T = TypeVar("T")

_OPENAI = "https://api.openai.com/v1"
_OPENAI_MODEL = "gpt-5.5"
_NAMES_RESPONSES = re.compile(r"/responses\b|\bresponses (api|endpoint)", re.IGNORECASE)
_ABOUT_TOOLS = re.compile(r"tool|function", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"support|enable|requires|unrecogni|unknown|not permitted", re.IGNORECASE)


class EndpointModel:
    is_small = False

    def __init__(self, settings: Settings, key_for: KeyFor) -> None:
        self._settings, self._key_for = settings, key_for
        self._model = settings.model or (None if settings.openai_base_url else _OPENAI_MODEL)
        self._url = (settings.openai_base_url or _OPENAI).strip()
        self._client: Client | None = None
        self._takes_tools = True
        # OpenAI's reasoning models take function tools only through Responses, which few other servers speak.
        self._through_responses = {"calls"} if self._url.rstrip("/") == _OPENAI else set()
        self.name = self._model or "the endpoint's model"

    def offered(self) -> list[str]:
        """The models that the endpoint lists."""
        with suppress(NeedsPairing):
            self.make_ready(lambda *_: None, Event(), may_download=False)
        assert self._client is not None
        # In a thread of its own, since the caller's may already run an event loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, self._client.models()).result()

    def status(self) -> str:
        offered = self.offered()
        assert self._client is not None
        listed = "" if self._model in (None, *offered) else ", which does not list it"
        return f"{self.name} at {self._client.where}{listed}. {self._client.key.withheld}".removesuffix(". ")

    def make_ready(self, report: Report, cancel: Event, *, may_download: bool) -> None:
        from toolkiln.model.client import Client

        endpoint = self._settings.openai_base_url or ""
        # Asked each time, since a pairing may have been confirmed since the last.
        key = self._key_for(endpoint)
        if not (endpoint or key.value):
            raise ModelError(
                f"The model is {self._model}, and no endpoint is set. Set OPENAI_BASE_URL or OPENAI_API_KEY. "
                "For a model on this machine, write local:REPO or local:PATH."
            )
        try:
            HttpUrl(self._url)
        except ValidationError:
            raise ModelError("OPENAI_BASE_URL is not a URL. Write it like http://localhost:11434/v1.") from None
        self._client = self._client or Client(self._url, key, self._settings.model_timeout, self._settings.ca_bundle)
        self._client.key = key
        if key.unconfirmed:
            raise NeedsPairing(key.unconfirmed)

    async def stream(self, request: Request) -> AsyncGenerator[str, None]:
        from toolkiln.model.calling import responses
        from toolkiln.model.client import Client

        async with aclosing(self._by_either("text", Client.stream, responses.stream, request)) as pieces:
            async for piece in pieces:
                yield piece

    async def converse(self, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
        from toolkiln.model.calling import by_schema, completions, responses
        from toolkiln.model.client import Rejected

        is_for_good = True
        if self._takes_tools:
            try:
                native = self._by_either("calls", completions.converse, responses.converse, dialogue)
                async with aclosing(native) as pieces:
                    async for piece in pieces:
                        yield piece
                return
            except Rejected as refusal:
                if refusal.status in (401, 403, 429) or not _ABOUT_TOOLS.search(refusal.said):
                    raise
                # It may be one tool's schema, or one bad sample, that the server refused.
                is_for_good = bool(_UNSUPPORTED.search(refusal.said))
        async with aclosing(by_schema.converse(self, dialogue)) as pieces:
            async for piece in pieces:
                yield piece
        self._takes_tools = not is_for_good

    def close(self) -> None:
        self._client = None

    async def _by_either(
        self,
        job: str,
        by_completions: Callable[..., AsyncGenerator[T, None]],
        by_responses: Callable[..., AsyncGenerator[T, None]],
        asked: Request | Dialogue,
    ) -> AsyncGenerator[T, None]:
        """Through Chat Completions, until a refusal names Responses and that works."""
        from toolkiln.model.client import Rejected

        model, refused = await self._chosen(), None
        for protocol in [by_responses] if job in self._through_responses else [by_completions, by_responses]:
            try:
                async with aclosing(protocol(self._client, model, asked)) as pieces:
                    async for piece in pieces:
                        yield piece
            except Rejected as refusal:
                # A gateway may pass on the advice, and have no such route itself.
                if refused and refusal.status in (404, 405, 501):
                    raise refused from None
                if protocol is by_responses or not _NAMES_RESPONSES.search(refusal.said):
                    raise
                refused = refusal
            else:
                if refused:
                    self._through_responses.add(job)
                return

    async def _chosen(self) -> str:
        assert self._client is not None
        if self._model is None:
            offered = await self._client.models()
            if len(offered) != 1:
                choice = ", ".join(offered[:10]) or "none"
                raise ModelError(f"Set TOOLKILN_MODEL to one of the models at {self._client.where}: {choice}.")
            self._model = self.name = offered[0]
        return self._model
