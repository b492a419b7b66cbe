"""The parts of a file that are not the tool: its `__main__` block, its command line and its tests."""

import ast
import re

from toolkiln_sandbox.screen.names import Names, bound_by
from toolkiln_sandbox.screen.source import Function, nodes_in, parameter_names

_COMMAND_LINE = re.compile(r"(argparse|sys\.argv|builtins\.input)(\..*)?")
_DRIVER_NAME = re.compile(r"(run_)?(cli|demo|examples?|tests?)")
_TEST_MODULES = {"pytest", "unittest", "doctest"}
_TEST_CASES = ("unittest.TestCase", "unittest.IsolatedAsyncioTestCase")
_ROUNDS = 8


def remove(tree: ast.Module, entry: str | None = None) -> list[ast.stmt]:
    """Take them out of `tree`, and return them."""
    names = Names(tree)
    uses = {node: names.globals_used([node]) for node in tree.body}
    script = {node for node in tree.body if is_main_block(node)}
    started = {name for node in script for name in uses[node]}
    drivers = {node for node in tree.body if entry not in bound_by(node) and _is_driver(node, names, started)}
    public = {node for node in tree.body if isinstance(node, Function) and not node.name.startswith("_")}
    if entry or public - drivers:
        script |= _unused_by_the_rest(drivers, uses, script)
        wanted = {name for node in uses.keys() - script for name in uses[node]}
        printers = {node for node in public - script if _only_prints(node) and node.name not in {*wanted, entry}}
        called = {name for node in script for name in uses[node]}
        if any(node.name in called for node in public - script - printers):
            script |= {node for node in printers if node.name in called}
    script |= _unused_by_the_rest({node for node in tree.body if _imports_test_modules(node)}, uses, script)
    script -= _sharing_a_line(tree)
    removed = [node for node in tree.body if node in script]
    tree.body = [node for node in tree.body if node not in script]
    return removed


def is_main_block(node: ast.stmt) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]), orelse=[]):
            sides = {getattr(side, "id", None) or getattr(side, "value", None) for side in (left, right)}
            return sides == {"__name__", "__main__"}
    return False


def _unused_by_the_rest(spare: set[ast.stmt], uses: dict[ast.stmt, set[str]], gone: set[ast.stmt]) -> set[ast.stmt]:
    for _ in range(_ROUNDS):
        wanted = {name for node in uses.keys() - spare - gone for name in uses[node]}
        if not (kept := {node for node in spare if wanted.intersection(bound_by(node))}):
            return spare
        spare = spare - kept
    return set()


def _is_driver(node: ast.stmt, names: Names, started: set[str]) -> bool:
    if isinstance(node, ast.ClassDef):
        is_test_case = any(case in names.meanings(base) for base in node.bases for case in _TEST_CASES)
        return is_test_case or any(_is_test(inner) for inner in node.body if node.name.startswith("Test"))
    if not isinstance(node, Function):
        return False
    if _is_test(node):
        return True
    if not set(parameter_names(node)) <= {"argv", "args"}:
        return False
    if _DRIVER_NAME.fullmatch(node.name) or (node.name.strip("_") == "main" and node.name in started):
        return True
    mentioned = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name | ast.Attribute))
    return any(_COMMAND_LINE.fullmatch(name) for inner in mentioned for name in names.meanings(inner))


def _is_test(node: ast.stmt) -> bool:
    """`test_connection` may well be a tool, but then it returns what it found."""
    return isinstance(node, Function) and node.name.startswith("test_") and not _returns_a_value(node)


def _only_prints(function: Function) -> bool:
    prints = any(name.id == "print" for name in nodes_in(function, ast.Name))
    return prints and bool(parameter_names(function)) and not (function.decorator_list or _returns_a_value(function))


def _returns_a_value(function: Function) -> bool:
    return any(node.value for node in nodes_in(function, ast.Return))


def _imports_test_modules(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").partition(".")[0] in _TEST_MODULES
    return isinstance(node, ast.Import) and {alias.name.partition(".")[0] for alias in node.names} <= _TEST_MODULES


def _sharing_a_line(tree: ast.Module) -> set[ast.stmt]:
    pairs = zip(tree.body, tree.body[1:], strict=False)
    return {node for pair in pairs if pair[0].end_lineno == pair[1].lineno for node in pair}
