"""Python tools: wheels from a package index, and children that stay Python."""

import re
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from uv import find_uv_bin

from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.policy import Program
from toolkiln_sandbox.runtimes.commands import Commands

GUEST = "toolkiln_sandbox.guest.child"
MOST_SPARES = wire.MOST_FORKS
OPENS_FILES = True

# The server imports these unconfined, so a tool's choice of any other submodule is left to the child.
_PRELOADED_SUBMODULES = {"urllib.request", "concurrent.futures", "xml.etree.ElementTree", "dateutil.parser"}
_NO_WHEEL = re.compile(r"(\w[\w.-]*)([<>=][^ ]*)? ha(?:s|ve) no (?:usable )?wheels")


def prepare(report: Callable[[str], None], cancel: threading.Event | None) -> None:
    """It is toolkiln's own Python."""


def configuration(packages: Path | None) -> dict[str, Any]:
    return {"path": [str(packages)] if packages else []}


def preloaded(program: Program) -> list[str]:
    modules = [name if name in _PRELOADED_SUBMODULES else name.partition(".")[0] for name in program.imports]
    return modules + ["toolkiln_sandbox.guest.tls"] * program.is_relayed


def resolve(requirements: Collection[str], commands: Commands, *options: str) -> tuple[str, ...]:
    listing = _uv(["compile", "-", "--no-header", "--no-annotate", *options], requirements, commands)
    return tuple(sorted(listing.split()))


def install(pins: tuple[str, ...], folder: Path, commands: Commands) -> None:
    unpack(pins, folder, commands, "--compile-bytecode")


def unpack(pins: Iterable[str], folder: Path, commands: Commands, *options: str) -> None:
    _uv(["install", "-r", "-", "--no-deps", "--target", str(folder), *options], pins, commands)


def lacking_a_wheel(complaint: str) -> str | None:
    """The package that uv's complaint is about, if it is about that."""
    # It may begin with one old release of a package whose own dependency is what is missing.
    found = sorted(_NO_WHEEL.findall(complaint), key=lambda match: match[1].startswith("=="))
    return found[0][0] if found else None


def _uv(arguments: list[str], lines: Iterable[str], commands: Commands) -> str:
    # Wheels only: building a source distribution would run its code outside the sandbox.
    command = [find_uv_bin(), "pip", *arguments, "--only-binary", ":all:", "--python", sys.executable, "-q"]
    index = {"UV_DEFAULT_INDEX": commands.python_index} if commands.python_index else {}
    # From the root, uv reads the operator's own configuration and no project's.
    return commands.run(command, Path("/"), index, "\n".join(lines))
