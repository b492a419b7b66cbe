"""How a tool's parameters changed from one revision to another."""

from collections.abc import Callable, Iterator
from typing import Any

from toolkiln.domain.base import Value, show
from toolkiln.domain.tools import Revision

Schema = dict[str, Any]

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_DEEPEST = 8


class SchemaChange(Value):
    parameter: str
    text: str
    breaks_callers: bool
    """A call that fitted the old schema may be refused now."""


def options(schema: Any, root: Schema) -> list[Schema]:
    """The alternatives that a value may take, with references followed."""
    if not isinstance(schema, dict):
        return [{}]
    if "$ref" in schema:
        schema = root.get("$defs", {}).get(str(schema["$ref"]).rpartition("/")[2], {})
    alternatives = schema.get("anyOf") or schema.get("oneOf")
    if not alternatives:
        return [schema]
    return [option for one in alternatives for option in options(one, {"$defs": _flat(root)})]


def renames(old: Revision, new: Revision) -> dict[str, str]:
    """Each parameter that went, and its successor: by description, by position, or as the only candidate."""
    before, after = old.input_schema["properties"], new.input_schema["properties"]
    gone, came = [name for name in before if name not in after], [name for name in after if name not in before]
    clues: list[Callable[[str, str], bool]] = [
        lambda was, now: bool(text := before[was].get("description")) and text == after[now].get("description"),
        lambda was, now: old.parameters.index(was) == new.parameters.index(now),
        lambda _was, now: len(gone) == 1 and (len(came) == 1 or now in new.input_schema["required"]),
    ]
    found: dict[str, str] = {}
    for clue in clues:
        for was in list(gone):
            fitting = [now for now in came if clue(was, now) and _shares_a_type(old, was, new, now)]
            if len(fitting) == 1:
                found[was] = fitting[0]
                gone.remove(was)
                came.remove(fitting[0])
    return found


def renames_in_words(renamed: dict[str, str]) -> str:
    return ", ".join(f"{was} is now {now}" for was, now in renamed.items())


def changes(old: Revision, new: Revision) -> list[SchemaChange]:
    found = _changes(old.input_schema, new.input_schema, renames(old, new))
    return [SchemaChange(parameter=name, text=text, breaks_callers=breaks) for name, text, breaks in found]


def _changes(old: Schema, new: Schema, renamed: dict[str, str]) -> Iterator[tuple[str, str, bool]]:
    for was, before in old["properties"].items():
        name = renamed.get(was, was)
        if (after := new["properties"].get(name)) is None:
            yield name, f"{name} is removed", not new["additionalProperties"]
            continue
        if name != was:
            yield name, f"{was} is renamed to {name}", True
        is_wider, is_narrower = _covers(after, new, before, old), _covers(before, old, after, new)
        if not (is_wider and is_narrower):
            yield name, f"{name} takes {_in_words(after, new)}; it took {_in_words(before, old)}", not is_wider
        if (is_required := name in new["required"]) != (was in old["required"]):
            yield name, f"{name} is now {'required' if is_required else 'optional'}", is_required
        elif before.get("default") != after.get("default"):
            yield name, f"{name} defaults to {show(after.get('default'))}, not {show(before.get('default'))}", False
    for name in new["properties"]:
        if name not in old["properties"] and name not in renamed.values():
            is_required = name in new["required"]
            yield name, f"{name} is new, and {'required' if is_required else 'optional'}", is_required
    if old["additionalProperties"] and not new["additionalProperties"]:
        yield "**", "arguments with other names are no longer taken", True


def _covers(wide: Any, wide_root: Schema, narrow: Any, narrow_root: Schema, depth: int = 0) -> bool:
    """Whether `wide` takes every value that `narrow` does, as far as the schemas show."""

    def inner(one: Any, other: Any) -> bool:
        return depth >= _DEEPEST or _covers(one, wide_root, other, narrow_root, depth + 1)

    def covers(one: Schema, other: Schema) -> bool:
        fields, other_fields = one.get("properties", {}), other.get("properties", {})
        return (
            _covers_outline(one, other)
            and all(inner(one[key], other.get(key)) for key in ("items", "additionalProperties") if one.get(key))
            and set(one.get("required", ())) <= set(other.get("required", ()))
            and all(inner(fields[name], other_fields[name]) for name in fields.keys() & other_fields.keys())
        )

    return all(any(covers(one, other) for one in options(wide, wide_root)) for other in options(narrow, narrow_root))


def _covers_outline(wide: Schema, narrow: Schema) -> bool:
    kinds = (wide.get("type"), narrow.get("type"))
    allowed, given = choices(wide), choices(narrow)
    return (
        (kinds[0] in (None, kinds[1]) or kinds == ("number", "integer"))
        and (not allowed or (bool(given) and all(value in allowed for value in given)))
        and all(key in narrow and narrow[key] >= wide[key] for key in _LOWER_BOUNDS if key in wide)
        and all(key in narrow and narrow[key] <= wide[key] for key in _UPPER_BOUNDS if key in wide)
        and all(
            narrow.get(key) == wide[key] for key in ("format", "pattern", "multipleOf", "prefixItems") if key in wide
        )
    )


def choices(option: Schema) -> list[Any]:
    return [option["const"]] if "const" in option else list(option.get("enum", ()))


def _shares_a_type(old: Revision, was: str, new: Revision, now: str) -> bool:
    def kinds(revision: Revision, name: str) -> set[str]:
        schema = revision.input_schema
        found = {str(option.get("type", "any")) for option in options(schema["properties"][name], schema)}
        return {kind.replace("integer", "number") for kind in found} - {"null"}

    before, after = kinds(old, was), kinds(new, now)
    return bool(before & after) or "any" in before | after


def _in_words(schema: Any, root: Schema, depth: int = 0) -> str:
    def words(option: Schema) -> str:
        if allowed := choices(option):
            return f"one of {show(allowed)}"
        text = str(option.get("format") or option.get("type", "anything"))
        if option.get("items") and depth < 2:
            text += f" of {_in_words(option['items'], root, depth + 1)}"
        if option.get("properties") and depth < 2:
            fields = (f"{name}: {_in_words(part, root, depth + 1)}" for name, part in option["properties"].items())
            text += f" {{{', '.join(fields)}}}"
        bounds = [f"{key} {option[key]}" for key in (*_LOWER_BOUNDS, *_UPPER_BOUNDS) if key in option]
        return f"{text} ({', '.join(bounds)})" if bounds else text

    return " or ".join(dict.fromkeys(map(words, options(schema, root))))


def _flat(root: Schema) -> Schema:
    """The definitions that are not unions themselves, so that a recursive alias ends."""
    return {name: part for name, part in root.get("$defs", {}).items() if not {"anyOf", "oneOf"} & part.keys()}
