"""Files that a tool is given, and those that it returns."""

import base64
import hashlib
import io
import os
import re
import sys
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any

from pydantic import GetPydanticSchema, WithJsonSchema
from pydantic_core import core_schema

from toolkiln_sandbox import limits, media
from toolkiln_sandbox.guest.failures import Rejected

GIVEN = ".given"
"""The folder of the files that the tool was given."""

_LONGEST_PATH, _LONGEST_NAME = 4096, 120
_SCHEMA = {
    "type": "object",
    "format": "file",
    "properties": {"name": {"type": "string"}, "data": {"type": "string", "contentEncoding": "base64"}},
    "required": ["name", "data"],
}


def _written(given: Any) -> Path:
    """The path follows from the content, so an approval of the path is one of the file."""
    match given:
        case {"name": str(name), "data": str(encoded)}:
            data = base64.b64decode("".join(encoded.split()), validate=True)
        case _:
            raise ValueError('a file is sent as {"name": NAME, "data": BASE64}')
    path = Path(GIVEN, hashlib.sha256(data).hexdigest()[:16], plain_name(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


File = Annotated[
    Path, GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(_written)), WithJsonSchema(_SCHEMA)
]
"""A parameter that is sent as a name and base64 data, and arrives as a path in the scratch folder."""


def plain_name(path: str) -> str:
    name = re.sub(r"[^\w .,()+=@-]", "_", re.split(r"[/\\]", path)[-1]).lstrip(". -")
    return name.encode()[-_LONGEST_NAME:].decode(errors="ignore").lstrip(". -") or "file"


class Returned:
    """The files of one result, by name."""

    def __init__(self, folder: str) -> None:
        self.files: dict[str, bytes] = {}
        self._folder = folder
        self._names: dict[str, str] = {}
        """By each path that has been taken."""

    def take_object(self, value: Any) -> Any:
        """Its name, or NotImplemented if it is no file. A library that made it is loaded already."""
        if isinstance(value, io.BytesIO):
            data = value.getvalue()
            return self._add(getattr(value, "name", f"file{media.suffix_of(data) or '.bin'}"), data)
        content = io.BytesIO()
        if _is(value, "PIL.Image", "Image"):
            fits = value.mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")
            (value if fits else value.convert("RGBA")).save(content, "PNG")
            return self._add("image.png", content.getvalue())
        if _is(value, "matplotlib.figure", "Figure") or _is(value, "matplotlib.axes", "Axes"):
            value.figure.savefig(content, format="png", bbox_inches="tight")
            return self._add("figure.png", content.getvalue())
        return NotImplemented

    def take_paths(self, result: Any) -> Any:
        """A full path differs in every run, so the file's name takes its place."""
        names = {part for file in _files_at(self._folder) for part in file.removeprefix(self._folder).split("/")[1:]}
        return self._take_paths(result, names) if names else result

    def _take_paths(self, result: Any, names: set[str]) -> Any:
        """Only text that ends in one of `names` is looked for on the disk, since a result can hold a great deal."""
        if isinstance(result, list):
            return [self._take_paths(item, names) for item in result]
        if isinstance(result, dict):
            return {key: self._take_paths(item, names) for key, item in result.items()}
        is_path = isinstance(result, str) and len(result) < _LONGEST_PATH and "\0" not in result
        if not (is_path and result.rstrip("/").rpartition("/")[2] in names):
            return result
        path = os.path.abspath(result)
        # A link leads elsewhere, and so is no file of the tool's.
        if not (path.startswith(f"{self._folder}/") and os.path.exists(path) and os.path.realpath(path) == path):
            return result
        for file in _files_at(path):
            if file not in self._names:
                with open(file, "rb") as opened:
                    self._names[file] = self._add(file, opened.read(limits.FILES_BYTES + 1))
        is_passing = os.path.isabs(result) or result.startswith(f"{GIVEN}/")
        return self._names.get(path, os.path.basename(path)) if is_passing else result

    def _add(self, wanted: str, data: bytes) -> str:
        stem, suffix = os.path.splitext(first := plain_name(wanted))
        names = chain([first], (f"{stem}-{number}{suffix}" for number in count(2)))
        self.files[name := next(one for one in names if one not in self.files)] = data
        if len(self.files) > limits.FILES or sum(map(len, self.files.values())) > limits.FILES_BYTES:
            raise Rejected("limit", limits.TOO_MANY_FILES)
        return name


def _is(value: Any, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _files_at(path: str) -> Iterator[str]:
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in sorted(names))
    return (one for one in chain([path], inside) if os.path.isfile(one) and not os.path.islink(one))
