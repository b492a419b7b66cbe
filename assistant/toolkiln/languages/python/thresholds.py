"""The numbers at which a function changes its mind."""

import ast
import re
from collections.abc import Iterable

from toolkiln_sandbox.screen import source as reader


def of(code: str, parameters: Iterable[str]) -> dict[str, list[float]]:
    """The numbers that the code compares each parameter with, or its length, or what it derives from it alone."""
    nodes = list(ast.walk(reader.parse(code)))
    origins = {name: name for name in parameters}
    constants: dict[str, float] = {}

    def origin(node: ast.AST) -> str | None:
        used = {origins[name.id] for name in reader.nodes_in(node, ast.Name) if name.id in origins}
        return used.pop() if len(used) == 1 else None

    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if source := origin(value):
                    origins.setdefault(name, source)
                elif (number := _number(value, constants)) is not None and name.isupper():
                    constants[name] = number
    found: dict[str, list[float]] = {}
    for operands in map(_compared, nodes):
        numbers = [number for operand in operands if (number := _number(operand, constants)) is not None]
        # In `n % 2 == 0` the zero is no limit of n.
        for parameter in filter(None, (origin(one) for one in operands if not isinstance(one, ast.BinOp))):
            found.setdefault(parameter, []).extend(numbers)
    return found


def _compared(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.Call(ast.Name("min" | "max"), [_, _] as pair):
            return pair
    return []


def _number(node: ast.AST, constants: dict[str, float]) -> float | None:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool) and abs(value) < 1e15:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand) if (size := _number(operand, constants)) is not None:
            return -size
        case ast.Name(name):
            return constants.get(name)
        case ast.Call(ast.Name("Decimal") | ast.Attribute(attr="Decimal"), [ast.Constant(value)]):
            return float(str(value)) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", str(value)) else None
    return None
