"""The paths that a tool's code spells out or puts together, as patterns."""

import ast
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from toolkiln.languages.python.toolkits.parsed import Parsed

FROM_A_FILE = "\0"
"""Starts a pattern that was built on `__file__`."""

_UNKNOWN = "*"
_MOST_STEPS = 60
_WRITING_MODE = re.compile(r"[wax][bt+]*|r[bt]?\+b?")
_JOINS = (
    *("pathlib.Path", "pathlib.PurePath", "builtins.str", "os.fspath"),
    *("os.path.join", "os.path.abspath", "os.path.realpath", "os.path.normpath"),
)
_METHODS = {
    "resolve": ".",
    "absolute": ".",
    "joinpath": ".",
    "glob": ".",
    "with_name": "..",
    "rglob": "**",
    "iterdir": "*",
}
"""The step that each takes before its arguments."""


class Paths:
    def __init__(self, code: Parsed, files: Mapping[str, Path]) -> None:
        """`files` has the path of each variable that stands for a `__file__`."""
        self._code, self._files = code, files
        self._parts: set[ast.AST] = set()
        self._steps = 0
        self._assigned: dict[str, ast.expr] = {}
        for node in ast.walk(code.tree):
            match node:
                case ast.Assign([ast.Attribute() as target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assigned[ast.unparse(target)] = value

    def patterns(self) -> Iterator[str]:
        """Of whole expressions only. A star stands for a part that is known only in the run."""
        for node in ast.walk(self._code.tree):
            is_a_docstring = isinstance(node, ast.Constant) and isinstance(self._code.names.parents[node], ast.Expr)
            if not isinstance(node, ast.expr) or node in self._parts or is_a_docstring:
                continue
            if pattern := self.of(node):
                yield pattern

    def of(self, node: ast.expr) -> str | None:
        self._steps = 0
        return None if (pattern := self._of(node)).startswith(_UNKNOWN) else pattern

    def _of(self, node: ast.expr) -> str:
        # Variables may refer to each other without end.
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return _UNKNOWN
        match node:
            case ast.Constant(str(text)):
                return text.replace(FROM_A_FILE, "")
            case ast.Name(name) if name in self._files:
                return f"{FROM_A_FILE}{self._files[name]}"
            case ast.BinOp(left, ast.Add(), right):
                return self._part(left) + self._part(right)
            case ast.JoinedStr(values):
                return "".join(map(self._part, values))
        if steps := self._steps_of(node):
            return _joined(*(step if isinstance(step, str) else self._part(step) for step in steps))
        if isinstance(node, ast.Name | ast.Attribute):
            assigned = self._code.names.values_of(node) if isinstance(node, ast.Name) else []
            if value := next(iter(assigned), self._assigned.get(ast.unparse(node))):
                return self._of(value)
        return self._part(node.value) if isinstance(node, ast.FormattedValue) else _UNKNOWN

    def _part(self, node: ast.expr) -> str:
        self._parts.add(node)
        return self._of(node)

    def _steps_of(self, node: ast.expr) -> Sequence[ast.expr | str]:
        """What it joins, if it is one of the ways to get from one path to another."""
        match node:
            case ast.BinOp(left, ast.Div(), right):
                return [left, right]
            case ast.Attribute(inner, "parent"):
                return [inner, ".."]
            case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(count))) if count < _MOST_STEPS:
                return [inner, *[".."] * (count + 1)]
            case ast.Call(callee, [inner]) if self._code.names.dotted(callee) == "os.path.dirname":
                return [inner, ".."]
            case ast.Call(callee, given) if self._code.names.dotted(callee) in _JOINS:
                return given
            case ast.Call(ast.Attribute(inner, method), given) if method in _METHODS:
                return [inner, _METHODS[method], *given]
        return []


def access_of(call: ast.Call) -> tuple[ast.expr, Literal["reads", "writes"]] | None:
    """The path that this call opens, if it opens one, and what for."""
    texts = [getattr(one, "value", None) for one in (*call.args, *(keyword.value for keyword in call.keywords))]
    has_a_mode = any(isinstance(one, str) and _WRITING_MODE.fullmatch(one) for one in texts)
    match call:
        case ast.Call(ast.Name("open"), [path, *_]) | ast.Call(ast.Attribute(path, "open")):
            return path, "writes" if has_a_mode else "reads"
        case ast.Call(ast.Attribute(path, "write_text" | "write_bytes" | "unlink" | "touch")):
            return path, "writes"
        case ast.Call(ast.Attribute(attr="to_csv" | "to_json"), [path, *_]):
            return path, "writes"
        case ast.Call(ast.Attribute(path, "read_text" | "read_bytes")):
            return path, "reads"
        case ast.Call(ast.Attribute(attr="read_csv" | "read_json"), [path, *_]):
            return path, "reads"
    return None


def _joined(first: str, *rest: str) -> str:
    if first.startswith(_UNKNOWN):
        return _UNKNOWN
    return os.path.normpath(os.path.join(first, *rest))  # noqa: PTH118 - they are patterns
