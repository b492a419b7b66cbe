"""Files that go into a call, and that come out of one."""

import base64
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from toolkiln.domain.base import Value, show
from toolkiln.domain.errors import ToolkilnError
from toolkiln_sandbox import limits, media

LARGEST_GIVEN = 5 * limits.MB
"""As base64, it leaves room in a call's input for the other arguments."""


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


# pydantic's own base64 uses the alphabet for URLs.
_Base64 = Annotated[
    bytes,
    BeforeValidator(lambda given: base64.b64decode(given) if isinstance(given, str) else given),
    PlainSerializer(_encoded, when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]


class ReturnedFile(Value):
    name: str
    media_type: str
    data: _Base64 = Field(repr=False)

    @classmethod
    def of(cls, name: str, data: bytes) -> "ReturnedFile":
        return cls(name=name, media_type=media.type_of(name, data), data=data)

    @property
    def is_picture(self) -> bool:
        return self.media_type in media.PICTURES.values()

    @property
    def as_base64(self) -> str:
        return _encoded(self.data)

    def in_words(self) -> str:
        size = len(self.data)
        return f"{self.name} ({self.media_type}, {f'{size / limits.KB:,.0f} KB' if size > 9999 else f'{size:,} bytes'})"


def as_argument(name: str, data: bytes) -> dict[str, str]:
    """What a `File` parameter is sent."""
    return {"name": name, "data": _encoded(data)}


def takes_a_file(schema: Mapping[str, Any]) -> bool:
    return any(option.get("format") == "file" for option in schema.get("anyOf", [schema]))


def takes_files(schema: Mapping[str, Any]) -> bool:
    items = (option.get("items") for option in schema.get("anyOf", [schema]))
    return any(isinstance(one, dict) and takes_a_file(one) for one in items)


def with_files(value: Any, schema: Mapping[str, Any], fetch: Callable[[Any], Any]) -> Any:
    """A parameter's value, with what `fetch` gives for each thing in it that should be a file."""
    if isinstance(value, str) and any(option.get("type") == "string" for option in schema.get("anyOf", ())):
        return value
    if takes_files(schema) and isinstance(value, list | str):
        return list(map(fetch, value if isinstance(value, list) else [value]))
    return fetch(value) if takes_a_file(schema) else value


Finder = Callable[[str], Iterable[tuple[ReturnedFile, str]]]
"""Gives the files of a name, each with the call that returned it."""


def filled_in(input: Mapping[str, Any], schemas: Mapping[str, Any], find: Finder) -> dict[str, Any]:
    """`input`, with each file that it only names. Raises unless `find` has exactly one such."""
    return {name: with_files(value, schemas.get(name, {}), partial(_fetch, find)) for name, value in input.items()}


def _fetch(find: Finder, given: Any) -> Any:
    match given:
        case str(wanted):
            pass
        case {"name": str(wanted)} if not given.get("data"):
            pass
        case _:
            return given
    name = wanted.rpartition("/")[2].partition("#")[0]
    made_by = dict(find(name))
    numbered = {f"{name}#{number}": file for number, file in enumerate(made_by, 1)}
    if file := next(iter(made_by)) if len(made_by) == 1 else numbered.get(wanted):
        return as_argument(file.name, file.data)
    if numbered:
        choices = "; ".join(f"{label}, from {made_by[file]}" for label, file in numbered.items())
        raise ToolkilnError(f"Several files are named {name}, so nothing was run. Name one of these: {choices}.")
    raise ToolkilnError(f"There is no file named {show(wanted, 200)} here, so nothing was run. Send its data.")
