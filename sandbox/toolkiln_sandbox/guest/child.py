"""The guest for Python. The life of one child is to confine itself, take one job from the host, answer and exit."""

import gc
import os
import resource
import site
import sys
import threading
from typing import Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import answering, host, scratch, stand_ins, wire
from toolkiln_sandbox.guest.birth import Birth
from toolkiln_sandbox.guest.walls.confinement import Confinement, address_space, lower_limit, memory_gauge

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else limits.KB
_MOST_TO_IMPORT = 2048 * limits.MB


class Guest:
    def __init__(self, config: dict[str, Any]) -> None:
        threading.stack_size(limits.MB)
        answering.prepare()
        self._imported: set[str] = set()
        self._path_of_each_child: list[str] = config.get("path_of_each_child", [])
        os.mkdir(home := os.path.join(config["root"], "home"))
        self._home = os.environ["HOME"] = home
        self._settle()

    def preload(self, modules: list[str], walls: Confinement) -> None:
        """These are known packages, since what one leaves in memory would run later in this unconfined process."""
        if (new := set(modules) - self._imported) and not self._path_of_each_child:
            self._imported |= new
            walls.on_a_confined_thread(lambda: answering.preload(sorted(new)), self._home)
            self._settle()

    def live(self, birth: Birth) -> NoReturn:
        gauge = memory_gauge() if self._path_of_each_child else []
        with birth.confining(*gauge):
            scratch.enter(birth.folder, birth.read)
        host.channel = birth.channel
        _reseed()
        wire.send(birth.channel, birth.hello)
        if birth.rehearse:
            answering.rehearse(birth.folder, _peak_memory)
        job = wire.receive(birth.channel)[0]
        if self._path_of_each_child:
            self._import_packages(birth.imports, job["environment"])
            self._mapped = address_space(gauge)
        if job["relayed"]:
            answering.start_relay().serve_in_a_thread(job["out_of_memory"])
        else:
            lower_limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES)
        if self._mapped is not None:
            lower_limit(resource.RLIMIT_AS, self._mapped + job["memory_mb"] * limits.MB)
        answering.answer(job, birth.folder, _peak_memory)
        # Never wait for the tool's threads.
        os._exit(0)

    def _import_packages(self, modules: list[str], environment: dict[str, str]) -> None:
        """Only once there is a job, and so a time limit. As in the server, this is not the tool's own memory."""
        if self._mapped is not None:
            lower_limit(resource.RLIMIT_AS, self._mapped + _MOST_TO_IMPORT)
        os.environ.update(environment)
        for folder in self._path_of_each_child:
            site.addsitedir(folder)
        stand_ins.give_way(self._path_of_each_child, modules)
        answering.preload(modules)

    def _settle(self) -> None:
        """After an import: keep the collector off what every child shares, and measure it."""
        gc.freeze()
        self._mapped = address_space(memory_gauge())


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT


def _reseed() -> None:
    # `random` reseeds itself after a fork; numpy would repeat the server's sequence in every child.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
