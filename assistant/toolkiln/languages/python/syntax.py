"""Small facts from a syntax tree."""

import ast

from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import source as reader


def signature(code: str, entry: str) -> str:
    """The function's first line, with nothing of its docstring or its body."""
    for node in ast.walk(syntax_tree(code) or ast.Pass()):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == entry:
            returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
            return f"{entry}({ast.unparse(node.args)}){returns}"
    return entry


def syntax_tree(text: str) -> ast.Module | None:
    try:
        return reader.parse(reader.normalise(text))
    except Unacceptable:
        return None
