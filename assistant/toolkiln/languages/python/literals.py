"""Values and calls as Python spells them."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolkiln_sandbox import limits, numerals
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import source as reader
from toolkiln_sandbox.values import problem_with

CONSTANTS = {"true": True, "false": False, "null": None, "none": None}


def value(source: str) -> Any:
    """As JSON would carry it. Raises ValueError for anything but a literal."""
    return _evaluated(_expression(source), source.encode().splitlines())


def arguments(bracketed: str) -> Iterator[tuple[str | None, Any, str | None]]:
    """Each argument's keyword, its value, and its digits if it is a number. Raises ValueError as `value` does."""
    source = f"f{bracketed}"
    call, lines = _expression(source), source.encode().splitlines()
    if not isinstance(call, ast.Call):
        raise ValueError(source)
    for name, node in [*((None, node) for node in call.args), *((str(one.arg), one.value) for one in call.keywords)]:
        found = _evaluated(node, lines)
        is_number = isinstance(found, int | float) and not isinstance(found, bool) and node.lineno == node.end_lineno
        yield name, found, _typed(node, lines) if is_number else None


def all_in(tree: ast.Module) -> Iterator[Any]:
    for node in ast.walk(tree):
        with suppress(ValueError, TypeError, RecursionError):
            yield ast.literal_eval(node)


def _expression(source: str) -> ast.expr:
    with suppress(Unacceptable):
        match reader.parse(source).body:
            case [ast.Expr(value)]:
                return value
    raise ValueError(source)


class _AsInJson(ast.NodeTransformer):
    """Reads JSON's constants, and keeps each fraction's digits."""

    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name(name) if name in CONSTANTS:
                return ast.Constant(CONSTANTS[name])
            case ast.Constant(float()) | ast.UnaryOp(operand=ast.Constant(float())):
                return ast.Constant(numerals.number(_typed(node, self._lines).replace(" ", "")))
        return self.generic_visit(node)


def _typed(node: ast.expr, lines: list[bytes]) -> str:
    return lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()


def _evaluated(node: ast.expr, lines: list[bytes]) -> Any:
    try:
        value = numerals.loads(numerals.dumps(ast.literal_eval(_AsInJson(lines).visit(node))))
    except (TypeError, RecursionError) as error:
        raise ValueError("not a literal") from error
    if problem := problem_with(value, limits.INPUT_BYTES):
        raise ValueError(problem)
    return value
