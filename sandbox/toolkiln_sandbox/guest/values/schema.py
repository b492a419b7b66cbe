"""The JSON Schema of a tool's input."""

import contextlib
import warnings
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from toolkiln_sandbox.guest.failures import Rejected
from toolkiln_sandbox.guest.values import annotations, results
from toolkiln_sandbox.guest.values.signature import Parameter, Tool


class _Generator(GenerateJsonSchema):
    def bytes_schema(self, schema: core_schema.BytesSchema) -> dict[str, Any]:
        # pydantic's bounds count bytes, and a client would hold them against the longer text.
        return {"type": "string", "format": "binary", "contentEncoding": "base64"}


def describe(tool: Tool, computed: set[str]) -> dict[str, Any]:
    inputs = tool.inputs
    described = [*inputs.values(), *filter(None, [tool.extras])]
    with warnings.catch_warnings(action="ignore"):
        closed = {name for parameter in described for name in _closed_definitions(parameter)}
        adapters = [(p.name, "validation", p.validator.adapter) for p in described]
        parts, definitions = TypeAdapter.json_schemas(adapters, schema_generator=_Generator)  # type: ignore[arg-type]
    for name, definition in definitions.get("$defs", {}).items():
        if definition.get("title", name) in closed and "properties" in definition:
            definition.setdefault("additionalProperties", False)
    properties = {name: _annotate(parts[name, "validation"], p) for name, p in inputs.items()}
    for fields in (properties, *(one.get("properties", {}) for one in definitions.get("$defs", {}).values())):
        for name in computed & fields.keys():
            fields[name].pop("default", None)
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name, parameter in inputs.items() if parameter.required],
        "additionalProperties": (parts[tool.extras.name, "validation"] or True) if tool.extras else False,
        # A field's default may be infinity.
        **results.encode(definitions),
    }


def _closed_definitions(parameter: Parameter) -> list[str]:
    """The titles of the objects in which an unknown key is an error. Raises if the type has no schema."""
    try:
        schema = parameter.validator.adapter.json_schema()
    except PydanticUserError as error:
        raise parameter.not_json() from error
    objects = [schema, *schema.get("$defs", {}).values()] if parameter.validator.is_closed else []
    return [part["title"] for part in objects if "title" in part]


def _annotate(part: dict[str, Any], parameter: Parameter) -> dict[str, Any]:
    for note in annotations.notes(parameter.annotation):
        # Bare text is LangChain's convention: Annotated[int, "what it is"].
        if isinstance(text := note.description if isinstance(note, FieldInfo) else note, str):
            part.setdefault("description", text)
    if not parameter.required and not (parameter.field and parameter.field.default_factory):
        # A sentinel default has no JSON form, and the parameter is optional all the same.
        with contextlib.suppress(Rejected):
            default = results.encode(parameter.fallback())
            if default is not None or _allows_null(part):
                part["default"] = default
    return part


def _allows_null(part: dict[str, Any]) -> bool:
    return any(option.get("type", "null") == "null" for option in part.get("anyOf", [part]))
