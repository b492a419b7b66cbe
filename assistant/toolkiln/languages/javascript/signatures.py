"""A function's parameters as an input schema, and how the guest is to pass that input."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from toolkiln.domain.signatures import Schema
from toolkiln.languages.javascript import jsdoc, scopes, syntax, types
from toolkiln.languages.javascript.entries import Entry
from toolkiln.languages.javascript.jsdoc import Tag
from toolkiln.languages.javascript.modules import Module
from toolkiln.languages.javascript.syntax import Node
from toolkiln.languages.javascript.types import NotJson, Types
from toolkiln_sandbox.findings import Finding, Unacceptable

_INPUT, _UNPARSED, CONTEXT = "<input>", "<unparsed>", "<context>"
_OF_ZOD = re.compile(r"z\.(infer|input|output)<\s*typeof ([\w$]+)\s*>")


@dataclass(frozen=True)
class Signature:
    schema: Schema
    layout: list[str] = field(default_factory=lambda: [_INPUT, CONTEXT])
    """For each parameter: its name, `...name`, the whole input or the context."""
    zod: str | None = None
    """The variable that holds the schema, where the parameter's type is inferred from that."""


def read(module: Module, entry: Entry) -> Signature:
    """An SDK's own schema is read in the sandbox, and this one then goes unused."""
    stated = entry.options and syntax.properties(entry.options).keys() & {"inputSchema", "parameters"}
    if entry.form.startswith("mcp") or stated:
        return Signature(types.an_object({}, []))
    if entry.function is None:
        return Signature({"type": "object", "additionalProperties": True})
    reader = _Reader(module, entry.function, is_lenient=entry.form != "function")
    try:
        signature = reader.signature()
    except NotJson as error:
        reason = f"toolkiln cannot tell what JSON stands for `{' '.join(str(error).split())[:100]}`."
        advice = "Write it out in this file, with plain types, arrays, objects, unions or Date."
        raise Unacceptable(Finding(reader.line, reason, advice)) from None
    used = {name: reader.types.definitions[name] for name in sorted(_referred(signature, reader.types))}
    return replace(signature, schema=signature.schema | ({"$defs": used} if used else {}))


def result_of(module: Module, entry: Entry) -> list[Schema]:
    """The alternatives of the declared result."""
    with suppress(NotJson):
        reader, function = Types(module), entry.function if entry.form in ("function", "execute") else None
        stated = [tag.type for tag in jsdoc.of(function).all("returns") if tag.type] if function else []
        if function and (function.get("return_type") or stated):
            schema = reader.of(function["return_type"]) if function.get("return_type") else reader.of_jsdoc(stated[0])
            options = types.defined(reader.resolved(schema)).get("anyOf", [schema])
            return [{key: one[key] for key in ("type", "enum") if key in one} for one in map(reader.resolved, options)]
    return [{}]


