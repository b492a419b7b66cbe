"""Many clients give up on a call that is silent for a minute."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import anyio

from toolkiln.mcp_server.caller import Context

SECONDS = 5.0


@contextmanager
def signs_of_life(context: Context, since: float) -> Iterator[None]:
    reporting = asyncio.create_task(_report(context, since))
    try:
        yield
    finally:
        reporting.cancel()


async def _report(context: Context, since: float) -> None:
    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
        while True:
            await anyio.sleep(SECONDS)
            seconds = anyio.current_time() - since
            await context.session.report_progress(seconds, message=f"Running for {seconds:.0f} s")
