"""The type that each column's cells take, as the alternatives of a JSON Schema."""

import ast
from contextlib import suppress

from toolkiln.domain import decimals
from toolkiln.domain.signatures import Schema, options
from toolkiln.domain.tools import Revision
from toolkiln.services.library.example_files.rows import Column
from toolkiln_sandbox.screen import source as reader

Options = list[Schema]

DECIMAL: Schema = {"type": "number", "format": "decimal"}

_ANY: Options = [{}]
_BY_NAME: dict[str, Schema] = {
    "int": {"type": "integer"},
    "bool": {"type": "boolean"},
    "str": {"type": "string"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "time": {"type": "string", "format": "time"},
    "float": {"type": "number"},
    "Decimal": DECIMAL,
    **{name: {"type": "array"} for name in ("list", "List", "tuple", "Tuple", "set", "Set", "Sequence", "DataFrame")},
    **{name: {"type": "object"} for name in ("dict", "Dict", "Mapping")},
}
_OF_KIND: dict[str, Options] = {
    "expect_error": [{"enum": [True, False]}, {"type": "string"}],
    "expect_fields": [{"type": "object"}, {"type": "array"}],
    "expect_runs": [{"type": "boolean"}],
}


def of_column(column: Column, revision: Revision) -> Options:
    schema = revision.input_schema
    if column.is_parameter:
        found = options(schema["properties"].get(column.name, schema["additionalProperties"]), schema)
        return [DECIMAL, *found] if revision.uses_decimals and decimals.is_among(found) else found
    if column.name in _OF_KIND:
        return _OF_KIND[column.name]
    # From the syntax tree, because resolving an annotation would run it.
    return _of_annotation(reader.function_named(reader.parse(revision.code), revision.entry).returns)


def _of_annotation(node: ast.expr | None) -> Options:
    match node:
        case ast.Constant(None):
            return [{"type": "null"}]
        case ast.Constant(str(quoted)):
            with suppress(SyntaxError, ValueError, RecursionError):
                return _of_annotation(ast.parse(quoted, mode="eval").body)
        case ast.Name(name) | ast.Attribute(attr=name):
            return [_BY_NAME.get(name, {})]
        case ast.BinOp(left, ast.BitOr(), right):
            return _of_annotation(left) + _of_annotation(right)
        case ast.Subscript(ast.Name(name) | ast.Attribute(attr=name), inside):
            return _of_generic(name, inside.elts if isinstance(inside, ast.Tuple) else [inside])
    return _ANY


def _of_generic(name: str, members: list[ast.expr]) -> Options:
    match name:
        case "Optional" | "Union":
            nothing: Options = [{"type": "null"}] * (name == "Optional")
            return [option for member in members for option in _of_annotation(member)] + nothing
        case "Annotated":
            return _of_annotation(members[0])
        case "Literal":
            return [{"enum": [member.value for member in members if isinstance(member, ast.Constant)]}]
    return [_BY_NAME.get(name, {})]
