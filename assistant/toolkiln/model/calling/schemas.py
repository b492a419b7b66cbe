"""A tool's argument schema, in each form that a model needs it."""

import json
from typing import Any

from toolkiln.domain.agents import Offer
from toolkiln.domain.offered_schemas import map_parts
from toolkiln.model.calling.calls import wire_name
from toolkiln.model.portable import inlined, portable

_LONGEST_DESCRIPTION = 1024
# llama.cpp fails on much of the rest, such as a pattern with a lookahead. The tool checks it all the same.
_FOR_GRAMMARS = ("type", "enum", "const", "required", "properties", "items", "prefixItems", "additionalProperties")


def function(tool: Offer) -> dict[str, Any]:
    """For a server with native calls."""
    return {
        "name": wire_name(tool.name),
        "description": tool.description[:_LONGEST_DESCRIPTION],
        "parameters": portable({"type": "object", "properties": {}} | tool.input_schema),
    }


def grammar(tool: Offer) -> dict[str, Any]:
    """For constraining a reply: no references, and only the keywords that give it its shape."""
    return {"type": "object"} | _shape(inlined(tool.input_schema))


def in_words(tool: Offer) -> str:
    """For a prompt, where every token is read slowly."""
    shape = grammar(tool)
    lines = [f"- {tool.name}: {_one_line(tool.description)}"]
    for name, part in shape.get("properties", {}).items():
        given = tool.input_schema.get("properties", {}).get(name)
        description = _one_line(str(given.get("description", ""))) if isinstance(given, dict) else ""
        optional = "" if name in shape.get("required", ()) else ", optional"
        lines.append(f"  {name} ({_type(part)}{optional}): {description}".removesuffix(": "))
    return "\n".join(lines)


def _shape(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return {"anyOf": list(map(_shape, options))}
    # Where `items` overrides `prefixItems`, only these give a tuple its length.
    keys = (*_FOR_GRAMMARS, "minItems", "maxItems") if "prefixItems" in schema else _FOR_GRAMMARS
    shape = map_parts({key: schema[key] for key in keys if key in schema}, _shape)
    if isinstance(schema.get("additionalProperties"), bool):
        shape["additionalProperties"] = schema["additionalProperties"]
    return shape | ({"format": "date"} if schema.get("format") == "date" else {})


def _type(shape: dict[str, Any]) -> str:
    if "anyOf" in shape:
        return " or ".join(map(_type, shape["anyOf"]))
    if values := shape.get("enum") or ([shape["const"]] if "const" in shape else None):
        return " or ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if shape.get("properties"):
        return f"{{{', '.join(f'{name}: {_type(part)}' for name, part in shape['properties'].items())}}}"
    if shape.get("prefixItems"):
        return f"[{', '.join(map(_type, shape['prefixItems']))}]"
    if shape.get("items") and isinstance(shape["items"], dict):
        return f"list of {_type(shape['items'])}"
    kind = "YYYY-MM-DD" if "format" in shape else shape.get("type", "any")
    return " or ".join(kind) if isinstance(kind, list) else str(kind)


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST_DESCRIPTION].split())
