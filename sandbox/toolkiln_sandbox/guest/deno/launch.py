"""A child that confines itself and then becomes Deno. Deno's own permissions are a second wall inside the kernel's."""

import json
import os
from typing import Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import scratch, wire
from toolkiln_sandbox.guest.birth import Birth

_MAIN = os.path.join(os.path.dirname(__file__), "main.js")
_FLAGS = (
    *("--quiet", "--no-prompt", "--no-lock", "--no-remote", "--cached-only", "--no-code-cache"),
    *("--node-modules-dir=manual", "--permission-set"),
)
_LIMITS = ("NESTING", "CLOCK_READINGS", "SCRATCH_FULL")


class Guest:
    def __init__(self, config: dict[str, Any]) -> None:
        self._deno, self._packages, self._permissions = config["program"], config["packages"], config["permissions"]

    def preload(self, modules: list[str]) -> None:
        """Each Deno loads them for itself, while it waits for its job."""

    def live(self, birth: Birth) -> NoReturn:
        cache, temporary, work = (os.path.join(birth.folder, name) for name in ("cache", "tmp", "work"))
        with birth.confining():
            for folder in (birth.folder, temporary):
                os.mkdir(folder, 0o700)
            scratch.enter(work, birth.read)
        wire.send(birth.channel, birth.hello | {"becomes_another_program": True})
        # Deno can use no descriptor but the standard three, so what a tool prints all goes to the third.
        os.dup2(birth.channel.fileno(), 0)
        os.dup2(birth.channel.fileno(), 1)
        birth.channel.close()
        own = [work, temporary]
        readable = [*own, *birth.read.values(), *birth.full_paths, *filter(None, [self._packages])]
        # In a file, since a flag would split a path at its commas.
        with open(configuration := os.path.join(birth.folder, "deno.json"), "w") as file:
            files = {} if "all" in self._permissions else {"read": readable, "write": own}
            json.dump({"permissions": {"default": files | self._permissions}}, file)
        setup = {"packages": self._packages, "imports": birth.imports, "work": work, "rehearse": birth.rehearse}
        setup["limits"] = {name: getattr(limits, name) for name in _LIMITS} | {"PIECE_BYTES": wire.PIECE_BYTES}
        # `localStorage`, `caches` and compiled code are kept in DENO_DIR, so no two runs may share one.
        environment = {"DENO_DIR": cache, "TMPDIR": temporary, "NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
        environment |= {name: os.environ[name] for name in ("HOME", "LANG", "MALLOC_ARENA_MAX")}
        os.execve(
            self._deno, ["deno", "run", *_FLAGS, "--config", configuration, _MAIN, json.dumps(setup)], environment
        )
