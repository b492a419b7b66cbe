"""What a schema leaves unsaid that some clients and models need."""

from collections.abc import Callable
from typing import Any

_NAMED_SCHEMAS = ("properties", "$defs", "definitions", "patternProperties")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def completed(schema: Any) -> Any:
    """With `items` for every array, since VS Code and OpenAI refuse one without, such as a tuple."""
    if not isinstance(schema, dict):
        return schema
    full = map_parts(schema, completed)
    kind = schema.get("type")
    if "items" not in full and (kind == "array" or (isinstance(kind, list) and "array" in kind)):
        full["items"] = _any_member(full)
    return full


def map_parts(schema: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """With `change` made to each schema that this one holds directly."""
    changed = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMAS:
            changed[key] = list(map(change, value)) if isinstance(value, list) else change(value)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            changed[key] = {name: change(part) for name, part in value.items()}
    return changed


def _any_member(array: dict[str, Any]) -> Any:
    members = array.get("prefixItems")
    # `items` governs what follows the members. Only where nothing can follow does it forbid nothing new.
    if not (members and isinstance(members, list) and array.get("maxItems") == len(members)):
        return {}
    distinct = [member for position, member in enumerate(members) if member not in members[:position]]
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
