"""Which of the user's files a tool may be granted."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from toolkiln.disk import CONFIG_FILE
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.access.vault import KEY_FILE
from toolkiln.services.backend import Backend

_KERNEL = [Path("/proc"), Path("/sys"), Path("/dev")]


class Place(NamedTuple):
    real: str
    link: str | None = None
    """The full spelling of a relative path that goes through a link, which may later lead elsewhere."""


class Search(NamedTuple):
    """Where a relative path in `read` is looked for, before the working folder."""

    folders: Sequence[Path] = ()
    is_only_for_new: bool = False
    """A path that the tool has already stays where it is, even if one of the folders has a file of that name."""


def find(written: str, folders: Iterable[Path]) -> Place | None:
    """What `written` names from those of `folders` where it exists. Raises if they disagree."""
    found: dict[str, Place] = {}
    for folder in folders:
        full = folder.absolute() / os.path.expanduser(written)  # noqa: PTH111
        if os.path.exists(real := os.path.realpath(full)):  # noqa: PTH110 - Path.exists raises where it may not look
            is_plain = real == os.path.normpath(full) or Path(written).is_absolute()
            found.setdefault(real, Place(real, None if is_plain else str(full)))
    if len(found) > 1:
        advice = "Nothing was added. Write the full path, or add the tool from its own folder."
        raise ToolkilnError(f"`read` lists {written}, which could be {' or '.join(found)}. {advice}")
    return next(iter(found.values()), None)


def _lies_in(path: Path, folder: Path) -> bool:
    """On a Mac's usual disk, a folder has a name in every letter case."""
    if path.is_relative_to(folder):
        return True
    same_depth = Path(*path.parts[: len(folder.parts)])
    with suppress(OSError):
        return str(same_depth).casefold() == str(folder).casefold() and same_depth.samefile(folder)
    return False


def objection(real: str, backend: Backend) -> str | None:
    path, home = Path(real), backend.settings.home
    database = backend.store.database.file or home
    # The config, the key and the database may each be a link to somewhere else.
    private = [home, *((home / name).resolve() for name in (CONFIG_FILE, KEY_FILE)), database.resolve()]
    if any(_lies_in(path, own) or _lies_in(own, path) for own in private):
        return f"{real} is inside or above toolkiln's home, config or key"
    if any(path.is_relative_to(kernel) for kernel in _KERNEL):
        return f"{real} belongs to the kernel"
    if Path(tempfile.gettempdir()).resolve().is_relative_to(path):
        return f"{real} holds other tools' scratch folders"
    return None


def recheck(read: Mapping[str, str], backend: Backend, links: Mapping[str, str] | None = None) -> dict[str, str]:
    """Where each granted path leads today. Files move and links change, so this is checked before each run."""
    today = {}
    for written, real in read.items():
        start = (links or {}).get(written) or _start_of(written, real)
        if (now := find(start, [Path("/")])) is None:
            raise ToolkilnError(f"The tool reads {start}, which no longer exists. Restore it, or add the tool again.")
        if problem := objection(now.real, backend):
            raise ToolkilnError(f"The tool may not read {written}: {problem}. Grant a narrower path.")
        if not any(map(Path(now.real).is_relative_to, read.values())):
            raise ToolkilnError(
                f"{written} was granted as {real} and now leads to {now.real}, which no grant covers. "
                "Add the tool again. To follow the link from then on, also list its target's folder in `read`."
            )
        today[written] = now.real
    return today


def _start_of(written: str, real: str) -> str:
    if Path(written).is_absolute():
        return written
    named = tuple(part for part in Path(os.path.normpath(written.removeprefix("~/"))).parts if part not in ("..", "~"))
    if not named or Path(real).parts[-len(named) :] == named:
        return real
    # It went through a link, and a revision that was stored without `links` does not say where that is.
    nearby = (find(written, [folder]) for folder in (*Path(real).parents, Path.cwd()))
    return next((place.link for place in nearby if place and place.link), real)
