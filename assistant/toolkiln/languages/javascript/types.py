"""TypeScript's types, and JSDoc's, as JSON Schema."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from toolkiln.domain.signatures import Schema
from toolkiln.languages.javascript import jsdoc, syntax
from toolkiln.languages.javascript.jsdoc import Tag
from toolkiln.languages.javascript.modules import Module
from toolkiln.languages.javascript.syntax import Node

AS = "x-toolkiln-as"
"""Tells the guest to convert a value, and is not in the stored schema."""

_UNDEFINED: Schema = {"undefined": True}
_BY_NAME: dict[str, Schema] = {
    **{name: {"type": name.lower()} for name in ("string", "number", "boolean", "object", "null", "integer")},
    **{name: {"type": name.lower()} for name in ("String", "Number", "Boolean", "Object", "Array", "array")},
    **{name: {} for name in ("any", "unknown")},
    **dict.fromkeys(("undefined", "void"), _UNDEFINED),
    **{name: {"type": "string", "contentEncoding": "base64", AS: "bytes"} for name in ("Uint8Array", "Buffer")},
    "Date": {"type": "string", "format": "date-time", AS: "Date"},
    "bigint": {"type": "integer", AS: "bigint"},
}
_BY_NAME["File"] = {
    "type": "object",
    "format": "file",
    "properties": {"name": {"type": "string"}, "data": _BY_NAME["Buffer"]},
    "required": ["name", "data"],
    AS: "File",
}
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_MOST_STEPS, _DEEPEST = 20_000, 100


class NotJson(Exception):
    """Holds the type's text."""


