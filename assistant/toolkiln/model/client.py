"""A model server through the `openai` client, with each failure as one clear message."""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from langchain_core.messages import convert_to_openai_messages

from toolkiln import telemetry
from toolkiln.domain.base import storable
from toolkiln.domain.conversations import Tokens
from toolkiln.domain.errors import ModelError
from toolkiln.model import CutOff, Key, Purpose, Request, TooLong, counting, ollama
from toolkiln.model.complaints import Complaint
from toolkiln.model.portable import portable
from toolkiln.model.sizes import request_tokens
from toolkiln_sandbox.network import authorities, proxies

_LONGEST_REPLY = 500_000
_MOST_EVENTS = 200_000
_RETRIES = 2
_ENDED = object()
_LONGEST_COMPLAINT = 400
# Local servers need no key, and the client refuses an empty one.
_NO_KEY = "no-key-set"


class Rejected(ModelError):
    """The server turned the request down, before any reply."""

    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status, self.said = status, said


def text_of(delta: dict[str, Any]) -> str:
    """Mistral's reasoning models send a list of parts."""
    content = delta.get("content")
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _usage_in(event: dict[str, Any]) -> Tokens | None:
    match event:
        case {"usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}} | {
            "response": {"usage": {"input_tokens": int(read), "output_tokens": int(written)}}
        } if min(read, written) >= 0 and 0 < read + written < 2**31:
            return Tokens(input=read, output=written)
    return None


