"""Python tools: wheels from a package index, and children that stay Python."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from uv import find_uv_bin

from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.policy import Program
from toolkiln_sandbox.runtimes.commands import Commands

GUEST = "toolkiln_sandbox.guest.child"
MOST_SPARES = wire.MOST_FORKS

# The server imports these unconfined, so a tool's choice of any other submodule is left to the child.
_PRELOADED_SUBMODULES = {"urllib.request", "concurrent.futures", "xml.etree.ElementTree", "dateutil.parser"}


def configuration(packages: Path | None) -> dict[str, Any]:
    return {"path": [str(packages)] if packages else []}


def preloaded(program: Program) -> list[str]:
    modules = [name if name in _PRELOADED_SUBMODULES else name.partition(".")[0] for name in program.imports]
    return modules + ["toolkiln_sandbox.guest.tls"] * program.is_relayed


def resolve(requirements: Collection[str], commands: Commands) -> tuple[str, ...]:
    return tuple(sorted(_uv(["compile", "-", "--no-header", "--no-annotate"], requirements, commands).split()))


def install(pins: tuple[str, ...], folder: Path, commands: Commands) -> None:
    _uv(["install", "-r", "-", "--no-deps", "--compile-bytecode", "--target", str(folder)], pins, commands)


def _uv(arguments: list[str], lines: Iterable[str], commands: Commands) -> str:
    # Wheels only: building a source distribution would run its code outside the sandbox.
    command = [find_uv_bin(), "pip", *arguments, "--only-binary", ":all:", "--python", sys.executable, "-q"]
    index = {"UV_DEFAULT_INDEX": commands.python_index} if commands.python_index else {}
    # From the root, uv reads the operator's own configuration and no project's.
    return commands.run(command, Path("/"), index, "\n".join(lines))
