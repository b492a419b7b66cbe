"""The files that a test leaves in its scratch folder, where they would be lost."""

import base64
import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from toolkiln_sandbox.guest.values.files import GIVEN

_LONGEST_PATH = 4096
_WAY_OUT = (
    "files are not kept: each call starts in an empty folder. Return its path or the data, or keep it with "
    "ToolContext.set_state. Make a working file with `tempfile`, or delete it before returning."
)


class Leftovers:
    def __init__(self, folder: str) -> None:
        self._folder, self._start = folder, os.getcwd()
        self._granted = {path: os.readlink(path) for path in _files(folder) if os.path.islink(path)}
        self.temporary = {os.path.join(folder, ".tmp"), os.path.abspath(GIVEN)}
        vars(tempfile)["gettempdir"] = self._temporary_folder

    def _temporary_folder(self) -> str:
        """Apart from the working folder, to tell their files apart. Made late, so that other tools never see it."""
        os.makedirs(path := os.path.join(self._folder, ".tmp"), exist_ok=True)
        return path

    def faults(self, result: Any, is_own: Callable[[str], bool]) -> list[str]:
        """`is_own` says whether the tool's code names a path."""
        if changed := [path for path, target in self._granted.items() if not _is_link_to(path, target)]:
            listed = self._listed(changed)
            return [f"The tool replaced or removed its granted {listed}. Yours is unchanged, and {_WAY_OUT}"]
        left = [path for path in _files(self._folder) if not os.path.islink(path) and not _is_in(path, self.temporary)]
        if left := [path for path in left if is_own(path) or not self._is_cache(path)]:
            texts = set(_texts(result))
            paths = {os.path.abspath(text) for text in texts if len(text) < _LONGEST_PATH and text.strip("./")}
            paths -= {self._folder, self._start}
            left = [path for path in left if not (_is_in(path, paths) or _is_encoded_in(path, texts))]
        return [f"The tool left {self._listed(left)} without returning it, and {_WAY_OUT}"] if left else []

    def _is_cache(self, path: str) -> bool:
        *folders, name = os.path.relpath(path, self._start).split("/")
        folders = [part.lower() for part in folders if part != ".."]
        return name.startswith(".") or any(part.startswith(".") or "cache" in part for part in folders)

    def _listed(self, paths: list[str]) -> str:
        names = sorted(os.path.relpath(path, self._start)[:200] for path in paths)
        return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def _files(top: str) -> Iterator[str]:
    folders = [top]
    while folders:
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folders.pop())):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    yield entry.path


def _is_link_to(path: str, target: str) -> bool:
    return os.path.islink(path) and os.readlink(path) == target


def _is_in(path: str, places: set[str]) -> bool:
    while path != "/" and path not in places:
        path = os.path.dirname(path)
    return path != "/"


def _is_encoded_in(path: str, texts: set[str]) -> bool:
    """Whether the result holds the file's bytes, as base64 or as a data URL."""
    with contextlib.suppress(OSError):
        size = os.path.getsize(path)
        if size and (long_enough := [text for text in texts if len(text) > size]):
            with open(path, "rb") as file:
                encoded = base64.b64encode(file.read()).decode()
            return any(text.endswith(encoded) for text in long_enough)
    return False


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
