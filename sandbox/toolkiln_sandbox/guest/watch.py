"""Watches a test for what its result would hide: a file or a variable that the tool asked for and did not get.

This finds accidents, and is no boundary: a tool that undoes it only cheats its own test.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from toolkiln_sandbox.guest.failures import FILENAME
from toolkiln_sandbox.guest.leftovers import Leftovers

_FILE_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
_NEVER_GRANTED = ("/dev/", "/proc/", "/sys/")
# These ask only for what their caller names. Any other library may be looking for settings of its own.
_FILE_HELPERS = {"bz2", "codecs", "configparser", "glob", "gzip", "logging", "lzma", "os", "pathlib", "shutil"}
_VARIABLE_HELPERS = {"collections", "os", "posixpath", "string"}
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]+(?=["'])""")
_MOST_FAULTS, _MOST_VARIABLES = 5, 1000


class Watch:
    def __init__(self, folder: str, job: dict[str, Any]) -> None:
        self._folder = folder
        self._spelt = set(_QUOTED.findall(f"{job['code']}\n{json.dumps(job['arguments'], ensure_ascii=False)}"))
        self._is_confined = _is_refused("/")
        self._leftovers = Leftovers(folder)
        self._opened: dict[str, bool] = {}
        """Each path that the tool itself named, and whether it wanted to write there."""
        self._unset: set[str] = set()
        self._is_over = False
        self._watch_the_environment()
        sys.addaudithook(self._hear)

    def verdict(self, reply: dict[str, Any]) -> dict[str, Any]:
        """What to add to the reply. Only the host knows which of the variables the operator has set."""
        self._is_over = True
        faults = list(self._refusals())
        if "value" in reply:
            faults += self._leftovers.faults(reply["value"], self._is_own)
        elif faults and "`read` under" in reply["error"]:
            # The refusal was not caught, and so its own error explains it.
            return {"is_slip": True}
        found = {"faults": faults[:_MOST_FAULTS], "unset": sorted(self._unset)[:_MOST_VARIABLES]}
        return {key: value for key, value in found.items() if value}

    def _watch_the_environment(self) -> None:
        unset, spelt = self._unset, self._spelt

        class Watched(os._Environ[str]):
            def __getitem__(self, name: str) -> str:
                try:
                    return super().__getitem__(name)
                except KeyError:
                    if _is_called_by_the_tool(_VARIABLE_HELPERS):
                        unset.add(name)
                    raise

            def __iter__(self) -> Iterator[str]:
                # A copy cannot be watched, so any name that the tool spells may be looked up in it.
                if _is_called_by_the_tool(_VARIABLE_HELPERS):
                    unset.update(name for name in spelt if name.isidentifier() and name.isupper())
                return super().__iter__()

        os.environ.__class__ = Watched

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event in ("tempfile.mkstemp", "tempfile.mkdtemp"):
            self._leftovers.temporary.add(os.path.abspath(os.fsdecode(details[0])))
        elif event in _FILE_EVENTS and not self._is_over and isinstance(details[0], str | bytes | os.PathLike):
            path = os.fsdecode(details[0])
            if "\0" not in path and (self._is_spelt(path) or _is_called_by_the_tool(_FILE_HELPERS)):
                writes = event == "open" and bool(details[2] & (os.O_WRONLY | os.O_RDWR))
                path = os.path.abspath(path)
                self._opened[path] = writes or self._opened.get(path, False)

    def _is_spelt(self, path: str) -> bool:
        folder = os.path.dirname(path).rstrip("/")
        return not self._spelt.isdisjoint([path, folder, f"{folder}/"] if folder else {path} - {"/"})

    def _is_own(self, path: str) -> bool:
        in_home = f"~/{os.path.relpath(path, self._folder)}"
        return path in self._opened or not self._spelt.isdisjoint([os.path.basename(path), in_home])

    def _refusals(self) -> Iterator[str]:
        for path, writes in self._opened.items() if self._is_confined else ():
            real = os.path.realpath(path)
            if f"{real}/".startswith((f"{self._folder}/", *_NEVER_GRANTED)) or path.startswith(_NEVER_GRANTED):
                continue
            if writes:
                yield (
                    f"The tool tried to write {real}, and was refused. It can change none of your files, and files "
                    "are not kept between calls. Return the data, or keep it with ToolContext.set_state."
                )
            elif _is_refused(real):
                yield (
                    f"The tool tried to read {real}, which is not granted. "
                    f"Add {json.dumps(real, ensure_ascii=False)} to `read` under [tool.toolkiln]."
                )


def _is_refused(path: str) -> bool:
    """By the sandbox, which `access` does not consult, and not by the file's own mode."""
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        return isinstance(error, PermissionError) and os.access(path, os.R_OK)
    return False


def _is_called_by_the_tool(helpers: set[str]) -> bool:
    frame = sys._getframe().f_back
    while frame and frame.f_code.co_filename != FILENAME:
        module = str(frame.f_globals.get("__name__"))
        if module != __name__ and module.partition(".")[0] not in helpers:
            return False
        frame = frame.f_back
    return frame is not None
