"""Follows an API description's references, and outlines the fields of its schemas."""

from typing import Any

from toolkiln_sandbox.sources import relevance, values
from toolkiln_sandbox.sources.outline import Outline, Piece, brief, clip
from toolkiln_sandbox.sources.shapes import is_paging
from toolkiln_sandbox.values import referred

Node = dict[str, Any]

_DEEPEST, _MOST_OBJECTS, _MOST_FIELDS, _MOST_CHOICES = 4, 30, 150, 15


def mapping(value: Any) -> Node:
    """Descriptions are often a little wrong, and one bad part should not cost the rest."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class Schemas:
    def __init__(self, document: Node, wanted: set[str]) -> None:
        self._document, self._wanted = document, wanted
        self._flat: dict[int, tuple[Node, Node]] = {}

    def resolved(self, given: Any) -> Node:
        node, seen = mapping(given), set()
        while isinstance(reference := node.get("$ref"), str) and reference not in seen:
            seen.add(reference)
            found = referred(reference, self._document) or {"type": f"(see {brief(reference, 100)})"}
            node = found | {key: value for key, value in node.items() if key != "$ref"}
        return node

    def flat(self, node: Any) -> Node:
        """With the members of allOf, anyOf and oneOf merged in."""
        if not isinstance(node, dict):
            return {}
        if id(node) not in self._flat:
            # A cycle finds this, and ends. The node is held so that no other gets its id.
            self._flat[id(node)] = node, {}
            merged = self.resolved(node)
            for keyword in ("allOf", "anyOf", "oneOf"):
                for member in sequence(merged.get(keyword)):
                    merged = _merged(merged, self.flat(member), is_choice=keyword != "allOf")
            self._flat[id(node)] = node, merged
        return self._flat[id(node)][1]

    def kind(self, node: Any, depth: int = 0) -> str:
        schema = self.flat(node)
        if choices := sequence(schema.get("enum")) or [schema[key] for key in ("const",) if key in schema]:
            if len(choices) > _MOST_CHOICES:
                choices = sorted(choices[:2000], key=lambda one: -len(relevance.words(str(one)[:60]) & self._wanted))
            kind = clip("|".join(map(values.shown, choices[:_MOST_CHOICES])), 240) + "|…" * (
                len(choices) > _MOST_CHOICES
            )
        elif "items" in schema and depth < _DEEPEST:
            kind = f"[{self.kind(schema['items'], depth + 1)}]"
        else:
            kind = "|".join(_types(schema)) or ("object" if "properties" in schema else "any")
        notes = [f"{key} {values.shown(schema[key])}" for key in ("default", "maximum") if key in schema]
        form = f" {schema['format']}" if schema.get("format") not in (None, "int32", "int64") else ""
        return kind + "|null" * (schema.get("nullable") is True) + form + "".join(f" {note}" for note in notes)

    def fields(self, node: Any) -> tuple[str, Node]:
        """The step to the object in a schema, through any lists and maps, and that object."""
        step, schema = "", self.flat(node)
        for _ in range(_DEEPEST):
            if "items" in schema:
                step, schema = f"{step}[]", self.flat(schema["items"])
            elif not schema.get("properties") and mapping(schema.get("additionalProperties")):
                step, schema = f"{step}.*", self.flat(schema["additionalProperties"])
        return step, schema

    def names(self, node: Any) -> list[str]:
        """Of the outermost fields, and of those in an envelope."""
        properties = mapping(self.fields(node)[1].get("properties"))
        held = [self.fields(field)[1] for field in properties.values() if self._is_payload(field, properties)]
        return [*properties, *(name for schema in held for name in mapping(schema.get("properties")))]

    def outline(self, out: Outline, label: str, node: Any, under: Piece, rank: float) -> None:
        """A line for each object, the outermost first."""
        queue = [(label, node, under, rank, 0)]
        seen: dict[int, str] = {}
        for path, inner, parent, level, depth in queue:
            step, schema = self.fields(inner)
            properties = mapping(schema.get("properties"))
            if not properties or id(properties) in seen:
                kind = f"as {seen[id(properties)]}" if properties else self.kind(inner)
                out.line(f"  {path}{step * bool(properties)}: {kind}", level, parent)
                continue
            seen[id(properties)] = path + step
            count = f" (of {len(properties)} fields)" * (len(properties) > 8)
            line = out.line(f"  {path}{step}{count}:", level, parent)
            for index, (name, field) in enumerate(list(properties.items())[:_MOST_FIELDS]):
                is_payload = not depth and self._is_payload(field, properties)
                is_required = label.startswith("body") and name in sequence(schema.get("required"))
                bears = bool(relevance.words(name) & self._wanted) or ("[]" not in path + step and is_paging(name))
                is_vital = bears or is_required or is_payload or name.lower() in ("id", "name")
                own = level + (0 if is_vital else 1.5 if name.endswith("url") else 0.3 + index / 60)
                piece = out.append(f" {name}{'*' * is_required} {self.kind(field)}", own, line)
                if about := brief(self.flat(field).get("description"), 120):
                    out.append(f" ({about})", own + (1.5 if bears else 2 if len(properties) < 15 else 6), piece)
                out.append(";", 0, piece)
                if self.fields(field)[1].get("properties") and depth < _DEEPEST and len(queue) < _MOST_OBJECTS:
                    below = level + (
                        0.1 if is_payload else 4 if not bears else 0.6 if len(relevance.words(name)) == 1 else 1.8
                    )
                    queue.append((f"{path}{step}.{name}", field, piece, below, depth + 1))

    def _is_payload(self, field: Any, siblings: Node) -> bool:
        """A small object at the top is an envelope, and what it holds is the real reply."""
        return len(siblings) <= 4 or (len(siblings) <= 10 and "items" in self.flat(field))


def _types(schema: Node) -> list[str]:
    stated = schema.get("type") or []
    return [str(kind) for kind in (stated if isinstance(stated, list) else [stated])]


def _merged(one: Node, other: Node, *, is_choice: bool) -> Node:
    merged = other | one | {"type": list(dict.fromkeys(_types(one) + _types(other)))}
    if one.get("properties") and other.get("properties"):
        merged["properties"] = mapping(one["properties"]) | mapping(other["properties"])
    merged["required"] = sequence(one.get("required")) + ([] if is_choice else sequence(other.get("required")))[:100]
    if is_choice:
        is_open = any(
            set(_types(part)) - {"null"} and "enum" not in part and "const" not in part for part in (one, other)
        )
        choices = [*sequence(one.get("enum")), *sequence(other.get("enum"))] + [other.get("const")] * ("const" in other)
        merged["enum"] = [] if is_open and not one.get("enum") else choices[: _MOST_CHOICES + 1]
        merged.pop("const", None)
    return merged
