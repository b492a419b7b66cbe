"""Reads a tool's input schema for people: a type in words, the values on offer, and typed text as an argument."""

import json
from typing import Any

from toolkiln_sandbox import numerals

Schema = dict[str, Any]

_WORDS = {"string": "text", "array": "list"}


def type_in_words(part: Schema, root: Schema) -> str:
    return " or ".join(dict.fromkeys(map(_words, _alternatives(part, root))))


def options(part: Schema, root: Schema) -> tuple[str, ...]:
    values = [
        value
        for one in _alternatives(part, root)
        for value in ([True, False] if one.get("type") == "boolean" else one.get("enum", ()))
    ]
    return tuple(typed(value, part, root) for value in values)


def argument(text: str, part: Schema, root: Schema) -> Any:
    """Text stays text where the tool takes text. What is not JSON goes as it is, and the tool's validation names it."""
    types = {one.get("type") for one in _alternatives(part, root)}
    if types <= {"string", "null"} and text != '""' and not (text == "null" and "null" in types):
        return text
    return json_or_text(text)


def typed(value: Any, part: Schema, root: Schema) -> str:
    """What to type to get `value`."""
    is_bare = isinstance(value, str) and value and argument(value, part, root) == value
    return value if is_bare else json.dumps(value, ensure_ascii=False)


def json_or_text(text: str) -> Any:
    try:
        return numerals.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def _alternatives(part: Schema, root: Schema) -> list[Schema]:
    definitions = root.get("$defs", {})
    return [
        definitions.get(one["$ref"].rpartition("/")[2], {}) if "$ref" in one else one
        for one in part.get("anyOf", [part])
    ]


def _words(part: Schema) -> str:
    if "enum" in part:
        return " | ".join(map(str, part["enum"]))
    kind = str(part.get("format") or part.get("type", "anything"))
    return _WORDS.get(kind, kind)
