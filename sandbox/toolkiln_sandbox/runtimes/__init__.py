"""The host's side of each guest: how its packages are installed, and what its processes are started with."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Protocol

from toolkiln_sandbox.policy import Program, RuntimeName
from toolkiln_sandbox.runtimes import deno, python
from toolkiln_sandbox.runtimes.commands import Commands


class Runtime(Protocol):
    GUEST: str
    """The module whose `Guest` runs in the fork server."""
    MOST_SPARES: int

    def configuration(self, packages: Path | None) -> Mapping[str, Any]:
        """For that guest. A child may start the `program` in it. Raises `SandboxError` if the runtime is missing."""

    def preloaded(self, program: Program) -> list[str]:
        """What to load before the job arrives."""

    def resolve(self, requirements: Collection[str], commands: Commands) -> tuple[str, ...]:
        """The exact version of every package that these need."""

    def install(self, pins: tuple[str, ...], folder: Path, commands: Commands) -> None:
        """Runs none of the packages' code."""


RUNTIMES: dict[RuntimeName, Runtime] = {"python": python, "deno": deno}
