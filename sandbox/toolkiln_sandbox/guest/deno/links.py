"""Deno checks a path as it is spelt, and then follows its links. With no kernel around it, none may lead anywhere."""

import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping

from toolkiln_sandbox import limits

_MOST_FILES = limits.PARCEL_FILES // 2
_TOO_MUCH = (
    "a JavaScript tool gets a copy of what is granted by a relative or ~/ path, and that is past the limit of "
    f"{limits.PARCEL_BYTES // limits.MB} MB or {_MOST_FILES:,} files. Grant it by its full path"
)


def parts_with_no_way_out(granted: Collection[str]) -> list[str]:
    """A folder that holds a link out of the grants is replaced by its other entries, and so cannot be listed."""
    granted = list(map(os.path.normpath, granted))
    reals = {os.path.realpath(path) for path in granted}
    links = [link for path in set(granted) for link in _links_under(path)]
    if not (unsafe := {link for link in links if not _is_in(os.path.realpath(link), reals)}):
        return list(granted)
    # Through a link to a granted folder, an unsafe one has another spelling.
    unsafe.update(filter(os.path.isdir, links))
    above = {link[:end] for link in unsafe for end, letter in enumerate(link) if letter == "/"}
    split = [folder for folder in above if _is_in(folder, granted)]
    entries = [os.path.join(folder, name) for folder in split for name in os.listdir(folder)]
    return [path for path in (*granted, *entries) if path not in above and path not in unsafe]


def copies(read: Mapping[str, str], folder: str) -> dict[str, str]:
    """A relative path is a link in a folder where the tool may write, so it must not lead to the user's own files."""
    room, files = limits.PARCEL_BYTES, _MOST_FILES

    def copy(source: str, target: str) -> None:
        nonlocal room, files
        found = os.stat(source)
        room, files = room - found.st_size, files - 1
        if min(room, files) < 0:
            # Not an OSError, which `copytree` would collect and go on from.
            raise OverflowError
        if stat.S_ISREG(found.st_mode) and os.access(source, os.R_OK):
            shutil.copy2(source, target)
            os.chmod(target, 0o400)

    made = {}
    for number, (written, real) in enumerate(item for item in read.items() if not os.path.isabs(item[0])):
        made[written] = target = os.path.join(folder, f"copy-{number}")
        try:
            shutil.copytree(real, target, True, copy_function=copy) if os.path.isdir(real) else copy(real, target)
        except OverflowError:
            raise OSError(_TOO_MUCH) from None
        for link in list(_links_under(target)):
            leads_to = os.path.realpath(real + link.removeprefix(target))
            os.chmod(os.path.dirname(link), 0o700)
            os.unlink(link)
            os.symlink(target + leads_to.removeprefix(real) if _is_in(leads_to, [real]) else link, link)
    return made


def _links_under(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        yield from filter(os.path.islink, (os.path.join(folder, name) for name in (*folders, *files)))


def _is_in(path: str, places: Collection[str]) -> bool:
    return any(f"{path}/".startswith(f"{place.rstrip('/')}/") for place in places)
