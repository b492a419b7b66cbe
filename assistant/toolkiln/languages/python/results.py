"""What a function says that it returns. From the syntax tree, because resolving an annotation would run it."""

import ast
from contextlib import suppress

from toolkiln.domain.decimals import DECIMAL
from toolkiln.domain.signatures import Schema

Options = list[Schema]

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


def of_annotation(node: ast.expr | None) -> Options:
    match node:
        case ast.Constant(None):
            return [{"type": "null"}]
        case ast.Constant(str(quoted)):
            with suppress(SyntaxError, ValueError, RecursionError):
                return of_annotation(ast.parse(quoted, mode="eval").body)
        case ast.Name(name) | ast.Attribute(attr=name):
            return [_BY_NAME.get(name, {})]
        case ast.BinOp(left, ast.BitOr(), right):
            return of_annotation(left) + of_annotation(right)
        case ast.Subscript(ast.Name(name) | ast.Attribute(attr=name), inside):
            return _of_generic(name, inside.elts if isinstance(inside, ast.Tuple) else [inside])
    return _ANY


def _of_generic(name: str, members: list[ast.expr]) -> Options:
    match name:
        case "Optional" | "Union":
            nothing: Options = [{"type": "null"}] if name == "Optional" else []
            return [option for member in members for option in of_annotation(member)] + nothing
        case "Annotated":
            return of_annotation(members[0])
        case "Literal":
            # An Enum's member has no value that can be read here.
            with suppress(ValueError, TypeError):
                return [{"enum": list(map(ast.literal_eval, members))}]
    return [_BY_NAME.get(name, {})]
