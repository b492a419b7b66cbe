"""Python tools in the wasm sandbox: Pyodide, wheels that are built for it, and the image that instances start from."""

import hashlib
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from toolkiln_sandbox.guest.deno import launch
from toolkiln_sandbox.policy import Program
from toolkiln_sandbox.providers import readable
from toolkiln_sandbox.runtimes import deno, python
from toolkiln_sandbox.runtimes.commands import Commands, InstallFailed
from toolkiln_sandbox.runtimes.distribution import LOCK_FILE, Distribution

VERSION = "314.0.8"
_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", LOCK_FILE)
_SHA256 = "8545dca6c58d36f0a5f02bb5ef3c09c5cfd11cade21aa26e63a128390c02926f"
"""Of those files, one after another."""
_PLATFORM = ("--python-platform", "wasm32-pyemscripten_2026_0", "--python-version", "3.14")
_DISTRIBUTION = f"https://cdn.jsdelivr.net/pyodide/v{VERSION}/full"
_SOURCES = Path(__file__).resolve().parents[1]
_IMAGES_KEPT = 3
_OFFLINE = (
    "The wasm sandbox needs npm's registry and the Python package index once. Check the network, or name mirrors in "
    "NPM_CONFIG_REGISTRY and TOOLKILN_PACKAGE_INDEX."
)


