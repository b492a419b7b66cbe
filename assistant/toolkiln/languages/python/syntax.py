"""Small facts from a syntax tree."""

import ast

from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import source as reader


def signature(code: str, entry: str) -> str:
    """The function's first line, with nothing of its docstring or its body."""
    function = reader.function_named(reader.parse(code), entry)
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"{entry}({ast.unparse(function.args)}){returns}"


def syntax_tree(text: str) -> ast.Module | None:
    try:
        return reader.parse(reader.normalise(text))
    except Unacceptable:
        return None
