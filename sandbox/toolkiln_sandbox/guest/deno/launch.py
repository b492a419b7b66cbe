"""A child that confines itself and then becomes Deno. Deno's own permissions are a second wall inside the kernel's."""

import json
import os
from typing import Any, NoReturn

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import scratch, wire
from toolkiln_sandbox.guest.birth import Birth
from toolkiln_sandbox.guest.deno import links
from toolkiln_sandbox.guest.walls.confinement import Confinement

_MAIN = os.path.join(os.path.dirname(__file__), "main.js")
FLAGS = ("--quiet", "--no-prompt", "--no-lock", "--no-remote", "--cached-only", "--no-code-cache")
_LIMITS = ("CLOCK_READINGS", "SCRATCH_FULL", "SCRATCH_BYTES", "SCRATCH_FILES", "FILES", "FILES_BYTES", "TOO_MANY_FILES")


class Guest:
    def __init__(self, config: dict[str, Any]) -> None:
        self._deno, self._packages, self._permissions = config["program"], config["packages"], config["permissions"]

    def preload(self, modules: list[str], walls: Confinement) -> None:
        """Each Deno loads them for itself, while it waits for its job."""

    def live(self, birth: Birth) -> NoReturn:
        temporary, work = (os.path.join(birth.folder, name) for name in ("tmp", "work"))
        with birth.confining():
            for folder in (birth.folder, temporary):
                os.mkdir(folder, 0o700)
            granted, linked = [*birth.read.values(), *birth.full_paths], birth.read
            if birth.has_only_deno_for_a_wall:
                granted, linked = links.parts_with_no_way_out(granted), links.copies(birth.read, birth.folder)
            scratch.enter(work, linked)
            own, copied = [work, temporary], set(linked.values()) - set(birth.read.values())
        files = {"read": [*own, *granted, *copied, *filter(None, [self._packages])], "write": own}
        permissions = self._permissions if "all" in self._permissions else files | self._permissions
        setup = {"packages": self._packages, "work": work, "temporary": temporary}
        become_deno(birth, self._deno, permissions, _MAIN, setup, variables={"TMPDIR": temporary})


def become_deno(
    birth: Birth,
    program: str,
    permissions: dict[str, Any],
    script: str,
    setup: dict[str, Any],
    *,
    variables: dict[str, str],
    flags: tuple[str, ...] = (),
    headroom_mb: int = 0,
) -> NoReturn:
    """`headroom_mb` is what the process may take beyond the tool's memory limit."""
    wire.send(birth.channel, birth.hello | {"becomes_another_program": True, "headroom_mb": headroom_mb})
    # Deno can use no descriptor but the standard three, so what a tool prints all goes to the third.
    os.dup2(birth.channel.fileno(), 0)
    os.dup2(birth.channel.fileno(), 1)
    birth.channel.close()
    # In a file, since a flag would split a path at its commas.
    with open(configuration := os.path.join(birth.folder, "deno.json"), "w") as file:
        json.dump({"permissions": {"default": permissions}}, file)
    setup = setup | {"imports": birth.imports, "rehearse": birth.rehearse, "limits": known_limits()}
    # `localStorage`, `caches` and compiled code are kept in DENO_DIR, so no two runs may share one.
    environment = {"DENO_DIR": os.path.join(birth.folder, "cache"), "NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
    environment |= variables | {name: os.environ[name] for name in ("HOME", "LANG", "MALLOC_ARENA_MAX")}
    options = [*FLAGS, *flags, "--node-modules-dir=manual", "--permission-set", "--config", configuration]
    os.execve(program, ["deno", "run", *options, script, json.dumps(setup)], environment)


def known_limits() -> dict[str, Any]:
    return {name: getattr(limits, name) for name in _LIMITS} | {"PIECE_BYTES": wire.PIECE_BYTES}
