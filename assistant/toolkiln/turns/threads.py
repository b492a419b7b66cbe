"""Calls a service from async code, so that cancelling the task stops the work."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from toolkiln.services import Services
from toolkiln.services.backend import Job

T = TypeVar("T")


async def to_its_end(in_thread: Awaitable[T], job: Job) -> T:
    """Cancelling stops `job` and still waits for the thread, so that nothing happens afterwards."""
    # Not at the top, since every command loads this module.
    import anyio

    thread = asyncio.ensure_future(in_thread)
    try:
        return await asyncio.shield(thread)
    except asyncio.CancelledError:
        job.cancel.set()
        # Under the MCP SDK's cancel scope, this wait would be cancelled as well.
        with anyio.CancelScope(shield=True):
            await asyncio.gather(thread, return_exceptions=True)
        raise


async def cancellable(services: Services, work: Callable[[Services], T]) -> T:
    """For a call outside any turn. `work` gets services with a job of their own."""
    import anyio

    own = Services(services.backend, services.actor, job := replace(services.job, cancel=threading.Event()))
    # Outside any shared pool, which slow tools would fill. The sandbox's queue is what bounds them.
    return await to_its_end(anyio.to_thread.run_sync(work, own, limiter=anyio.CapacityLimiter(1)), job)
