"""A run's granted files, on their way to a worker. The caller reads them, so the caller's rules decide."""

import io
import os
import tarfile
from collections.abc import Collection, Iterator
from pathlib import Path

from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.providers.readable import outermost


def packed(granted: Collection[str]) -> bytes:
    """Each file keeps its full path. A link that leads out of the grants leads to what no run may open."""
    content, size = io.BytesIO(), 0
    with tarfile.open(fileobj=content, mode="w") as archive:
        for count, path in enumerate(_all_under(outermost(map(Path, granted)))):
            member = tarfile.TarInfo(path.lstrip("/"))
            found = os.lstat(path)
            member.mtime, member.mode = found.st_mtime, 0o700
            if Path(path).is_symlink():
                is_granted = any(map((target := Path(path).resolve()).is_relative_to, granted))
                member.type = tarfile.SYMTYPE
                member.linkname = os.path.relpath(target, Path(path).parent) if is_granted else "/proc/self/environ"
            elif Path(path).is_dir():
                member.type = tarfile.DIRTYPE
            elif Path(path).is_file():
                member.size = found.st_size
            else:
                continue
            if (size := size + member.size) > limits.PARCEL_BYTES or count >= limits.PARCEL_FILES:
                raise SandboxError(
                    f"Nothing was run: the granted files are past the limit of {limits.PARCEL_BYTES // limits.MB} MB "
                    f"or {limits.PARCEL_FILES:,} files that a worker is sent. Grant less, or use a connection."
                )
            archive.addfile(member, io.BytesIO(_content(path, member.size)) if member.isfile() else None)
    return content.getvalue()


def unpack(parcel: bytes, folder: str) -> None:
    with tarfile.open(fileobj=io.BytesIO(parcel)) as archive:
        archive.extractall(folder, filter="tar")


def _all_under(paths: Collection[str]) -> Iterator[str]:
    waiting = list(paths)
    while waiting:
        yield (path := waiting.pop())
        if Path(path).is_dir() and not Path(path).is_symlink():
            waiting += map(str, Path(path).iterdir())


def _content(path: str, size: int) -> bytes:
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        content = file.read(size + 1)
    if len(content) != size:
        raise SandboxError(f"Nothing was run: {path} changed while it was being sent to the worker. Try again.")
    return content
