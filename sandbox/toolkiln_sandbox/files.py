"""Reads a run's granted files for a guest that can open none itself."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from toolkiln_sandbox.channel import FileQuestion

_KINDS = {stat.S_IFDIR: "folder", stat.S_IFREG: "file", stat.S_IFLNK: "link"}


class Files:
    def __init__(self, read: Mapping[str, str], *, is_local: bool) -> None:
        """As under the kernel, a run on this machine can see that any file exists. One on a worker cannot."""
        self._read, self._is_local = read, is_local

    def answer(self, question: FileQuestion) -> tuple[dict[str, Any], bytes]:
        """Raises OSError."""
        if question.want == "facts":
            return self._facts(Path(question.path)), b""
        with self._opened(question.path) as descriptor:
            facts = _described(os.fstat(descriptor))
            if question.want == "opening":
                return facts, b""
            if question.want == "names":
                return {"names": os.listdir(descriptor)}, b""  # noqa: PTH208 - a descriptor
            if question.identity != facts["identity"]:
                raise _error(errno.ESTALE)
            return {}, os.pread(descriptor, question.size, question.offset)

    def _facts(self, path: Path) -> dict[str, Any]:
        if not self._is_local:
            is_on_the_way = any(Path(one).is_relative_to(path) for one in (*self._read, *self._read.values()))
            if not (is_on_the_way or self._is_granted(os.path.normpath(path.parent.resolve() / path.name))):
                raise _error(errno.ENOENT)
        facts = _described(path.lstat())
        return facts | {"target": os.path.realpath(path)} if facts["kind"] == "link" else facts

    @contextmanager
    def _opened(self, path: str) -> Iterator[int]:
        if not self._is_granted(real := os.path.realpath(path)):
            raise _error(errno.EACCES)
        # A named pipe would keep `open` waiting.
        descriptor = os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if stat.S_IFMT(os.fstat(descriptor).st_mode) not in _KINDS:
                raise _error(errno.EACCES)
            yield descriptor
        finally:
            os.close(descriptor)

    def _is_granted(self, real: str) -> bool:
        return any(map(Path(real).is_relative_to, self._read.values()))


def _described(found: os.stat_result) -> dict[str, Any]:
    kind, identity = _KINDS.get(stat.S_IFMT(found.st_mode), "other"), f"{found.st_dev} {found.st_ino}"
    return {"kind": kind, "size": found.st_size, "modified": found.st_mtime, "identity": identity}


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
