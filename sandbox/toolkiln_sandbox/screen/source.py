"""From a file or text to a syntax tree."""

import ast
import threading
import warnings
from collections.abc import Iterable
from importlib.util import decode_source
from pathlib import Path
from typing import TypeVar

from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding, Unacceptable

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
Node = TypeVar("Node", bound=ast.AST)

_TOO_LARGE = Finding(
    1, f"The source is past the size limit of {limits.SOURCE_BYTES // limits.KB} KB.", "Move data into a file."
)
# Warning filters are global, so two threads must not swap them at once.
_warning_filters = threading.Lock()


def read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(limits.SOURCE_BYTES + 1)
    if len(data) > limits.SOURCE_BYTES:
        raise Unacceptable(_TOO_LARGE)
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        reason = f"The file's text encoding cannot be read ({error})."
        raise Unacceptable(Finding(1, reason, "Save it as UTF-8.")) from None


def normalise(text: str) -> str:
    """One spelling for one program, so that saving it in another editor makes no new version."""
    if len(text) > limits.SOURCE_BYTES:
        raise Unacceptable(_TOO_LARGE)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip() + "\n"


def parse(text: str) -> ast.Module:
    try:
        with _warning_filters, warnings.catch_warnings(action="ignore"):
            # The compiler rejects some things that the parser accepts. Neither runs the code.
            compile(text, "<tool>", "exec", dont_inherit=True)
            return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            finding = Finding(
                line, "The source holds a NUL character, as UTF-16 does.", "Save it as UTF-8, or delete that character."
            )
        else:
            reason = f"This is not valid Python: {getattr(error, 'msg', error)}."
            finding = Finding(getattr(error, "lineno", None) or 1, reason, "Correct the syntax.")
    except (RecursionError, MemoryError):
        finding = Finding(1, "The code is nested too deeply to read.", "Break long expressions into steps.")
    raise Unacceptable(finding)


def tree_of(text: str) -> ast.Module:
    """For text that is known to be Python. An escape such as "\\d" would otherwise print a warning."""
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def nodes_in(top: ast.AST, kind: type[Node]) -> list[Node]:
    return [node for node in ast.walk(top) if isinstance(node, kind)]


def functions_in(top: ast.AST) -> list[Function]:
    """At any depth, in the order of their lines."""
    return sorted((node for node in ast.walk(top) if isinstance(node, Function)), key=lambda node: node.lineno)


def names_used(nodes: Iterable[ast.AST]) -> set[str]:
    return {name.id for node in nodes for name in nodes_in(node, ast.Name) if isinstance(name.ctx, ast.Load)}


def names_assigned(node: ast.AST) -> set[str]:
    return {name.id for name in nodes_in(node, ast.Name) if isinstance(name.ctx, ast.Store)}


def parameter_names(function: Function) -> list[str]:
    return [parameter.arg for parameter in nodes_in(function.args, ast.arg)]


def lines_inside_strings(nodes: Iterable[ast.AST]) -> set[int]:
    """The lines, after the first, of each string among `nodes`."""
    strings = (node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr))
    return {number for node in strings for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)}


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def function_named(tree: ast.Module, name: str) -> Function:
    """The last definition, which is the one that runs."""
    return [node for node in tree.body if isinstance(node, Function) and node.name == name][-1]
