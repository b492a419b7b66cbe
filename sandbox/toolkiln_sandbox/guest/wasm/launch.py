"""A child that becomes a Deno for Pyodide. It may read its own code, set its time zone, and nothing else."""

import os
import zoneinfo
from typing import Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import scratch
from toolkiln_sandbox.guest.birth import Birth
from toolkiln_sandbox.guest.deno.launch import become_deno
from toolkiln_sandbox.guest.walls.confinement import Confinement

_MAIN = os.path.join(os.path.dirname(__file__), "main.js")
# Python's calls use V8's stack, and 1,000 of them must fit.
_FLAGS = ("--v8-flags=--stack-size=7000",)
# The scratch folder is in memory, and V8 compiles the interpreter's hot parts again as a tool runs.
_HEADROOM_MB = limits.SCRATCH_BYTES // limits.MB + 64


class Guest:
    def __init__(self, config: dict[str, Any]) -> None:
        self._deno, self._permissions, setup = config["program"], config["permissions"], config["setup"]
        supplied = {name: os.path.realpath(place) for name, place in config["supplied"].items()} | setup["supplied"]
        zones = [os.path.realpath(place) for place in zoneinfo.TZPATH if os.path.isdir(place)]
        own = [*config["files"], *supplied.values(), *zones, *config["bundles"].values()]
        self._setup = setup | {"supplied": supplied, "own": own, "time_zones": zones, "variables": config["bundles"]}

    def preload(self, modules: list[str], walls: Confinement) -> None:
        """Each instance loads them for itself, while it waits for its job."""

    def live(self, birth: Birth) -> NoReturn:
        with birth.confining():
            scratch.enter(birth.folder, {})
        permissions = self._permissions if "all" in self._permissions else {"read": self._setup["own"], "env": ["TZ"]}
        become_deno(
            birth, self._deno, permissions, _MAIN, self._setup, variables={}, flags=_FLAGS, headroom_mb=_HEADROOM_MB
        )
