"""One kept connection to each server for each actor, opened again after any trouble."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.shared.exceptions import SessionNotFoundError

from toolkiln.services.calls.remote import over_http, over_stdio
from toolkiln.services.calls.remote.endpoint import Endpoint, Session, Trouble

T = TypeVar("T")
Work = Callable[[Client], Awaitable[T]]

_IDLE_SECONDS = 15 * 60
_MOST_SESSIONS = 64
"""Past this, the one that has been idle longest is closed."""

# With no handler, Python would print the SDK's log, which quotes what a server sent, unredacted.
for _name in ("mcp.client", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connections:
    def __init__(self) -> None:
        self._current: dict[Session, _Connection] = {}
        self._open: set[_Connection] = set()

    async def use(self, endpoint: Endpoint, work: Work[T]) -> T:
        try:
            async with asyncio.timeout(endpoint.server.timeout):
                try:
                    return await self._to(endpoint).use(work)
                except SessionNotFoundError:
                    # The only failure that proves that the server did nothing, and so the only one to repeat.
                    self._retire(endpoint.session)
                    return await self._to(endpoint).use(work)
        except Exception as error:  # noqa: BLE001 - whatever a server makes the SDK raise is a failed call
            self._retire(endpoint.session)
            raise _as_trouble(error, endpoint) from None

    def drop(self, server: str) -> None:
        for session in [session for session in self._current if session[0] == server]:
            self._retire(session)

    def _retire(self, session: Session) -> None:
        if connection := self._current.pop(session, None):
            connection.retire()

    async def close(self) -> None:
        for connection in self._open:
            connection.end(Trouble("was disconnected, because toolkiln is closing", "cancelled"))
        await asyncio.gather(*(connection.task for connection in self._open))

    def _to(self, endpoint: Endpoint) -> "_Connection":
        if (kept := self._current.get(endpoint.session)) and kept.endpoint == endpoint and not kept.ended.done():
            self._current[endpoint.session] = self._current.pop(endpoint.session)
            return kept
        self._retire(endpoint.session)
        if len(self._current) >= _MOST_SESSIONS:
            self._retire(next(iter(self._current)))
        self._current[endpoint.session] = connection = _Connection(endpoint)
        self._open.add(connection)
        connection.task.add_done_callback(lambda _task: self._open.discard(connection))
        return connection


class _Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.ended: asyncio.Future[Exception] = asyncio.Future()
        self._client: asyncio.Future[Client] = asyncio.Future()
        self._scope = anyio.CancelScope()
        self._users, self._is_retired = 0, False
        self.task = asyncio.create_task(self._hold())

    async def use(self, work: Work[T]) -> T:
        async def when_open() -> T:
            return await work(await asyncio.shield(self._client))

        self._users += 1
        self._scope.deadline = float("inf")
        working = asyncio.create_task(when_open())
        try:
            either: list[asyncio.Future[Any]] = [working, self.ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            # Why the connection ended says more than the error that the call then gets.
            if (not working.done() or working.exception()) and self.ended.done():
                raise self.ended.result()
            return working.result()
        finally:
            working.cancel()
            self._users -= 1
            self._end_when_unused()

    def retire(self) -> None:
        """Calls that are under way finish first."""
        self._is_retired = True
        self._end_when_unused()

    def end(self, why: Exception) -> None:
        if not self.ended.done():
            self.ended.set_result(why)
        self._scope.cancel()

    def _end_when_unused(self) -> None:
        if not self._users:
            self._scope.deadline = anyio.current_time() + (0 if self._is_retired else _IDLE_SECONDS)

    async def _hold(self) -> None:
        endpoint = self.endpoint
        transport = over_http.connect(endpoint) if endpoint.server.url else over_stdio.connect(endpoint, self.end)
        try:
            with self._scope:
                async with Client(transport, cache=None, validate_tool_results=False) as client:
                    self._client.set_result(client)
                    await anyio.sleep_forever()
        except Exception as error:  # noqa: BLE001 - handed to whoever is using the connection
            self.end(error)
        finally:
            self.end(Trouble("was disconnected"))


def _as_trouble(error: BaseException, endpoint: Endpoint) -> Trouble:
    match error:
        case Trouble():
            return error
        case BaseExceptionGroup():
            return _as_trouble(error.exceptions[0], endpoint)
        case TimeoutError():
            return Trouble(f"did not answer within its limit of {endpoint.server.timeout:g} s", "limit")
        case MCPError(__cause__=httpx2.RequestError() as cause):
            return _as_trouble(cause, endpoint)
        case over_http.Rejected():
            return Trouble(str(error))
        case httpx2.RequestError() | OSError():
            return Trouble(f"could not be reached ({str(error) or type(error).__name__}). Check that it is running")
        case _:
            return Trouble(f"did not answer as an MCP server does: {str(error) or type(error).__name__}")
