"""Pyodide's own builds of the packages that have no wasm wheel on the index, such as pandas."""

import hashlib
import html
import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from toolkiln_sandbox.network import authorities
from toolkiln_sandbox.runtimes.commands import InstallFailed

LOCK_FILE = "pyodide-lock.json"
_PROBE_SECONDS, _SECONDS = 5, 120


@dataclass(frozen=True)
class Distribution:
    url: str
    packages: dict[str, dict[str, Any]]
    private_ca: Path | None

    @classmethod
    def at(cls, url: str, pinned_lock: Path | None, private_ca: Path | None) -> "Distribution | None":
        """None if it cannot be reached. With no pinned list of hashes, the mirror's own is believed."""
        try:
            lock = _download(f"{url.rstrip('/')}/{LOCK_FILE}", private_ca, _PROBE_SECONDS)
            packages = json.loads(pinned_lock.read_bytes() if pinned_lock else lock)["packages"]
        except (InstallFailed, ValueError, KeyError, TypeError):
            return None
        return cls(url.rstrip("/"), {canonicalize_name(name): one for name, one in packages.items()}, private_ca)

    def as_links(self) -> str:
        """For an installer's `--find-links`. Pure wheels are left to the index: Pyodide patches some for browsers."""
        names = (one["file_name"] for one in self.packages.values() if one["file_name"].endswith("_wasm32.whl"))
        return "\n".join('<a href="{}">wheel</a>'.format(html.escape(f"{self.url}/{name}")) for name in names)

    def has(self, pin: str) -> bool:
        name, _, version = pin.partition("==")
        one = self.packages.get(canonicalize_name(name))
        return one is not None and one["version"] == version and one["file_name"].endswith("_wasm32.whl")

    def install(self, pins: Iterable[str], folder: Path) -> None:
        waiting = [canonicalize_name(pin.partition("==")[0]) for pin in pins]
        for name in waiting:
            one = self.packages[name]
            content = _download(f"{self.url}/{one['file_name']}", self.private_ca, _SECONDS)
            if hashlib.sha256(content).hexdigest() != one["sha256"]:
                raise InstallFailed(f"{one['file_name']} from {self.url} is not the file that Pyodide lists.")
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                archive.extractall(folder / ".libs" if one["install_dir"] == "dynlib" else folder)
            # No wheel's metadata names the shared libraries that it needs.
            needed = map(canonicalize_name, one["depends"])
            waiting += [it for it in needed if it not in waiting and self.packages[it]["install_dir"] == "dynlib"]


def _download(url: str, private_ca: Path | None, seconds: float) -> bytes:
    import httpx2

    try:
        reply = httpx2.get(url, verify=authorities.trusted(private_ca), timeout=seconds, follow_redirects=True)
        return reply.raise_for_status().content
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise InstallFailed(f"Could not download {url}: {error}. Check the network, then try again.") from None
