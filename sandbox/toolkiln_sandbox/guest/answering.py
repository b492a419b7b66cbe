"""What Python does for a job, in a forked child and in Pyodide alike."""

import contextlib
import importlib
import json
import os
import site
import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from toolkiln_sandbox.guest import context, failures, host, jobs, repeating, scripts, sockets, stand_ins, state, wire
from toolkiln_sandbox.guest.failures import MODULE, Rejected
from toolkiln_sandbox.guest.values.files import Returned
from toolkiln_sandbox.guest.watch import Watch

if TYPE_CHECKING:
    from toolkiln_sandbox.guest.relay import Relay

_REHEARSAL = json.dumps(
    {
        "code": 'def rehearse(a: int, b: str) -> int:\n    """Text."""\n    return a + len(b)',
        "entry": "rehearse",
        "arguments": {"a": 1, "b": "2"},
        "environment": {},
        "state": {},
        "memory_mb": 0,
        **dict.fromkeys(["user", "call_id"], ""),
        **dict.fromkeys(["course", "is_test", "only_check"]),
    }
).encode()


def prepare() -> None:
    """Do once what every run would otherwise repeat."""
    site.setquit()
    stand_ins.install()
    sockets.install()
    jobs.warm_up()
    # Often enough for the interpreter to specialise this path once, and not in every child.
    for _ in range(20):
        rehearse("", int)


def rehearse(folder: str, peak_memory: Callable[[], int]) -> None:
    """Touch the pages that a call touches. A fresh child has to copy each, and now nobody is waiting."""
    wire.frame(_reply_to(json.loads(_REHEARSAL), folder, peak_memory))
    del sys.modules[MODULE]


def preload(modules: Iterable[str]) -> None:
    for module in modules:
        # The tool imports it again, and the failure is reported against its own line.
        with contextlib.suppress(Exception):
            importlib.import_module(module)


def start_relay() -> "Relay":
    # Imported late, so that a server whose tools need no relay stays small and quick to fork.
    from toolkiln_sandbox.guest import relay, tls

    tls.install()
    sockets.relay_through(started := relay.Relay())
    return started


def answer(job: dict[str, Any], folder: str, peak_memory: Callable[[], int]) -> None:
    reply = _reply_to(job, folder, peak_memory)
    try:
        host.tell(reply)
    except MemoryError:
        host.tell({"failure": "limit", "error": job["out_of_memory"]})


def _reply_to(job: dict[str, Any], folder: str, peak_memory: Callable[[], int]) -> dict[str, Any]:
    for name, value in job["environment"].items():
        os.environ[name] = value
    if "TZ" in job["environment"]:
        time.tzset()
    if job["course"]:
        host.readings = repeating.follow(**job["course"], every_clock=not job["entry"])
    context.carried, context.user, context.call_id = job["state"], job["user"], job["call_id"]
    watch = Watch(folder, job) if job["is_test"] else None
    returned = Returned(folder)
    reply = (jobs.perform if job["entry"] else scripts.perform)(job, returned)
    sockets.finish()
    if context.carried and "value" in reply:
        reply = state.added_to(reply, context.carried, is_test=job["is_test"])
    if watch:
        reply |= watch.verdict(reply)
    if "value" in reply and job["arguments"] is not None and not job["only_check"]:
        reply |= _send_files(reply["value"], returned, folder, job)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    return reply | {"peak_memory": peak_memory()}


def _send_files(result: Any, returned: Returned, folder: str, job: dict[str, Any]) -> dict[str, Any]:
    try:
        # Most runs write nothing.
        result = returned.take_paths(result) if folder and os.listdir(folder) else result
    except (Rejected, OSError, MemoryError) as error:
        return failures.explain(error, "result", job["code"], job["memory_mb"]) | {"value": None}
    for name, data in returned.files.items():
        for start in range(0, len(data) or 1, wire.PIECE_BYTES):
            host.tell({"returned": name}, data[start : start + wire.PIECE_BYTES])
    return {"value": result}
