"""The host's side of each guest: how its packages are installed, and what its processes are started with."""

import threading
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Protocol

from toolkiln_sandbox.policy import Program, RuntimeName
from toolkiln_sandbox.runtimes import deno, python
from toolkiln_sandbox.runtimes.commands import Commands


class Runtime(Protocol):
    GUEST: str
    """The module whose `Guest` runs in the fork server."""
    FORKS_AT_ONCE: tuple[int, int]
    """When spares run low: as a rule, and under a crowd. Each batch makes the server copy the pages that it uses."""
    OPENS_FILES: bool
    """Otherwise the host reads the granted ones for it."""

    def prepare(self, report: Callable[[str], None], cancel: threading.Event | None) -> None:
        """Fetch the runtime itself, if that has not been done."""

    def configuration(self, packages: Path | None, pins: tuple[str, ...]) -> Mapping[str, Any]:
        """For that guest. A child may start its `program` and read its `files`. Raises `SandboxError`."""

    def preloaded(self, program: Program) -> list[str]:
        """What to load before the job arrives."""

    def resolve(self, requirements: Collection[str], commands: Commands) -> tuple[str, ...]:
        """The exact version of every package that these need."""

    def about(self, names: Collection[str], requirements: Collection[str], commands: Commands) -> dict[str, str]:
        """What a person should see of each named package before they agree to it. Runs none of its code."""

    def install(self, pins: tuple[str, ...], folder: Path, commands: Commands) -> None:
        """Runs none of the packages' code."""


RUNTIMES: dict[RuntimeName, Runtime] = {"python": python, "deno": deno}