class _Reader:
    def __init__(self, module: Module, function: Node, *, is_lenient: bool) -> None:
        self.types, self.line, self._module = Types(module), function.line, module
        self._parameters, self._tags = scopes.parameters_of(function), jsdoc.of(function).all("param")
        self._declared = _declared_types(module, function, self._parameters)
        self._whole_tags = [tag for tag in self._tags if "." not in tag.name]
        self._by_name = {tag.name: tag for tag in self._tags}
        self._is_lenient = is_lenient
        """Inkeep passes one object, and does not check it."""

    def signature(self) -> Signature:
        inputs = [one for one in self._parameters if not self._is_context(one)]
        if self._is_lenient:
            inputs = self._parameters[:1]
        layout = [_INPUT if one in inputs else CONTEXT for one in self._parameters]
        if len(inputs) == 1:
            if zod := _OF_ZOD.fullmatch(self._type_text(inputs[0])):
                layout = [_UNPARSED if (part, zod[1]) == (_INPUT, "input") else part for part in layout]
                return Signature(types.an_object({}, []), layout, zod[2])
            if whole := self._as_one_object(inputs[0]):
                return Signature(whole, layout)
        schema = types.an_object({}, [])
        for parameter in inputs:
            position = self._parameters.index(parameter)
            layout[position] = self._add_parameter(schema, parameter, position)
        return Signature(schema, layout)

    def _add_parameter(self, schema: Schema, parameter: Node, position: int) -> str:
        """Gives its part of the layout."""
        pattern, self.line = parameter.inner("pattern"), parameter.line
        if pattern.type == "object_pattern" and (part := self._as_one_object(parameter, position)):
            tag = self._whole_tags[position] if position < len(self._whole_tags) else None
            schema["required"].append(name := tag.name if tag else "options")
            self._add(schema, name, part, tag, parameter.get("value"))
            return name
        is_rest, name = pattern.type == "rest_pattern", pattern.text.removeprefix("...")
        if not re.fullmatch(r"[\w$]+", name):
            reason = "An agent passes arguments by name, and this parameter has none."
            raise Unacceptable(Finding(parameter.line, reason, "Take one object, or plain parameters."))
        tag = self._by_name.get(name)
        part = self._type_of(parameter, tag) or ({"type": "array"} if is_rest else {})
        if not (is_rest or parameter.type == "optional_parameter" or types.may_be_undefined(part)):
            schema["required"].append(name)
        self._add(schema, name, types.defined(part), tag, parameter.get("value"))
        return pattern.text

    def _as_one_object(self, parameter: Node, position: int = 0) -> Schema | None:
        pattern, self.line = parameter.inner("pattern"), parameter.line
        members = pattern.children if pattern.type == "object_pattern" else []
        names = {member.member_key for member in members}
        own = self._by_name.get(pattern.text) or next(
            (one for one in self._whole_tags[position : position + 1] if members and one.name not in names), None
        )
        whole = self.types.resolved(types.defined(self._type_of(parameter, own)))
        whole = self.types.as_one(whole) if members else whole
        if whole.get("format") == "file":
            return None
        others = whole["additionalProperties"] if isinstance(whole.get("additionalProperties"), dict) else {}
        if "properties" in whole and (whole["properties"] or not whole["additionalProperties"]):
            schema: Schema = whole | {"properties": dict(whole["properties"]), "required": list(whole["required"])}
        elif pattern.type == "object_pattern" or self._is_lenient:
            is_open = not members or members[-1].type == "rest_pattern"
            schema = types.an_object({}, []) | {"additionalProperties": is_open and bool(members or self._is_lenient)}
        else:
            return None
        defaults = {member.member_key: _default_of(member) for member in members if member.type != "rest_pattern"}
        tags = {tag.name.rpartition(".")[2]: tag for tag in self._tags if tag is not own and tag.name.count(".") < 2}
        for name in [*schema["properties"], *(name for name in defaults if name not in schema["properties"])]:
            tag = tags.get(name)
            if (part := schema["properties"].get(name)) is None:
                part = self.types.of_tags(tag.name, self._tags, tag.type) if tag and tag.type else others
                if not (self._is_lenient or parameter.get("value")):
                    schema["required"].append(name)
            self._add(schema, name, part, tag, defaults.get(name))
        return schema

    def _add(self, schema: Schema, name: str, part: Schema, tag: Tag | None, default: Node | None) -> None:
        if default:
            with suppress(ValueError):
                is_ours = any(default.text in scopes.bound_by(one) for one in self._parameters)
                is_fixed = self._module.is_a_constant(default.text) and not is_ours
                value = syntax.literal(self._module.value_of(default) if is_fixed else default)
                part = (part or types.of_default(value)) | {"default": value}
        schema["properties"][name] = types.described(part, tag.text if tag else "")
        if (default or (tag and tag.is_optional)) and name in schema["required"]:
            schema["required"].remove(name)

    def _type_of(self, parameter: Node, tag: Tag | None) -> Schema:
        if stated := parameter.get("type") or self._declared.get(parameter):
            return self.types.of(stated)
        if tag and tag.type.startswith("..."):
            return {"type": "array", "items": self.types.of_jsdoc(tag.type.removeprefix("..."))}
        return self.types.of_tags(tag.name, self._tags, tag.type) if tag else {}

    def _type_text(self, parameter: Node) -> str:
        tag = self._by_name.get(parameter.inner("pattern").text)
        text = parameter["type"].children[0].text if parameter.get("type") else tag.type if tag else ""
        alias = self._module.types.get(text, [parameter])[0]
        return alias["value"].text if alias.type == "type_alias_declaration" else text

    def _is_context(self, parameter: Node) -> bool:
        return self._type_text(parameter).rpartition(".")[2] == "ToolContext"


def _declared_types(module: Module, function: Node, parameters: list[Node]) -> dict[Node, Node]:
    """The parameters' types, where it is the function as a whole that has one."""
    holder = next((one for one in function.ancestors() if one.bare is one), function)
    whole = holder["type"].children[0] if holder.type == "variable_declarator" and holder.get("type") else None
    for tag in jsdoc.of(function).all("type"):
        whole = tree.children[0]["value"] if (tree := syntax.tree_of(f"type T = {tag.type};")) else whole
    if whole and whole.text in module.types:
        whole = module.types[whole.text][0].get("value")
    listed = whole["parameters"].children if whole and whole.type == "function_type" else []
    return {own: one["type"] for own, one in zip(parameters, listed, strict=False) if one.get("type")}


def _default_of(member: Node) -> Node | None:
    return member.inner("value").get("right")


def _referred(signature: Signature, reader: Types) -> set[str]:
    found, waiting = set[str](), [signature.schema]
    while waiting:
        new = set(re.findall(r"'#/\$defs/([\w$]+)'", str(waiting.pop()))) & reader.definitions.keys() - found
        found |= new
        waiting += [reader.definitions[name] for name in new]
    return found
