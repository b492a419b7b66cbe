"""A run's granted files, on their way to a worker. The caller reads them, so the caller's rules decide."""

import io
import os
import stat
import tarfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.providers.readable import outermost


def packed(granted: Collection[str], *, without_hidden: bool) -> bytes:
    """Each file keeps its full path."""
    content, room = io.BytesIO(), limits.PARCEL_BYTES
    with tarfile.open(fileobj=content, mode="w") as archive:
        for count, path in enumerate(_all_under(outermost(map(Path, granted)), without_hidden)):
            with suppress(FileNotFoundError):
                member = _member(path, granted)
                if (room := room - member.size) < 0 or count >= limits.PARCEL_FILES:
                    raise SandboxError(
                        f"Nothing was run: the granted files are past the limit of {limits.PARCEL_BYTES // limits.MB} "
                        f"MB or {limits.PARCEL_FILES:,} files that a worker is sent. Grant less, or use a connection."
                    )
                archive.addfile(member, io.BytesIO(_content(path, member.size)) if member.size else None)
    return content.getvalue()


def _member(path: str, granted: Collection[str]) -> tarfile.TarInfo:
    """What a tool could not open here, it cannot open there."""
    member, found = tarfile.TarInfo(path.lstrip("/")), os.lstat(path)
    member.mtime, member.mode = found.st_mtime, 0
    if stat.S_ISLNK(found.st_mode):
        is_granted = any(map((target := Path(os.path.realpath(path))).is_relative_to, granted))
        member.type = tarfile.SYMTYPE
        member.linkname = os.path.relpath(target, Path(path).parent) if is_granted else "/proc/self/environ"
    elif stat.S_ISDIR(found.st_mode):
        member.type, member.mode = tarfile.DIRTYPE, 0o700 * os.access(path, os.R_OK | os.X_OK)
    elif stat.S_ISREG(found.st_mode) and os.access(path, os.R_OK):
        member.size, member.mode = found.st_size, 0o600
    return member


def unpack(parcel: bytes, folder: str) -> None:
    with tarfile.open(fileobj=io.BytesIO(parcel)) as archive:
        # Filters came in Python 3.11.4.
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)


def _all_under(paths: Collection[str], without_hidden: bool) -> Iterator[str]:
    waiting = list(paths)
    while waiting:
        yield (path := waiting.pop())
        if Path(path).is_dir() and not Path(path).is_symlink() and os.access(path, os.R_OK | os.X_OK):
            waiting += [str(one) for one in Path(path).iterdir() if not (without_hidden and one.name.startswith("."))]


def _content(path: str, size: int) -> bytes:
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        content = file.read(size + 1)
    if len(content) != size:
        raise SandboxError(f"Nothing was run: {path} changed while it was being sent to the worker. Try again.")
    return content
