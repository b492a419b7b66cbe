"""Python tools: wheels from a package index, and children that stay Python."""

import re
import sys
import tempfile
import threading
import tomllib
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.policy import Program
from toolkiln_sandbox.runtimes.commands import Commands
from toolkiln_sandbox.screen.allowlist import KNOWN

GUEST = "toolkiln_sandbox.guest.child"
FORKS_AT_ONCE = 4, wire.MOST_FORKS
OPENS_FILES = True

# What the server has imported is in every later child, so a tool's choice of any other submodule is left to its own.
_PRELOADED_SUBMODULES = {"urllib.request", "concurrent.futures", "xml.etree.ElementTree", "dateutil.parser"}
_LOADED_WITH = {"matplotlib": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"]}
_LONGEST_SUMMARY = 200
_NO_WHEEL = re.compile(r"(\w[\w.-]*)([<>=][^ ]*)? ha(?:s|ve) no (?:usable )?wheels")


def prepare(report: Callable[[str], None], cancel: threading.Event | None) -> None:
    """It is toolkiln's own Python."""


def configuration(packages: Path | None, pins: tuple[str, ...]) -> dict[str, Any]:
    """Any wheel can hold a module of any name, so one unknown package keeps the whole set out of the server."""
    is_known = KNOWN.issuperset(pin.partition("==")[0] for pin in pins)
    return {"path" if is_known else "path_of_each_child": [str(packages)] if packages else []}


def preloaded(program: Program) -> list[str]:
    modules = [name if name in _PRELOADED_SUBMODULES else name.partition(".")[0] for name in program.imports]
    modules += [more for name in modules for more in _LOADED_WITH.get(name, ())]
    return modules + ["toolkiln_sandbox.guest.tls"] * program.is_relayed


def resolve(requirements: Collection[str], commands: Commands, *options: str) -> tuple[str, ...]:
    listing = _uv(["compile", "-", "--no-header", "--no-annotate", *options], requirements, commands)
    return tuple(sorted(listing.split()))


def about(names: Collection[str], requirements: Collection[str], commands: Commands) -> dict[str, str]:
    lock = tomllib.loads(_uv(["compile", "-", "--format", "pylock.toml"], requirements, commands))
    locked = {one["name"]: one for one in lock["packages"]}
    return {name: _in_words(locked[canonicalize_name(name.partition("[")[0])], commands) for name in names}


def _in_words(locked: dict[str, Any], commands: Commands) -> str:
    with tempfile.TemporaryDirectory(prefix="toolkiln-") as folder:
        unpack([f"{locked['name']}=={locked['version']}"], Path(folder), commands)
        summaries = [text for found in distributions(path=[folder]) for text in found.metadata.get_all("Summary", [])]
    summary = "".join(filter(str.isprintable, " ".join(" ".join(summaries).split())))[:_LONGEST_SUMMARY]
    uploads = [wheel["upload-time"] for wheel in locked["wheels"] if "upload-time" in wheel]
    days = (datetime.now(UTC) - min(uploads)).days if uploads else None
    age = "of unknown age" if days is None else f"{days:,} day{'s' * (days != 1)} old"
    return f"version {locked['version']}, {age}, " + (
        f'which calls itself "{summary}"' if summary else "with no summary"
    )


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
