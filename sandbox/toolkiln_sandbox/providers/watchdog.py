"""The limits that no rlimit covers, checked from outside while a tool runs."""

import contextlib
import os
import re
import resource
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from toolkiln_sandbox import limits

# Where there is no /proc to ask. It is a little more than Deno starts with.
_DATA_IF_UNKNOWN = 1024 * limits.MB


class Watchdog:
    def __init__(self, pid: int, scratch: str, memory_mb: int, headroom_mb: int) -> None:
        self._pid, self._scratch, self._memory_mb = pid, scratch, memory_mb
        self._most_growth = (memory_mb + headroom_mb) * limits.MB
        # macOS ignores memory rlimits, so there the resident size is watched.
        self._start = None if sys.platform == "linux" else psutil.Process(pid).memory_info().rss

    def bound_data(self) -> None:
        """For a process that cannot limit itself. V8 reserves far more address space than it uses, so not that."""
        if sys.platform == "linux":
            data = _DATA_IF_UNKNOWN
            with contextlib.suppress(psutil.Error, OSError):
                data = psutil.Process(self._pid).memory_info().data
            with contextlib.suppress(OSError):
                most = data + self._most_growth
                resource.prlimit(self._pid, resource.RLIMIT_DATA, (most, most))

    def breach(self) -> str | None:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(self._pid)
            if process.num_threads() > limits.THREADS:
                return f"The tool went past the limit of {limits.THREADS} threads. Use a smaller pool."
            if self._start and process.memory_info().rss - self._start > self._most_growth:
                return limits.out_of_memory(self._memory_mb)
        size = 0
        for count, found in enumerate(self._files()):
            size += found.st_size if stat.S_ISREG(found.st_mode) else 0
            if size > limits.SCRATCH_BYTES or count >= limits.SCRATCH_FILES:
                return limits.SCRATCH_FULL
        return None

    def peak_memory(self) -> int | None:
        """For a run that cannot report its own."""
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self._pid}/status").read_text(errors="replace")
            if peak := re.search(r"(?m)^VmHWM:\s*(\d+) kB", status):
                return int(peak[1]) * limits.KB
        return None

    def _files(self) -> Iterator[os.stat_result]:
        folders = [self._scratch]
        while folders:
            for entry in _entries(folders.pop()):
                with contextlib.suppress(OSError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        # A temporary file has no name, and takes space for as long as it is open.
        for entry in _entries(f"/proc/{self._pid}/fd"):
            with contextlib.suppress(OSError):
                if (found := entry.stat()).st_nlink == 0:
                    yield found


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from entries
