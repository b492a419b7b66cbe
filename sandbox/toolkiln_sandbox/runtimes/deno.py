"""JavaScript and TypeScript tools: packages from npm's registry, and children that become Deno."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.policy import Program
from toolkiln_sandbox.runtimes.commands import Commands, InstallFailed

GUEST = "toolkiln_sandbox.guest.deno.launch"
FORKS_AT_ONCE = 1, 4
OPENS_FILES = True
PERMISSIONS = {"env": True, "sys": ["osRelease", "homedir", "uid", "gid", "hostname", "cpus", "systemMemoryInfo"]}
"""Besides its files. The environment holds only what the job brings."""


def program() -> str:
    try:
        from deno import find_deno_bin

        return os.path.realpath(str(find_deno_bin()))
    except (ImportError, FileNotFoundError):
        raise SandboxError(
            "JavaScript and TypeScript tools, and the wasm sandbox, need the `javascript` extra, which brings Deno. "
            "Install it where toolkiln is: pip install '.[javascript]'"
        ) from None


def prepare(report: Callable[[str], None], cancel: threading.Event | None) -> None:
    """It came with toolkiln's extra."""


def configuration(packages: Path | None, pins: tuple[str, ...]) -> dict[str, Any]:
    return {"program": program(), "packages": packages and os.path.realpath(packages), "permissions": PERMISSIONS}


def preloaded(program: Program) -> list[str]:
    return [name for name in program.imports if name != "toolkiln"]


def resolve(requirements: Collection[str], commands: Commands) -> tuple[str, ...]:
    """The tool's own packages come first, since one of theirs may need another version of the same."""
    # With `*`, Deno would settle for an older version that another package needs.
    wanted = {name: "latest" if versions == "*" else versions for name, versions in map(split, requirements)}
    with tempfile.TemporaryDirectory(prefix="toolkiln-") as folder:
        lock = download(wanted, Path(folder), commands, "--lockfile-only")
    own = [f"{split(wish.removeprefix('npm:'))[0]}@{got.partition('_')[0]}" for wish, got in lock["specifiers"].items()]
    return tuple(dict.fromkeys([*sorted(own), *sorted(_pins_in(lock))]))


def about(names: Collection[str], requirements: Collection[str], commands: Commands) -> dict[str, str]:
    """Deno tells no more of a package than its version, and only by fetching it."""
    return dict.fromkeys(names, "from npm")


def install(pins: tuple[str, ...], folder: Path, commands: Commands) -> None:
    """Every pin is asked for by name. Deno takes a version that it has already wherever that fits."""
    folder.mkdir()
    lock = download(dependencies(pins), folder, commands, "--node-modules-dir=manual")
    if others := _pins_in(lock) - set(pins):
        raise InstallFailed(f"The registry gave {', '.join(sorted(others))}, which the tool did not lock. Edit it.")
    # A package is looked for beside the file that imports it.
    (folder / "load.mjs").write_text("export default (name) => import(name);\n")


def dependencies(pins: Iterable[str]) -> dict[str, str]:
    """As package.json lists them."""
    listed: dict[str, str] = {}
    for number, (name, version) in enumerate(map(split, pins)):
        listed |= {f"pinned-{number}": f"npm:{name}@{version}"} if name in listed else {name: version}
    return listed


def split(requirement: str) -> tuple[str, str]:
    """A package's name, and its version or range."""
    name, _, version = requirement[1:].partition("@")
    return requirement[:1] + name, version or "*"


def download(wanted: dict[str, str], folder: Path, commands: Commands, *options: str) -> dict[str, Any]:
    (folder / "package.json").write_text(json.dumps({"private": True, "dependencies": wanted}))
    # Its own deno.json keeps Deno from looking for one in the folders above.
    (folder / "deno.json").write_text("{}")
    cache = folder / "cache"
    environment = {"DENO_DIR": str(cache), "DENO_NO_UPDATE_CHECK": "1", "DENO_TLS_CA_STORE": "system,mozilla"}
    commands.run([program(), "install", "--quiet", *options], folder, environment)
    shutil.rmtree(cache, ignore_errors=True)
    return dict(json.loads((folder / "deno.lock").read_bytes()))


def _pins_in(lock: dict[str, Any]) -> set[str]:
    """Less the builds for one platform, which no sandbox can load. A key may go on with its peers' versions."""
    versions = (split(key) for key, about in lock["npm"].items() if not about.keys() & {"os", "cpu"})
    return {f"{name}@{version.partition('_')[0]}" for name, version in versions}