class Types:
    def __init__(self, module: Module) -> None:
        self._module, self._steps, self._depth = module, 0, 0
        self.definitions: dict[str, Schema] = {}
        comments = (jsdoc.parse(one.text) for statement in module.statements for one in statement.node.comments)
        generic = (one for one in module.tree.walk() if one.type == "type_parameter")
        self._variables = {one["name"].text: one for one in generic}
        self._typedefs = {tag.name: (tag, one.all("property")) for one in comments for tag in one.all("typedef")}

    def of(self, node: Node) -> Schema:
        self._steps, self._depth = self._steps + 1, self._depth + 1
        try:
            if self._steps > _MOST_STEPS or self._depth > _DEEPEST:
                raise NotJson("a type that is too large or never ends")
            return self._of(node)
        finally:
            self._depth -= 1

    def of_jsdoc(self, text: str) -> Schema:
        text = re.sub(r"^[?](.+)|(.+)[?]$", r"(\1\2) | null", text.removeprefix("!").replace(".<", "<"))
        text = re.sub(r"\bObject<", "Record<", text.replace("*", "any"))
        if (tree := syntax.tree_of(f"type T = {text};")) is None:
            raise NotJson(text)
        return self.of(tree.children[0]["value"])

    def of_tags(self, name: str, tags: Iterable[Tag], type: str = "") -> Schema:
        """With the fields that tags such as `name.city` and `name[].price` give it."""
        tags, fields, required = [tag for tag in tags if tag.name.startswith(name)], {}, []
        for tag in tags:
            if field := re.fullmatch(r"(?:\[\])?\.([\w$]+)", tag.name.removeprefix(name)):
                fields[field[1]] = described(self.of_tags(tag.name, tags, tag.type), tag.text)
                if not tag.is_optional:
                    required.append(field[1])
        if not fields:
            return self.of_jsdoc(type) if type else {}
        whole = an_object(fields, required)
        return {"type": "array", "items": whole} if any(tag.name.startswith(f"{name}[]") for tag in tags) else whole

    def as_one(self, schema: Schema) -> Schema:
        """A union of objects as one object, which requires what all of them do."""
        options = list(map(self.resolved, schema.get("anyOf", ())))
        if not options or not all("properties" in option for option in options):
            return schema
        names = dict.fromkeys(name for option in options for name in option["properties"])
        parts = {name: [one["properties"][name] for one in options if name in one["properties"]] for name in names}
        fields = {
            name: found[0] if found.count(found[0]) == len(found) else _union(found) for name, found in parts.items()
        }
        return an_object(fields, [name for name in names if all(name in option["required"] for option in options)])

    def resolved(self, schema: Schema) -> Schema:
        return self.definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _of(self, node: Node) -> Schema:
        match node.type:
            case "type_annotation" | "parenthesized_type" | "readonly_type" | "optional_type":
                return self.of(node.children[0])
            case "predefined_type" | "type_identifier":
                return self._named(node.text)
            case "literal_type":
                return _BY_NAME.get(node.text) or _among(self._values([node.children[0]], node))
            case "template_literal_type":
                return {"type": "string"}
            case "array_type":
                return {"type": "array", "items": defined(self.of(node.children[0]))}
            case "union_type":
                return _union(map(self.of, node.children))
            case "intersection_type":
                return self._joined(list(map(self.of, node.children)), node)
            case "object_type" | "interface_body":
                return self._object(node)
            case "generic_type":
                return self._generic(node, node["name"].text, node["type_arguments"].children)
        return self._tuple(node) if node.type == "tuple_type" else self._derived(node)

    def _named(self, name: str) -> Schema:
        if name not in self._module.types and name not in self._typedefs:
            if variable := self._variables.get(name):
                return self.of(variable["constraint"].children[0]) if variable.get("constraint") else {}
            if name not in _BY_NAME:
                raise NotJson(name)
            return _BY_NAME[name]
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = self._declared(name)
        whole = self.definitions[name]
        is_plain = whole and not whole.keys() & {"properties", "items", "prefixItems", "anyOf", "additionalProperties"}
        return whole if is_plain else {"$ref": f"#/$defs/{name}"}

    def _declared(self, name: str) -> Schema:
        if name not in self._module.types:
            tag, fields = self._typedefs[name]
            named = (Tag(one.kind, one.type, f"{name}.{one.name}", one.is_optional, one.text) for one in fields)
            return self.of_tags(name, named, tag.type)
        first, *_ = declarations = self._module.types[name]
        if first.type == "type_alias_declaration":
            return self.of(first["value"])
        if first.type == "enum_declaration":
            values: list[Any] = []
            for member in first["body"].children:
                after = values[-1] + 1 if values and isinstance(values[-1], int) else 0
                values += self._values([member["value"]], first["name"]) if member.get("value") else [after]
            return _among(values)
        clauses = [child for one in declarations for child in one.children if child.type == "extends_type_clause"]
        parts = [*(base for clause in clauses for base in clause.children), *(one["body"] for one in declarations)]
        return self._joined(list(map(self.of, parts)), first["name"])

    def _object(self, node: Node) -> Schema:
        fields, required, others = {}, [], None
        for member in node.children:
            part = self.of(member["type"]) if member.get("type") else {}
            if member.type == "index_signature" and member.get("index_type"):
                others = defined(part) or True
            elif member.type == "property_signature":
                fields[member["name"].key] = described(defined(part), jsdoc.of(member).description or _beside(member))
                if "?" not in member.marks and not may_be_undefined(part):
                    required.append(member["name"].key)
            else:
                raise NotJson(member.text)
        return an_object(fields, required) | ({"additionalProperties": others} if others else {})

    def _joined(self, parts: list[Schema], node: Node) -> Schema:
        parts = list(map(self.resolved, parts))
        if not all(part.get("type") == "object" for part in parts):
            # A brand, as in `string & {brand: "id"}`, is not there at run time.
            with suppress(StopIteration):
                return next(part for part in parts if part.get("type") in ("string", "number"))
            raise NotJson(node.text)
        fields = {name: field for part in parts for name, field in part.get("properties", {}).items()}
        required = [name for name in fields if any(name in part.get("required", ()) for part in parts)]
        others = next(filter(None, (part.get("additionalProperties", True) for part in parts)), False)
        return an_object(fields, required) | {"additionalProperties": others}

    def _tuple(self, node: Node) -> Schema:
        members = [one.inner("type") for one in node.children if one.type != "rest_type"]
        least = sum(one.type not in ("optional_type", "optional_parameter", "rest_type") for one in node.children)
        schema = {"type": "array", "prefixItems": [defined(self.of(one)) for one in members], "minItems": least}
        if len(members) == len(node.children):
            return schema | {"maxItems": len(members)}
        if node.children[-1].type != "rest_type":
            raise NotJson(node.text)
        return schema | {"items": self.resolved(self.of(node.children[-1].children[0])).get("items", {})}

    def _generic(self, node: Node, name: str, arguments: list[Node]) -> Schema:
        first, last = defined(self.of(arguments[0])), defined(self.of(arguments[-1])) if arguments[1:] else {}
        match name.removeprefix("Readonly"):
            case "" | "Promise":
                return first
            case "Array" | "Set" as kind:
                return {"type": "array", "items": first} | ({AS: kind} if kind == "Set" else {})
            case "Record" if keys := first.get("enum"):
                return an_object(dict.fromkeys(map(str, keys), last), list(map(str, keys)))
            case "Record" | "Map" as kind if kind == "Record" or first.get("type") == "string":
                return {"type": "object", "additionalProperties": last or True} | ({AS: kind} if kind == "Map" else {})
            case "Partial" | "Required" | "Pick" | "Omit" if (whole := self.resolved(first)).get("type") == "object":
                named, fields = last.get("enum", ()), whole.get("properties", {})
                fields = {key: one for key, one in fields.items() if (key in named) == (name == "Pick")}
                required = {"Partial": [], "Required": list(fields)}.get(name, list(whole.get("required", ())))
                return whole | {"properties": fields, "required": [key for key in fields if key in required]}
        raise NotJson(node.text)

    def _derived(self, node: Node) -> Schema:
        """`keyof typeof RATES`, `(typeof SIZES)[number]` and `Order["id"]`."""
        inner = node.children[0] if node.type in ("index_type_query", "lookup_type") else node
        inner = inner.children[0] if inner.type == "parenthesized_type" else inner
        if inner is not node and inner.type == "type_query":
            value = self._module.value_of(inner.children[0])
            members = syntax.properties(value)
            if node.type == "index_type_query" and members and len(members) == len(value.children):
                keys = zip((member.inner("key") for member in value.children), members, strict=True)
                return _among([syntax.literal(key) if key.type == "number" else name for key, name in keys])
            if node.type == "lookup_type" and node.children[1].text.startswith(("number", "keyof")):
                return _among(self._values(list(members.values()) or value.children, node))
        elif inner is not node and (fields := self.resolved(self.of(inner)).get("properties")):
            if node.type == "index_type_query":
                return _among(list(fields))
            return _union(fields[key] for key in self.of(node.children[1]).get("enum", ()) if key in fields)
        raise NotJson(node.text)

    def _values(self, nodes: list[Node], whole: Node) -> list[Any]:
        with suppress(ValueError):
            if nodes:
                return list(map(syntax.literal, nodes))
        raise NotJson(whole.text)


