"""Whether code looks into a credential's value, or only passes it on."""

import ast
import re
from collections.abc import Iterator

from toolkiln.languages.python.syntax import syntax_tree
from toolkiln_sandbox.screen.names import Names
from toolkiln_sandbox.screen.source import Function, nodes_in

_PASS_ON = ("strip", "lstrip", "rstrip", "encode", "decode")
_READERS = re.compile(
    r"builtins\.(len|int|float|list|tuple)|json\.loads|re\.\w+|urllib\.parse\.(url(split|parse)|parse_qsl?)|.*b64decode"
)


def looks_into(code: str, credential: str) -> bool:
    """It splits, slices, measures or parses it. The value is followed through variables and functions."""
    if (tree := syntax_tree(code)) is None:
        return True
    names = Names(tree)
    holders = [node for node in ast.walk(tree) if _reads(node, credential)]
    for holder in holders:
        parent = names.parents[holder]
        if _inspects(parent, holder, names):
            return True
        holders += [node for node in _next_holders(parent, holder, tree, names) if node not in holders]
    return False


def _reads(node: ast.AST, credential: str) -> bool:
    match node:
        case ast.Subscript(slice=ast.Constant(value=name)) | ast.Call(args=[ast.Constant(value=name), *_]):
            return name == credential
    return False


def _inspects(parent: ast.AST, holder: ast.AST, names: Names) -> bool:
    match parent:
        case ast.Subscript(value=value) | ast.For(iter=value) | ast.comprehension(iter=value):
            return value is holder
        case ast.Attribute(attr=method):
            return method not in _PASS_ON
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[value]):
            return value is holder
        case ast.Call(func=function):
            return bool(_READERS.fullmatch(names.dotted(function) or ""))
    return False


def _next_holders(parent: ast.AST, holder: ast.AST, tree: ast.Module, names: Names) -> Iterator[ast.AST]:
    match parent:
        case ast.Attribute():
            yield names.parents[parent]
        case ast.BoolOp() | ast.IfExp():
            yield parent
        case ast.Assign(targets=[ast.Name(id=name), *_]) | ast.AnnAssign(target=ast.Name(id=name)):
            yield from _uses(name, names.function_around(parent) or tree)
        case ast.NamedExpr(target=ast.Name(id=name)):
            yield from (parent, *_uses(name, names.function_around(parent) or tree))
        case ast.Return() if function := names.function_around(parent):
            yield from (names.parents[use] for use in _uses(function.name, tree))
        case ast.Call(func=ast.Name(id=called), args=arguments):
            for function in (node for node in tree.body if isinstance(node, Function) and node.name == called):
                for parameter, argument in zip(function.args.args, arguments, strict=False):
                    yield from _uses(parameter.arg, function) if argument is holder else ()


def _uses(name: str, scope: ast.AST) -> list[ast.Name]:
    return [node for node in nodes_in(scope, ast.Name) if node.id == name and isinstance(node.ctx, ast.Load)]
