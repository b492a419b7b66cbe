"""A request that is sent again gets the first one's response: by its `Idempotency-Key`, or as a client's own retry."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import ToolkilnError
from toolkiln.http.errors import Rejection, response_for
from toolkiln.services.calls.once import DAY, KeyReused, OutcomeUnknown, Standing

if TYPE_CHECKING:
    from toolkiln.http.visit import Visit

KEY, _RETRY_COUNT = "Idempotency-Key", "x-stainless-retry-count"
_LONGEST_KEY = 255
# The openai client waits ten minutes for each of three attempts.
_RETRIES_END_WITHIN_SECONDS = 35 * 60
_SHORTEST_WAIT, _LONGEST_WAIT = 0.02, 0.25
_NOTHING_WAS_DONE = (409, 429, 503)
_FINAL = {"X-Should-Retry": "false"}


@dataclass(frozen=True)
class Repeatable:
    key: tuple[str, str]
    digest: str
    is_named: bool
    is_first: bool = False

    @classmethod
    async def of(cls, visit: "Visit") -> "Repeatable | None":
        key, retries = visit.headers.get(KEY), visit.headers.get(_RETRY_COUNT)
        # An MCP client sends the same headers with every message.
        if (key is None and retries is None) or visit.method == "GET" or visit.scope["path"].startswith("/mcp/"):
            return None
        if key is not None and not 0 < len(key) <= _LONGEST_KEY:
            raise Rejection(400, "bad_request", f"Give an {KEY} of 1 to {_LONGEST_KEY} characters, such as a UUID.")
        where = [visit.method, visit.scope["path"], visit.url.query, visit.headers.get("toolkiln-conversation")]
        digest = digest_of([*where, hashlib.sha256(await visit.body()).hexdigest()])
        if key is None:
            return cls(("retry", digest), digest, is_named=False, is_first=retries == "0")
        return cls(("key", key), digest, is_named=True)


class Once(Response):
    """The first request runs to its end even if its client has left, since that client may be about to ask again."""

    def __init__(self, visit: "Visit", request: Repeatable, handle: Callable[["Visit"], Awaitable[Response]]) -> None:
        super().__init__()
        self._visit, self._request, self._handle = visit, request, handle
        self._once = visit.desk.services.once
        self._sent: list[Message] = []
        self._has_begun = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        standing = await self._wait_for_the_first()
        if standing.state == "answered":
            status, headers, body = json.loads(standing.answer)
            repeated = Response(body.encode("latin-1"), status, headers | {"Idempotent-Replayed": "true"})
            return await repeated(scope, receive, send)
        try:
            with self._once.holding(self._request.key, standing.holder):
                await self._carry_out(standing, scope, receive, send)
        finally:
            await asyncio.to_thread(self._once.settle, self._request.key, standing.holder, self._answer())
        with suppress(OSError):
            # Held back, so that a client which has its whole response finds it on record.
            if self._sent and _is_last(self._sent[-1]):
                await send(self._sent[-1])
        return None

    async def _wait_for_the_first(self) -> Standing:
        request, wait = self._request, _SHORTEST_WAIT
        kept_for = DAY if request.is_named else _RETRIES_END_WITHIN_SECONDS
        while True:
            try:
                claim = self._once.claim
                standing = await self._visit.do(claim, request.key, request.digest, kept_for, afresh=request.is_first)
            except KeyReused as error:
                raise Rejection(422, "key_reused", str(error)) from None
            except OutcomeUnknown as error:
                raise Rejection(409, "outcome_unknown", str(error), _FINAL) from None
            if standing.state != "running":
                return standing
            if await self._visit.is_disconnected():
                raise Rejection(409, "conflict", "The first request with this key is still running. Ask again.")
            await asyncio.sleep(wait := min(wait * 2, _LONGEST_WAIT))

    async def _carry_out(self, standing: Standing, scope: Scope, receive: Receive, send: Send) -> None:
        async def hear() -> Message:
            # No client retries a stream that it has begun to read, so with no key a hang-up is its stop button.
            await (asyncio.Event() if self._request.is_named else self._has_begun).wait()
            return await receive()

        async def tell(message: Message) -> None:
            self._sent.append(message)
            if not _is_last(message):
                with suppress(OSError):
                    await send(message)
            self._has_begun.set()

        actor = self._visit.user
        identity = [actor.name, actor.user, self._request.key if self._request.is_named else standing.holder]
        try:
            response = await self._handle(await self._visit.again(hear, digest_of(identity)))
        except (ToolkilnError, HTTPException, RequestValidationError) as error:
            response = response_for(error)
        await response(scope, hear, tell)

    def _answer(self) -> str | None:
        if not (self._sent and _is_last(self._sent[-1])):
            lost = response_for(Rejection(409, "outcome_unknown", str(OutcomeUnknown()), _FINAL))
            return json.dumps([lost.status_code, dict(lost.headers), bytes(lost.body).decode("latin-1")])
        start, *pieces = self._sent
        headers = {name.decode(): value.decode("latin-1") for name, value in start["headers"]}
        body = b"".join(piece.get("body", b"") for piece in pieces).decode("latin-1")
        return None if start["status"] in _NOTHING_WAS_DONE else json.dumps([start["status"], headers, body])


def _is_last(message: Message) -> bool:
    return message["type"] == "http.response.body" and not message.get("more_body")
