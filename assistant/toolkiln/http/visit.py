"""One request by the holder of a token. Its role is checked first, then its rate, and only then is it read."""

import codecs
from collections.abc import Awaitable, Callable, Coroutine
from functools import cached_property, partial
from typing import Any, ParamSpec, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from toolkiln.desk import Desk
from toolkiln.domain.actors import Role
from toolkiln.domain.errors import NotFound
from toolkiln.http.errors import Error, Rejection
from toolkiln.http.repeats import Once, Repeatable
from toolkiln.http.shared import Shared
from toolkiln_sandbox import numerals

P = ParamSpec("P")
T = TypeVar("T")

ROLE = "x-least-role"

USER, USER_FIELD = "Toolkiln-User", "x-user-field"

_REQUEST = "toolkiln.request"
_QUICK_BYTES = 16_384

_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {
        "401": "The token is missing, unknown or revoked.",
        "403": "The token's role does not allow this, or the thing belongs to someone else.",
        "429": "The token is past its rate limit. See `Retry-After`.",
        "4XX": "The request is wrong, too large, or against a rule.",
        "503": "A queue is full, the database failed or the server is stopping. See `Retry-After`.",
    }.items()
}


class Body(BaseModel):
    """A mistyped field is an error, since ignoring `expected` for `expect` would pass any test."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Visit(Request):
    conversation: str | None = None
    """The one whose state a run may have to wait for."""

    @cached_property
    def shared(self) -> Shared:
        shared: Shared = self.app.state.shared
        return shared

    @cached_property
    def desk(self) -> Desk:
        return self.shared.desk_of(self.user, self.scope.get(_REQUEST))

    async def again(self, receive: Receive, request: str) -> "Visit":
        """The same request, under an identity that its retries share."""
        visit = Visit({**self.scope, _REQUEST: request}, receive)
        visit._body = await self.body()
        return visit

    def act_for(self, user: str | None) -> None:
        self.scope["user"] = self.user.acting_for(user)
        vars(self).pop("desk", None)

    def admit(self, role: Role, to: str) -> None:
        """The services check roles too. Asking first spares a refusal from waiting for the body or a thread."""
        if named := self.headers.getlist(USER):
            self.act_for(_one_user(named))
        self.user.require(role, to)
        self.shared.rate.spend(self.user.name)
        self._check_size(int(self.headers.get("content-length", 0)))
        if "\0" in self.scope["path"]:
            raise NotFound("No name holds a NUL character. Check the address.")

    def do(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        """Call a service in a thread."""
        return self.shared.chores.run(self.user, partial(work, *args, **kwargs))

    def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        """Call a service that runs a tool, when its place in the queue comes."""
        return self.shared.runs.run(self.user, partial(work, *args, **kwargs), (self.scope["path"], self.conversation))

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            # A chunked body declares no length.
            pieces, size = [], 0
            try:
                async for piece in self.stream():
                    self._check_size(size := size + len(piece))
                    pieces.append(piece)
            except ClientDisconnect:
                raise Rejection(400, "bad_request", "The body broke off. Send it again.") from None
            self._body = b"".join(pieces)
        return self._body

    async def json(self) -> Any:
        body = (await self.body()).removeprefix(codecs.BOM_UTF8)
        try:
            # Unlike the standard library, this refuses NaN, lone surrogates and nesting that would use up the stack.
            from_json(body, allow_inf_nan=False)
            # But it forgets a number's digits and a repeated key. Keeping those of a large body would hold up others.
            return await self.do(numerals.loads, body) if len(body) > _QUICK_BYTES else numerals.loads(body)
        except ValueError as error:
            raise Rejection(422, "invalid", f"The body is not JSON in UTF-8: {error}. Correct it.") from None

    def _check_size(self, size: int) -> None:
        if size > self.shared.max_body_bytes:
            limit = self.shared.settings.max_body_mb
            advice = "Send less, or have the operator raise TOOLKILN_MAX_BODY_MB."
            raise Rejection(413, "too_large", f"The body is past the limit of {limit:g} MB. {advice}")


def _one_user(named: list[str]) -> str:
    """With two, one may be a customer's own, which a proxy has passed on beside the host's."""
    try:
        [user] = named
        return user.encode("latin-1").decode()
    except ValueError:
        raise Rejection(400, "bad_request", f"Send the header {USER} once, in UTF-8.") from None


class _GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        # A route with no role fails here, when it is imported.
        role, action = (self.openapi_extra or {})[ROLE], f"use {', '.join(self.methods or ())} {self.path}"

        user_field = (self.openapi_extra or {}).get(USER_FIELD)

        async def guarded(request: Request) -> Response:
            # Every body is JSON, also when `curl -d` calls it a form.
            headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
            visit = Visit({**request.scope, "headers": headers}, request.receive)
            visit.admit(role, action)
            # Clients send that field unasked, so it counts only on such a token, and never against the header.
            if user_field and visit.user.may_name_users and isinstance(body := await visit.json(), dict):
                visit.act_for(body.get(user_field))
            if repeatable := await Repeatable.of(visit):
                return Once(visit, repeatable, handler)
            return await handler(visit)

        return guarded


def guarded_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=_GuardedRoute,
        responses=_ERRORS,
        strict_content_type=False,
        generate_unique_id_function=lambda route: route.name,
    )


def needs(role: Role) -> dict[str, Any]:
    """A route's `openapi_extra`, from which both the check and the document are made."""
    return {ROLE: role, "security": [{"token": []}]}