class Pyodide:
    GUEST = "toolkiln_sandbox.guest.wasm.launch"
    FORKS_AT_ONCE = 1, 2
    OPENS_FILES = False

    def __init__(self, cache: Path, index_url: str | None, mirror: str | None, private_ca: Path | None) -> None:
        self._index_url, self._mirror, self._private_ca = index_url, mirror, private_ca
        # The host lends its own pydantic, which needs exactly this core.
        self._core = f"pydantic-core=={version('pydantic-core')}"
        self.folder = cache.resolve() / f"{VERSION}-{self._core.partition('==')[2]}"

    def prepare(self, report: Callable[[str], None], cancel: threading.Event | None) -> None:
        if self._image.exists():
            return
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.folder}.lock"):
            if not self.folder.exists():
                report(f"Fetching Pyodide {VERSION} for the wasm sandbox (14 MB, once)")
                self._fetch(Commands([f"pyodide@{VERSION}"], self._index_url, cancel, advice=_OFFLINE))
            if not self._image.exists():
                report("Preparing Pyodide (once)")
                self._make_image(Commands(["Pyodide"], None, cancel, advice=f"Delete {self.folder}, and try again."))

    def configuration(self, packages: Path | None, pins: tuple[str, ...]) -> dict[str, Any]:
        self.prepare(lambda _text: None, None)
        shared = deno.configuration(packages, pins)
        setup = self._setup() | {"image": str(self._image), "packages": shared["packages"]}
        return shared | {"setup": setup, "files": [str(self.folder), *filter(None, [shared["packages"]])]}

    def preloaded(self, program: Program) -> list[str]:
        return list(program.imports)

    def resolve(self, requirements: Collection[str], commands: Commands) -> tuple[str, ...]:
        distribution = self._distribution()
        with tempfile.TemporaryDirectory(prefix="toolkiln-") as folder, self._explaining(distribution):
            (links := Path(folder, "links.html")).write_text(distribution.as_links() if distribution else "")
            return python.resolve(requirements, commands, *_PLATFORM, "--find-links", str(links))

    def about(self, names: Collection[str], requirements: Collection[str], commands: Commands) -> dict[str, str]:
        return python.about(names, requirements, commands)

    def install(self, pins: tuple[str, ...], folder: Path, commands: Commands) -> None:
        distribution = self._distribution()
        folder.mkdir()
        if from_the_index := [pin for pin in pins if not (distribution and distribution.has(pin))]:
            with self._explaining(distribution):
                python.unpack(from_the_index, folder, commands, *_PLATFORM)
        if distribution:
            distribution.install(filter(distribution.has, pins), folder)
        self._build({"packages": str(folder.resolve())}, [], folder.resolve(), commands)

    def _distribution(self) -> Distribution | None:
        pinned_lock = None if self._mirror else self.folder / LOCK_FILE
        return Distribution.at(self._mirror or _DISTRIBUTION, pinned_lock, self._private_ca)

    @contextmanager
    def _explaining(self, distribution: Distribution | None) -> Iterator[None]:
        try:
            yield
        except InstallFailed as failure:
            if not (lacking := python.lacking_a_wheel(str(failure))):
                raise
            where = "Pyodide's distribution" if distribution else "Pyodide's distribution could not be reached"
            raise InstallFailed(
                f"{lacking} cannot run in the wasm sandbox: there is no pure or wasm wheel of it on the index"
                + (f" or in {where}. " if distribution else f", and {where} (TOOLKILN_PYODIDE_URL names a mirror). ")
                + "Ask for another version or package in `dependencies`, write the tool without it, or run tools on "
                "a Linux worker with TOOLKILN_SANDBOX=remote."
            ) from None

    @cached_property
    def _supplied(self) -> dict[str, str]:
        lent = {name: os.path.realpath(place) for name, place in readable.supplied_modules().items()}
        return lent | {"pydantic_core": str(self.folder / "pydantic_core")}

    @cached_property
    def _image(self) -> Path:
        """It holds the guest's code and what the host lends, and so is named after them."""
        lent = [self._supplied, *map(version, ("pydantic", "h11", "typing-extensions", "typing-inspection"))]
        digest = hashlib.sha256(json.dumps(lent).encode())
        for file in sorted([*_SOURCES.glob("*.py"), *_SOURCES.glob("guest/**/*.[pj][ys]")]):
            digest.update(file.read_bytes())
        return self.folder / f"{digest.hexdigest()[:24]}.image"

    def _setup(self) -> dict[str, Any]:
        return {
            "pyodide": str(self.folder),
            "build": json.loads((self.folder / LOCK_FILE).read_bytes())["info"],
            "linked": str(next(self.folder.glob("pydantic_core/*.so"))),
            "supplied": self._supplied,
            "scratch": "/.toolkiln",
        }

    def _fetch(self, commands: Commands) -> None:
        with tempfile.TemporaryDirectory(prefix="partial-", dir=self.folder.parent) as partial:
            deno.download({"pyodide": VERSION}, Path(partial), commands, "--node-modules-dir=manual")
            (whole := Path(partial, "whole")).mkdir()
            files = [Path(shutil.copy(Path(partial, "node_modules/pyodide", name), whole)) for name in _FILES]
            if hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest() != _SHA256:
                raise InstallFailed(
                    f"The Pyodide {VERSION} that npm's registry gave is not the one that toolkiln has pinned, so it "
                    "was not used. Check NPM_CONFIG_REGISTRY and any proxy, then try again."
                )
            python.unpack([self._core], whole, replace(commands, wanted=[self._core]), *_PLATFORM)
            whole.rename(self.folder)

    def _make_image(self, commands: Commands) -> None:
        partial, own = self._image.with_suffix(".partial"), list(self._supplied.values())
        self._build({"image": str(partial), "own": own, "limits": launch.known_limits()}, own, partial, commands)
        for old in sorted(self.folder.glob("*.image"), key=os.path.getmtime, reverse=True)[_IMAGES_KEPT - 1 :]:
            old.unlink()
        partial.rename(self._image)

    def _build(self, task: dict[str, Any], own: list[str], written: Path, commands: Commands) -> None:
        with tempfile.TemporaryDirectory(prefix="toolkiln-") as folder:
            permissions = {"read": [str(self.folder), str(written), *own], "write": [str(written)]}
            (configuration := Path(folder, "deno.json")).write_text(
                json.dumps({"permissions": {"default": permissions}})
            )
            script = [str(_SOURCES / "guest/wasm/build.js"), json.dumps(self._setup() | task)]
            command = [deno.program(), "run", *launch.FLAGS, "--permission-set", "--config", str(configuration)]
            commands.run([*command, *script], Path(folder), {"DENO_DIR": folder, "DENO_NO_UPDATE_CHECK": "1"})