class Client:
    def __init__(self, base_url: str, key: Key, timeout: float, ca_bundle: Path | None = None) -> None:
        self._base_url, self.key, self._timeout, self._ca_bundle = base_url, key, timeout, ca_bundle
        self._refused_schemas: set[Purpose] = set()
        self.thinks_aloud = False
        self._may_ask_for_usage = True
        # Without the user name and password that a URL may hold.
        self.where = urlsplit(base_url).netloc.rpartition("@")[2]

    async def models(self) -> list[str]:
        async with self._open() as client:
            with self._explained("a list of models"):
                return [model.id async for model in client.models.list()]

    async def stream(self, model: str, request: Request, **options: Any) -> AsyncGenerator[str, None]:
        messages = convert_to_openai_messages(request.messages) + options.pop("more_messages", [])
        body = {"model": model, "messages": messages, **options}
        bodies = [body]
        if request.schema is not None and request.purpose not in self._refused_schemas:
            shape = {"name": request.purpose, "schema": portable(request.schema)}
            bodies.insert(0, body | {"response_format": {"type": "json_schema", "json_schema": shape}})
        for sent in bodies:
            try:
                async with aclosing(self.deltas(sent)) as deltas:
                    async for delta in deltas:
                        if text := text_of(delta):
                            yield text
            except Rejected as refusal:
                # Some servers know no `response_format`, or not this schema. The prompts describe the JSON too.
                if sent is body or refusal.status not in (400, 422):
                    raise
            else:
                if sent is not bodies[0]:
                    self._refused_schemas.add(request.purpose)
                return

    async def deltas(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """A chat completion's deltas. Raises unless the reply came to its own end."""
        finish, begun, size = None, False, 0
        async with aclosing(self.events("/chat/completions", body)) as chunks:
            async for chunk in chunks:
                with self.understood():
                    choice = (chunk.get("choices") or [{}])[0]
                    finish, delta = choice.get("finish_reason") or finish, dict(choice.get("delta") or {})
                if choice.get("error"):
                    raise self.failure(choice["error"])
                if (size := size + len(text_of(delta))) > _LONGEST_REPLY:
                    raise CutOff(f"The model's reply ran past {_LONGEST_REPLY:,} characters. Try again.")
                if delta:
                    begun = True
                    yield delta
        self.check_ending(finish, begun=begun)

    async def events(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """As plain JSON: servers stray from the client's types, and add fields that they want back."""
        used, about = None, {"gen_ai.request.model": body["model"], "gen_ai.provider.name": "openai"}
        with telemetry.operation(
            "chat", body["model"], about | {"server.address": self.where}, is_parent=False
        ) as span:
            try:
                async with aclosing(self._events(path, body)) as events:
                    async for event in events:
                        # Some servers give a running total with each piece.
                        used = _usage_in(event) or used
                        yield event
            finally:
                span.note(telemetry.of_tokens(used))
                if used:
                    counting.get()(used)

    async def _events(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        async with self._open() as client:
            with self._explained(f"the model {body['model']}"):
                async with await self._post(client, path, body) as stream:
                    for count in range(_MOST_EVENTS):
                        if (event := await self._next_of(stream)) is _ENDED:
                            return
                        if count == 0 and event.get("system_fingerprint") == ollama.FINGERPRINT:
                            await self._check_read_whole(client, body)
                        yield dict(event)
                    raise CutOff(f"The model's reply ran past {_MOST_EVENTS:,} pieces. Try again.")

    async def _post(self, client: openai.AsyncOpenAI, path: str, body: dict[str, Any]) -> openai.AsyncStream[Any]:
        """Chat Completions counts a stream's tokens only when asked, and some servers refuse to be asked."""
        asks = self._may_ask_for_usage and path == "/chat/completions"
        sent = body | {"stream": True} | ({"stream_options": {"include_usage": True}} if asks else {})
        try:
            return await client.post(path, body=sent, cast_to=object, stream=True, stream_cls=openai.AsyncStream[Any])
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if not (asks and re.search("stream_options|include_usage", str(error.body))):
                raise
        self._may_ask_for_usage = False
        return await self._post(client, path, body)

    async def _next_of(self, stream: openai.AsyncStream[Any]) -> Any:
        """The socket's own timeout starts afresh with each comment that a server sends to keep it open."""
        try:
            async with asyncio.timeout(self._timeout):
                return await anext(stream, _ENDED)
        except TimeoutError:
            raise openai.APITimeoutError(stream.response.request) from None

    def check_ending(self, finish: str | None, *, begun: bool) -> None:
        if finish == "length":
            raise CutOff("The model's reply was cut off at its token limit. Ask for less, or raise that limit.")
        if finish == "content_filter":
            raise ModelError("The model's content filter stopped the reply. Reword the request.")
        if finish == "error":
            raise self.failure(None)
        if finish is None and begun:
            raise self._broken_off()
        if finish is None:
            raise self._not_a_model_server()

    def failure(self, body: object) -> ModelError:
        """For an error that came inside a reply."""
        complaint = Complaint.read(body)
        if complaint.is_overflow:
            return self._too_long(complaint)
        return ModelError(f"{self.where} failed during the reply: {self._tidy(complaint.words)}. Try again.")

    @contextmanager
    def understood(self) -> Iterator[None]:
        """Around the reading of a server's JSON, which may have any shape."""
        try:
            yield
        except (ValueError, AttributeError, TypeError, LookupError):
            raise self._not_a_model_server() from None
        except RecursionError:
            raise ModelError(f"The reply from {self.where} is nested too deeply to read. Try again.") from None

    async def _check_read_whole(self, client: openai.AsyncOpenAI, body: dict[str, Any]) -> None:
        context = None
        # A gateway may pass on the replies and not this list.
        with suppress(openai.APIError, AttributeError, TypeError, ValueError, RecursionError):
            url, asking = ollama.loaded_models_url(self._base_url), client.with_options(max_retries=0)
            context = ollama.context_of(body["model"], await asking.get(url, cast_to=object))
        if context and (size := request_tokens(body)) > context:
            raise TooLong(
                f"The request has about {size:,} tokens, and Ollama at {self.where} reads only {context:,} of them. "
                "Send a shorter message, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
            )

    def _open(self) -> openai.AsyncOpenAI:
        # A client belongs to one event loop, and a workshop may outlive several.
        return openai.AsyncOpenAI(
            base_url=self._base_url,
            api_key=self._secret,
            default_headers=self._headers(),
            timeout=httpx2.Timeout(self._timeout, connect=10),
            max_retries=_RETRIES,
            http_client=self._http_client(),
        )

    def _http_client(self) -> httpx2.AsyncClient:
        url = urlsplit(self._base_url)
        try:
            proxy = proxies.for_endpoint(url.scheme, url.hostname or "", url.port)
            return openai.DefaultAsyncHttpxClient(trust_env=False, proxy=proxy, verify=self._tls)
        except (ValueError, httpx2.InvalidURL):
            raise ModelError(f"{proxies.UNUSABLE}, or unset it.") from None

    @property
    def _secret(self) -> str:
        return self.key.value.strip() or _NO_KEY

    def _headers(self) -> dict[str, Any]:
        if self.key.takes_shell_headers:
            return {}
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
        names = [name for name in custom if name.lower() not in ("", "authorization", "content-type")]
        left_out = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *names], openai.omit)
        return left_out | {"Authorization": f"Bearer {self._secret}"}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Made once: reading the certificates can hold the event loop for 50 ms."""
        try:
            return authorities.trusted(self._ca_bundle)
        except OSError as error:
            raise ModelError(
                f"Could not read the certificate authorities ({error}). "
                "Check that TOOLKILN_CA_BUNDLE and SSL_CERT_FILE, where set, name PEM files."
            ) from None

    @contextmanager
    def _explained(self, wanted: str) -> Iterator[None]:
        try:
            with self.understood():
                yield
        except openai.APIStatusError as error:
            status, complaint = error.status_code, Complaint.read(error.body)
            if complaint.is_overflow and status in (400, 413, 422, 500):
                raise self._too_long(complaint) from None
            raise Rejected(self._refusal(status, complaint, wanted), status, complaint.words) from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise ModelError(
                f"{self.where} did not answer within {self._timeout:g} s. Try again, or raise TOOLKILN_MODEL_TIMEOUT."
            ) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, httpx2.RemoteProtocolError | httpx2.ReadError):
                raise self._broken_off() from None
            advice = "Check that it is running, and check OPENAI_BASE_URL."
            if "CERTIFICATE_VERIFY_FAILED" in str(cause):
                advice = "If a private authority signed its certificate, name that one in TOOLKILN_CA_BUNDLE."
            raise ModelError(
                f"Could not connect to the model server at {self.where} ({self._tidy(cause)}). {advice}"
            ) from None
        except openai.APIError as error:
            raise self.failure(error.body) from None

    def _too_long(self, complaint: Complaint) -> TooLong:
        return TooLong(
            f"The request is too long for the model at {self.where}: {self._tidy(complaint.words)}. "
            "Send a shorter message, and set TOOLKILN_MODEL_CONTEXT to the model's context in tokens."
        )

    def _refusal(self, status: int, complaint: Complaint, wanted: str) -> str:
        said = self._tidy(complaint.words)
        if status in (401, 403):
            advice = self.key.withheld or "Check OPENAI_API_KEY, and what its account may use."
            return f"{self.where} refused access (HTTP {status}: {said}). {advice}"
        if status == 404:
            advice = f"Check TOOLKILN_MODEL and OPENAI_BASE_URL. {self.key.withheld}".strip()
            return f"{self.where} does not have {wanted} (HTTP 404: {said}). {advice}"
        if status == 429:
            return f"{self.where} has hit a rate limit or quota (HTTP 429: {said}). Wait a little, then try again."
        advice = "Try again later." if status >= 500 else "Check TOOLKILN_MODEL, or send a shorter message."
        # Some servers answer a missing key with 400.
        return f"{self.where} answered HTTP {status}: {said}. {advice} {self.key.withheld}".strip()

    def _broken_off(self) -> ModelError:
        return ModelError(f"The reply from {self.where} was cut off before its end. Try again.")

    def _not_a_model_server(self) -> ModelError:
        return ModelError(
            f"{self.where} answered, but not as an OpenAI-compatible server. "
            "Check OPENAI_BASE_URL; it usually ends in /v1."
        )

    def _tidy(self, said: object) -> str:
        words = " ".join(storable(str(said)).replace(self._secret, "[key]").split())
        return words[:_LONGEST_COMPLAINT].removesuffix(".") or "it gave no reason"
