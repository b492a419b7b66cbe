"""What a schema leaves unsaid that some clients and models need."""

from typing import Any

_NAMED_SCHEMAS = ("properties", "$defs", "definitions", "patternProperties")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def completed(schema: Any) -> Any:
    """With `items` for every array, since VS Code and OpenAI refuse one without, such as a tuple."""
    if isinstance(schema, list):
        return list(map(completed, schema))
    if not isinstance(schema, dict):
        return schema
    full = schema | {key: completed(schema[key]) for key in _SCHEMAS if key in schema}
    for key in _NAMED_SCHEMAS:
        if isinstance(schema.get(key), dict):
            full[key] = {name: completed(part) for name, part in schema[key].items()}
    kind = schema.get("type")
    if "items" not in full and (kind == "array" or (isinstance(kind, list) and "array" in kind)):
        full["items"] = _any_member(full)
    return full


def _any_member(array: dict[str, Any]) -> Any:
    members = array.get("prefixItems")
    # `items` governs what follows the members. Only where nothing can follow does it forbid nothing new.
    if not (members and isinstance(members, list) and array.get("maxItems") == len(members)):
        return {}
    distinct = [member for position, member in enumerate(members) if member not in members[:position]]
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
