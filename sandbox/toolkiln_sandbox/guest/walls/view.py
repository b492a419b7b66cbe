"""On a worker, shows the copies of granted files at the full paths that they have on the caller's machine."""

import os
from collections.abc import Iterable, Mapping

from toolkiln_sandbox.guest.walls import libc

_NEW_USER_AND_MOUNTS = 0x10000000 | 0x20000
_BIND_WITH_ALL_BELOW = 0x1000 | 0x4000


def is_possible() -> bool:
    """Tried in a child, since a process cannot leave a namespace in which it turns out to have no rights."""
    if not (pid := os.fork()):
        try:
            _take_own_mounts("/proc")
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def enter(root: str, own: Iterable[str], copies: Mapping[str, str]) -> None:
    """Make `root` this process's root, holding only this machine's `own` paths and each copy under its name."""
    here = os.getcwd()
    try:
        _take_own_mounts(root)
    except OSError as error:
        raise OSError(
            f"a file that is granted by its full path needs user namespaces on the worker ({error.strerror}). "
            "Allow them there, or write the path in `read` and in the code as a relative one"
        ) from None
    shown: list[str] = []
    for name, source in sorted(({path: path for path in own if os.path.exists(path)} | dict(copies)).items()):
        place, is_inside = root + os.path.normpath(name), any(name.startswith(f"{outer}/") for outer in shown)
        if not is_inside:
            # A path with `..` in it needs each folder that it passes through.
            os.makedirs(root + os.path.dirname(name), exist_ok=True)
            os.makedirs(place if os.path.isdir(source) else os.path.dirname(place), exist_ok=True)
            if not os.path.exists(place):
                os.close(os.open(place, os.O_CREAT))
        if not is_inside or name in copies:
            libc.call("mount", os.fsencode(source), os.fsencode(place), None, _BIND_WITH_ALL_BELOW, None)
            shown.append(name)
    os.chroot(root)
    os.chdir(here)


def _take_own_mounts(root: str) -> None:
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", _NEW_USER_AND_MOUNTS)
    for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    libc.call("mount", b"none", os.fsencode(root), b"tmpfs", 0, None)
