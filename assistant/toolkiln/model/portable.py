"""A JSON Schema in the form that every model server reads alike."""

from typing import Any

from toolkiln.domain.offered_schemas import completed, map_parts
from toolkiln_sandbox.values import referred

_MOST_PARTS = 5000
_MOST_RECURSIONS = 3
_LONGEST_TRAIL = 30
_DEEPEST_LIST = 3
_OF_REFERENCES = ("$ref", "$defs", "definitions", "discriminator")
_NOT_LISTS = ["string", "number", "boolean", "null", "object"]
_SHAPING = ("type", "enum", "const", "anyOf", "oneOf", "allOf", "properties", "items", "prefixItems")


def _any_value(lists: int) -> dict[str, Any]:
    """OpenAI wants `items` on every list, and with no references that has to end somewhere."""
    return {"type": [*_NOT_LISTS, "array"], "items": _any_value(lists - 1)} if lists else {"type": _NOT_LISTS}


def portable(schema: dict[str, Any]) -> Any:
    """Ollama drops `$ref`, and some builds of llama.cpp read a schema with no type as an object, or refuse it."""
    return _typed(completed(inlined(schema)))


def inlined(root: dict[str, Any], *, or_as_it_is: bool = False) -> Any:
    """With no references. One that recurs too often, or comes past a bound on the size, keeps only its type.

    With `or_as_it_is`, a schema that would lose anything keeps all of its references.
    """
    parts, is_whole = 0, True

    def inline(schema: Any, trail: tuple[str, ...]) -> Any:
        nonlocal parts, is_whole
        if not isinstance(schema, dict):
            return schema
        parts += 1
        own = {key: value for key, value in schema.items() if key not in _OF_REFERENCES}
        match schema:
            case {"$ref": str(pointer)}:
                target = referred(pointer, root)
                if trail.count(pointer) >= _MOST_RECURSIONS or len(trail) > _LONGEST_TRAIL or parts > _MOST_PARTS:
                    target, is_whole = {"type": target["type"]} if "type" in target else {}, False
                is_whole = is_whole and bool(target)
                return inline(target | own, (*trail, pointer))
            # Older generators wrap a reference in order to describe it.
            case {"allOf": [{"$ref": _} as only]}:
                return inline(only | {key: value for key, value in own.items() if key != "allOf"}, trail)
        return map_parts(own, lambda part: inline(part, trail))

    flat = inline(root, ())
    return root if or_as_it_is and not is_whole else flat


def _typed(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return map_parts(schema, _typed) if schema.keys() & _SHAPING else schema | _any_value(_DEEPEST_LIST)
