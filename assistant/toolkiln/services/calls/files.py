"""Between this machine's disk and a call's files. Only the local user's front ends come here."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from toolkiln.domain.base import storable
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.files import LARGEST_GIVEN, ReturnedFile, as_argument
from toolkiln_sandbox import limits


def save_files(files: Iterable[ReturnedFile], folder: Path) -> list[Path]:
    """A tool chose these names, so none takes the place of a file that is there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return [_save_anew(file.data, folder / file.name) for file in files]
    except OSError as error:
        raise ToolkilnError(f"Could not save the files in {folder}: {error.strerror}. Give another folder.") from None


def _save_anew(data: bytes, wanted: Path) -> Path:
    path, numbers = wanted, count(2)
    while True:
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(data)
            return path
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")


def file_argument(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_GIVEN + 1)
    except OSError as error:
        raise ToolkilnError(f"Could not read {path}: {error.strerror}. Check the path.") from None
    if len(data) > LARGEST_GIVEN:
        raise ToolkilnError(
            f"{path} is past the limit of {LARGEST_GIVEN // limits.MB} MB. List it under the tool's `read`."
        )
    return as_argument(storable(path.name), data)
