"""What all of a server's requests share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import anyio

from toolkiln.desk import Desk
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import ToolkilnError, Unavailable
from toolkiln.http.limits import Lane, Rate
from toolkiln.http.relay import Relays
from toolkiln.mcp_server import McpApp
from toolkiln.services.access.tokens import holder_of
from toolkiln.services.backend import Job
from toolkiln.workshop import Workshop
from toolkiln_sandbox.limits import MB

CALL_GRACE_SECONDS = 5

# For a call that was cancelled to say so itself, with what it may have done.
_TO_REPORT_SECONDS = 3
_FOLLOWERS_PER_TURN = 8
_HEALTHY_WITHIN_SECONDS = 5
_TOO_MANY = "Too many requests are waiting. Try again soon."


class Shared:
    def __init__(self, shop: Workshop) -> None:
        self._shop, self._backend = shop, shop.backend
        self.settings = settings = self._backend.settings
        self._job = Job()
        self.max_body_bytes = int(settings.max_body_mb * MB)
        self.rate = Rate(settings.max_requests_per_minute)
        self.runs = Lane(
            settings.max_concurrent_runs,
            settings.max_queued_runs,
            "Too many runs are waiting. Try again soon, or raise TOOLKILN_MAX_QUEUED_RUNS.",
        )
        self.chores = Lane(threads=16, queue=256, when_full=_TOO_MANY)
        self._lookups = Lane(threads=4, queue=1024, when_full=_TOO_MANY)
        self.turns = Relays(
            settings.max_concurrent_turns,
            "Too many turns are running. Try again soon, or raise TOOLKILN_MAX_CONCURRENT_TURNS.",
        )
        self.followers = Relays(
            settings.max_concurrent_turns * _FOLLOWERS_PER_TURN,
            "Too many event streams are open. Try again soon, or raise TOOLKILN_MAX_CONCURRENT_TURNS.",
        )
        self.mcp = McpApp()
        self._grace_of: dict[anyio.CancelScope, float] = {}

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        # Turns and followers use the loop's own pool, which would queue all but a few of them out of sight.
        # Both are limited already, so every one may have a thread. Threads are made only when needed.
        threads = (2 + _FOLLOWERS_PER_TURN) * self.settings.max_concurrent_turns
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(threads))
        async with self.mcp.lifespan():
            yield
        self._job.cancel.set()
        for lane in (self.runs, self.chores, self._lookups):
            await asyncio.to_thread(lane.close)

    async def holder_of(self, secret: str) -> Actor | None:
        if self._backend.store.database.file:
            # A reader of SQLite's log waits for no writer, and is done sooner than a thread could take over.
            return self._look_up(secret)
        return await self._lookups.run(None, lambda: self._look_up(secret))

    def desk_of(self, actor: Actor, request: str | None = None) -> Desk:
        return self._shop.desk_of(actor, self._job.for_request(request) if request else self._job)

    async def check_health(self) -> None:
        try:
            async with asyncio.timeout(_HEALTHY_WITHIN_SECONDS):
                await self.holder_of("")
                await self._lookups.run(None, self._open_vault)
        except TimeoutError:
            raise Unavailable(f"The database gave no answer in {_HEALTHY_WITHIN_SECONDS} s.") from None

    @contextmanager
    def until_shutdown(self, *, at_once: bool) -> Iterator[anyio.CancelScope]:
        """The block is left early when the server stops: at once, or after the time that calls get."""
        with anyio.CancelScope() as scope:
            self._grace_of[scope] = 0 if at_once else CALL_GRACE_SECONDS + _TO_REPORT_SECONDS
            try:
                yield scope
            finally:
                del self._grace_of[scope]

    async def wind_down(self) -> None:
        """Cancel the turns now, so that each stream ends with its `done`, and the calls if they go on too long."""
        asyncio.get_running_loop().call_later(CALL_GRACE_SECONDS, self._job.cancel.set)
        for scope, grace in self._grace_of.items():
            scope.deadline = anyio.current_time() + grace
        await self.turns.close()
        await self.followers.close(grace=1)

    def _open_vault(self) -> None:
        try:
            self._backend.vault.known()
        except ToolkilnError as error:
            logging.getLogger("uvicorn.error").error("%s", error)
            raise Unavailable("This replica cannot open the vault. Its log says more.") from None

    def _look_up(self, secret: str) -> Actor | None:
        try:
            return holder_of(self._backend, secret)
        except Unavailable as error:
            # Its words say where the database is, and whoever is asking has shown no token yet.
            logging.getLogger("uvicorn.error").error("%s", error)
            raise Unavailable("The server cannot reach its database. Try again soon; its log says more.") from None
