"""The guest for Python. The life of one child is to confine itself, take one job from the host, answer and exit."""

import gc
import os
import resource
import sys
import threading
from typing import Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import answering, host, jobs, scratch, wire
from toolkiln_sandbox.guest.birth import Birth
from toolkiln_sandbox.guest.walls.confinement import address_space, lower_limit

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else limits.KB


class Guest:
    def __init__(self, config: dict[str, Any]) -> None:
        threading.stack_size(limits.MB)
        answering.prepare()
        self._imported: set[str] = set()
        self._settle()

    def preload(self, modules: list[str]) -> None:
        if new := set(modules) - self._imported:
            self._imported |= new
            answering.preload(new)
            self._settle()

    def live(self, birth: Birth) -> NoReturn:
        with birth.confining():
            scratch.enter(birth.folder, birth.read)
        host.channel = birth.channel
        _reseed()
        wire.send(birth.channel, birth.hello)
        if birth.rehearse:
            jobs.rehearse()
        job = wire.receive(birth.channel)[0]
        if job["relayed"]:
            answering.start_relay().serve_in_a_thread(job["out_of_memory"])
        else:
            lower_limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES)
        if self._mapped is not None:
            lower_limit(resource.RLIMIT_AS, self._mapped + job["memory_mb"] * limits.MB)
        answering.answer(job, birth.folder, _peak_memory)
        # Never wait for the tool's threads.
        os._exit(0)

    def _settle(self) -> None:
        """After an import: keep the collector off what every child shares, and measure it."""
        gc.freeze()
        self._mapped = address_space()


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT


def _reseed() -> None:
    # `random` reseeds itself after a fork; numpy would repeat the server's sequence in every child.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
