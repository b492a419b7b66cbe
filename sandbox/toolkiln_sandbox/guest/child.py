"""The guest for Python. The life of one child is to confine itself, take one job from the host, answer and exit."""

import contextlib
import gc
import importlib
import os
import resource
import site
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import context, host, jobs, repeating, scratch, scripts, sockets, stand_ins, state, wire
from toolkiln_sandbox.guest.birth import Birth
from toolkiln_sandbox.guest.walls.confinement import address_space, lower_limit
from toolkiln_sandbox.guest.watch import Watch

if TYPE_CHECKING:
    from toolkiln_sandbox.guest.relay import Relay

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else limits.KB


class Guest:
    def __init__(self, config: dict[str, Any]) -> None:
        """Do once, in the fork server, what every child would otherwise repeat."""
        site.setquit()
        threading.stack_size(limits.MB)
        stand_ins.install()
        sockets.install()
        jobs.warm_up()
        self._imported: set[str] = set()
        self._settle()

    def preload(self, modules: list[str]) -> None:
        for module in set(modules) - self._imported:
            self._imported.add(module)
            # The child imports it again, and reports the failure against the tool's own line.
            with contextlib.suppress(Exception):
                importlib.import_module(module)
            self._settle()

    def live(self, birth: Birth) -> NoReturn:
        with birth.confining():
            scratch.enter(birth.folder, birth.read)
        host.channel = birth.channel
        _reseed()
        wire.send(birth.channel, birth.hello)
        if birth.rehearse:
            jobs.rehearse()
        _answer(wire.receive(birth.channel)[0], birth.folder, self._mapped)
        # Never wait for the tool's threads.
        os._exit(0)

    def _settle(self) -> None:
        """After an import: keep the collector off what every child shares, and measure it."""
        gc.freeze()
        self._mapped = address_space()


def _answer(job: dict[str, Any], folder: str, mapped: int | None) -> None:
    for name, value in job["environment"].items():
        os.environ[name] = value
    if "TZ" in job["environment"]:
        time.tzset()
    relay = _start_relay(job["memory_mb"]) if job["relayed"] else None
    if not relay:
        lower_limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES)
    if mapped is not None:
        lower_limit(resource.RLIMIT_AS, mapped + job["memory_mb"] * limits.MB)
    if job["course"]:
        host.readings = repeating.follow(**job["course"], every_clock=not job["entry"])
    context.carried = job["state"]
    watch = Watch(folder, job) if job["is_test"] else None
    reply = jobs.perform(job) if job["entry"] else scripts.perform(job)
    if relay:
        relay.finish()
    if context.carried and "value" in reply:
        reply = state.added_to(reply, context.carried, is_test=job["is_test"])
    if watch:
        reply |= watch.verdict(reply)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    reply["peak_memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT
    try:
        host.tell(reply)
    except MemoryError:
        host.tell({"failure": "limit", "error": limits.out_of_memory(job["memory_mb"])})


def _start_relay(memory_mb: int) -> "Relay":
    # Imported late, so that a server whose tools need no relay stays small and quick to fork.
    from toolkiln_sandbox.guest import relay, tls

    tls.install()
    sockets.relay_through(started := relay.Relay(memory_mb))
    return started


def _reseed() -> None:
    # `random` reseeds itself after a fork; numpy would repeat the server's sequence in every child.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
