"""Which defaults are worked out anew in each run. A schema that stated one would freeze it."""

import ast
import builtins
from collections.abc import Iterator
from functools import reduce
from types import ModuleType, SimpleNamespace

from pydantic import Field


def computed(module: ModuleType, code: str) -> set[str]:
    """The variables, fields and parameters whose values come from the environment, or from a call of no class."""
    scope: object = SimpleNamespace(**vars(builtins) | vars(module))
    varying = {"environ"}
    for name, value in _given_values(ast.parse(code)):
        callees = (ast.unparse(node.func).split(".") for node in ast.walk(value) if isinstance(node, ast.Call))
        called = (reduce(lambda owner, part: getattr(owner, part, None), path, scope) for path in callees)
        used = {getattr(node, "id", getattr(node, "attr", None)) for node in ast.walk(value)}
        if used & varying or not all(isinstance(one, type) or one is Field for one in called):
            varying.add(name)
    return varying


def _given_values(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            yield name, value
        case ast.FunctionDef(args=given) | ast.AsyncFunctionDef(args=given):
            names, values = given.posonlyargs + given.args + given.kwonlyargs, given.defaults + given.kw_defaults
            yield from ((name.arg, value) for name, value in zip(names[::-1], values[::-1], strict=False) if value)
        case _:
            yield from (pair for child in ast.iter_child_nodes(node) for pair in _given_values(child))
