"""Whatever has to wait does so in a queue with an end, and is refused at once beyond it."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakValueDictionary

from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import Busy
from toolkiln.http.errors import Rejection

T = TypeVar("T")


class Lane:
    """Threads for one kind of work, so that slow runs never hold up a token check or a list.

    Each token, and each of its users, has threads of their own for each subject. So nobody waits behind another's
    calls, or behind their own that are stuck on something else. A token with nothing in the lane is let in even when
    it is full.
    """

    def __init__(self, threads: int, queue: int, when_full: str) -> None:
        self._each, self._places, self._when_full = threads, threads + queue, when_full
        self._threads = ThreadPoolExecutor(2 * self._places, thread_name_prefix="request")
        self._inside: Counter[str | None] = Counter()
        self._turns: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    async def run(self, actor: Actor | None, work: Callable[[], T], subject: Hashable = None) -> T:
        token, user = (actor.name, actor.user) if actor else (None, None)
        if self._inside.total() >= self._places * (1 if self._inside[token] else 2):
            raise Busy(self._when_full)
        self._inside[token] += 1
        try:
            async with self._turns.setdefault((token, user, subject), asyncio.Semaphore(self._each)):
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self._inside[token] -= 1

    def close(self) -> None:
        self._threads.shutdown()


class Rate:
    """A token bucket for each actor, which holds one minute's requests."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, actor: str) -> None:
        now, per_second = self._clock(), self._per_minute / 60
        left, then = self._buckets.get(actor, (self._per_minute, now))
        left = min(self._per_minute, left + (now - then) * per_second)
        if left < 1:
            wait = math.ceil((1 - left) / per_second)
            raise Rejection(
                429,
                "rate_limited",
                f"This token is past its limit of {self._per_minute:,} requests a minute. Wait {wait} s, "
                "or have the operator raise TOOLKILN_MAX_REQUESTS_PER_MINUTE.",
                {"Retry-After": str(wait)},
            )
        self._buckets[actor] = (left - 1, now)
