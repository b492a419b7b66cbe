"""How fast the embedded model writes alone, and beside busy processes, taken in turn.

.venv/bin/python tests/bench/embedded.py [BUSY...]
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, aclosing, contextmanager

from langchain_core.messages import HumanMessage

from toolkiln import Workshop
from toolkiln.model import Request

ROUNDS, PIECES = 3, 40


async def pieces_a_second(model):
    """The engine streams a token at a time. The wait for the first is left out."""
    times = []
    async with aclosing(model.stream(Request("answer", [HumanMessage("Tell a long story about a kiln.")]))) as pieces:
        async for _ in pieces:
            times.append(time.perf_counter())
            if len(times) > PIECES:
                break
    return (len(times) - 1) / (times[-1] - times[0])


@contextmanager
def spinning(busy):
    with ExitStack() as stack:
        for _ in range(busy):
            # Each in a session of its own, since Linux may share the cores out by session.
            spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True)
            stack.enter_context(spinner)
            stack.callback(spinner.kill)
        yield


async def main(loads):
    with tempfile.TemporaryDirectory() as home, Workshop(home) as shop:
        shop.model.make_ready(lambda *_: None, threading.Event(), may_download=True)
        speeds = {busy: [] for busy in (0, *loads)}
        for _ in range(ROUNDS):
            for busy, taken in speeds.items():
                with spinning(busy):
                    taken.append(await pieces_a_second(shop.model))
    for busy, taken in speeds.items():
        speed = statistics.median(taken)
        print(
            f"{busy} busy: {speed:.1f} tokens a second, {speed / statistics.median(speeds[0]):.2f} of its quiet speed"
        )


if __name__ == "__main__":
    asyncio.run(main(list(map(int, sys.argv[1:])) or [2]))
