"""One function cut out of its file, with the statements that it depends on."""

import ast
import re
from collections.abc import Iterable, Iterator

from toolkiln_sandbox.screen.allowlist import STAND_INS
from toolkiln_sandbox.screen.drivers import is_main_block
from toolkiln_sandbox.screen.names import Names, bound_by, run_at_once
from toolkiln_sandbox.screen.source import (
    Function,
    Import,
    first_line,
    functions_in,
    lines_inside_strings,
    nodes_in,
    tree_of,
)

# A script changes these to set up its own process, and a tool has another.
_OF_THE_PROCESS = {"os", "sys"}
_NAME_IN_A_TYPE = re.compile(r"(?:^|[\[|,]) ?(\w+)")


def of_function(text: str, name: str, line: int) -> str:
    """Raises LookupError when no such function starts at `line`."""
    tree, lines = tree_of(text), text.split("\n")
    defined = {(node.name, first_line(node)): node for node in functions_in(tree)}
    function = defined[name, line]
    file = _File(tree)
    needed = file.needed_by(function)
    spans = sorted({(first_line(node), node.end_lineno) for node in needed})
    narrowed = file.narrowed_imports([*needed, function])
    parts = [narrowed.get(start) or "\n".join(lines[start - 1 : end]) for start, end in spans]
    if function not in needed:
        parts.append(dedented(function, lines))
    return "\n\n".join(parts) + "\n"


def of_names(text: str, names: Iterable[str]) -> str:
    """The statements that these module-level names depend on."""
    user = f"def _user():\n    return [{', '.join(names)}]\n"
    text = f"{text}\n{user}"
    return of_function(text, "_user", text.count("\n") - 1).removesuffix(user).rstrip() + "\n"


def is_ambiguous(text: str, name: str) -> bool:
    """Whether something else in the excerpt could be taken for the tool."""
    defined = (node for node in tree_of(text).body if isinstance(node, Function))
    return {node.name for node in defined if not node.name.startswith("_")} != {name}


class _File:
    def __init__(self, tree: ast.Module) -> None:
        self._names = Names(tree)
        self._statements = [node for node in tree.body if not is_main_block(node)]
        self._functions = {node.name: node for node in tree.body if isinstance(node, Function)}
        at_the_top = (node for statement in tree.body for node in run_at_once(statement))
        self._imported = {name for node in at_the_top if isinstance(node, Import) for name in bound_by(node)}

    def needed_by(self, function: Function) -> set[ast.stmt]:
        needed: set[ast.stmt] = {
            node for node in self._statements if node is function or getattr(node, "module", None) == "__future__"
        }
        affects = {
            node: self._affected_by(node)
            for node in self._statements
            if node not in needed and not self._drives(node, function)
        }
        wanted = {"$TZ"} | self._used_by(function) | ({function.name} if function in needed else set())
        while found := [node for node, names in affects.items() if node not in needed and names & wanted]:
            needed.update(found)
            wanted = wanted.union(*map(self._used_by, found))
        return needed

    def narrowed_imports(self, kept: list[ast.stmt]) -> dict[int, str]:
        """By line. A script imports `Workshop` beside `ToolContext`, and the sandbox supplies only the second."""
        used = set().union(*map(self._used_by, kept))
        return {
            node.lineno: f"from {node.module} import {', '.join(names)}"
            for node in kept
            if isinstance(node, ast.ImportFrom) and node.module in STAND_INS
            if (names := [ast.unparse(alias) for alias in node.names if (alias.asname or alias.name) in used])
        }

    def _drives(self, statement: ast.stmt, function: Function) -> bool:
        """Whether it replaces the function, or hands it to toolkiln or calls it."""
        if isinstance(statement, Function | ast.ClassDef):
            return statement.name == function.name
        return function.name in self._used_by(statement) or function in ast.walk(statement)

    def _used_by(self, statement: ast.stmt) -> set[str]:
        annotations = filter(None, (getattr(node, "annotation", None) for node in ast.walk(statement)))
        quoted = (node.value for each in annotations for node in nodes_in(each, ast.Constant))
        in_quotes = {name for text in quoted if isinstance(text, str) for name in _NAME_IN_A_TYPE.findall(text)}
        uses = [node for node in ast.walk(statement) if self._names.dotted(node) in ("os.environ", "os.getenv")]
        variables = {name for node in uses for name in (self._variable(node) or "$ any read", "$ any set")}
        return self._names.globals_used([statement]) | in_quotes | variables

    def _variable(self, environment: ast.AST) -> str | None:
        """The environment variable that is meant here, as `$NAME`. None if it could be any."""
        use = self._names.parents[environment]
        match self._names.parents[use] if isinstance(use, ast.Attribute) else use:
            case ast.Subscript(slice=ast.Constant(str(name))) | ast.Call(args=[ast.Constant(str(name)), *_]):
                return f"${name}"
        return None

    def _affected_by(self, statement: ast.stmt) -> set[str]:
        """The module-level names that it binds, or whose values it changes."""
        nodes = list(run_at_once(statement))
        bound = {name for node in nodes for name in bound_by(node)}
        changed = {name for node in nodes for name in self._changed_by(node)}
        for call in (call for node in nodes for call in _calls_for_effect(node)):
            if isinstance(call, ast.Name) and (helper := self._functions.get(call.id)):
                changed.update(name for node in ast.walk(helper) for name in self._changed_by(node))
                if isinstance(parent := self._names.parents[call], ast.Call):
                    changed |= self._names.globals_used(parent.args) - self._functions.keys()
        # `random.seed(1)` configures a module; `asyncio.run(main())` only uses one.
        is_setting = (
            not isinstance(statement, Function | ast.ClassDef)
            and self._names.globals_used([statement]) <= self._imported
        )
        return bound | (changed - (_OF_THE_PROCESS if is_setting else self._imported))

    def _changed_by(self, node: ast.AST) -> Iterator[str]:
        targets: list[ast.expr] = [call for call in _calls_for_effect(node) if isinstance(call, ast.Attribute)]
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            targets.append(node)
        if isinstance(node, ast.Global):
            yield from node.names
        for target in targets:
            if self._names.dotted(target) == "time.tzset":
                yield "$TZ"
            if self._names.dotted(owner := getattr(target, "value", target)) == "os.environ":
                yield from (self._variable(owner) or "$ any set", "$ any read")
            if isinstance(root := _root_of(target), ast.Name) and self._names.is_module_level(root):
                yield root.id


def _calls_for_effect(node: ast.AST) -> list[ast.expr]:
    """What is called by a bare call, or as a decorator."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return [node.value.func]
    return [getattr(decorator, "func", decorator) for decorator in getattr(node, "decorator_list", [])]


def _root_of(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def dedented(function: Function, lines: list[str]) -> str:
    """The inner lines of a string are its content, and stay as they are."""
    docstring = getattr(function.body[0], "value", None) if ast.get_docstring(function) else None
    content = lines_inside_strings(node for node in ast.walk(function) if node is not docstring)
    indent = lines[function.lineno - 1][: function.col_offset]
    return "\n".join(
        lines[number - 1] if number in content else lines[number - 1].removeprefix(indent)
        for number in range(first_line(function), (function.end_lineno or 0) + 1)
    )