def an_object(fields: dict[str, Schema], required: list[str]) -> Schema:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def described(schema: Schema, text: str) -> Schema:
    return schema | {"description": text} if text else schema


def of_default(value: object) -> Schema:
    return {"type": _JSON_TYPES[type(value)]} if value is not None else {}


def may_be_undefined(schema: Schema) -> bool:
    return _UNDEFINED in schema.get("anyOf", [schema])


def defined(schema: Schema) -> Schema:
    if not may_be_undefined(schema):
        return schema
    return _union(one for one in schema.get("anyOf", [schema]) if one != _UNDEFINED)


def _among(values: list[Any]) -> Schema:
    kinds = {_JSON_TYPES.get(type(value), "null") for value in values}
    return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": values}


def _union(parts: Iterable[Schema]) -> Schema:
    options: list[Schema] = [option for part in parts for option in part.get("anyOf", [part])]
    values = [value for option in options for value in option.get("enum", ())]
    options = [option for option in options if "enum" not in option]
    if values:
        options.insert(0, _among(values))
    if len(options) == 1:
        return options[0]
    return {"anyOf": options} if options and all(options) else {}


def _beside(member: Node) -> str:
    """A comment at the end of its line."""
    after = re.match(rb"[;, \t]*//+(.*)", member.source[member.end : member.end + 500])
    return after[1].decode(errors="replace").strip() if after else ""
