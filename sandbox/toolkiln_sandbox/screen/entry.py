"""Which function is the tool, and what it is called."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen.header import TOOL_NAME, Header
from toolkiln_sandbox.screen.names import Names, bound_by
from toolkiln_sandbox.screen.source import Function, names_used

_LANGCHAIN_DECORATORS = {"langchain_core.tools.tool", "langchain.tools.tool"}


@dataclass(frozen=True)
class Entry:
    function: str
    name: str
    line: int
    docstring: str


def find(tree: ast.Module, header: Header, script: Sequence[ast.stmt] = ()) -> Entry:
    """`script` is what was taken out of the tree: its `__main__` block, command line and tests."""
    names = Names(tree)
    functions = {node.name: node for node in tree.body if isinstance(node, Function)}
    decorators = {
        function.name: decorator
        for function in functions.values()
        for decorator in function.decorator_list
        if _LANGCHAIN_DECORATORS.intersection(names.meanings(getattr(decorator, "func", decorator)))
    }
    if (named := header.options.entry) and named not in functions:
        reason = f"`entry` is {named!r}, and no top-level function has that name."
        raise Unacceptable(Finding(header.line_of("entry"), reason, "Name the tool's function."))
    candidates = [named] if named else list(decorators) or _uncalled(tree, names, functions)
    if not candidates:
        reason = "There is no public top-level function."
        raise Unacceptable(Finding(1, reason, "Define one with `def`, with no leading underscore."))
    if len(candidates) > 1:
        reason = f"Any of {', '.join(candidates[:10])} could be the tool."
        fix = 'Start helpers\' names with an underscore, or set entry = "..." under [tool.toolkiln].'
        raise Unacceptable(Finding(functions[candidates[1]].lineno, reason, fix))
    [chosen] = candidates
    if not (named or decorators) and (rival := _rival_class(tree, names, chosen, names_used(script))):
        reason = f"The class {rival.name} may hold the tools, and {chosen} be only a helper. A method cannot be a tool."
        fix = (
            'Call the method from a top-level function, and name that with entry = "..." under [tool.toolkiln]. '
            f'If {chosen} is the tool, set entry = "{chosen}".'
        )
        raise Unacceptable(Finding(rival.lineno, reason, fix))
    return _entry(functions[chosen], decorators.get(chosen), header.options.name)


def _rival_class(tree: ast.Module, names: Names, function: str, used_by_script: set[str]) -> ast.ClassDef | None:
    """A class with methods to offer, which is not there for the function's sake."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and _offers_methods(node)]
    needed = _reached_from(function, tree, names) if classes else set()
    for node in classes:
        is_for_nothing_else = not (node.bases or node.decorator_list or node.name in used_by_script)
        is_toolkit = node.name.lower().endswith(("tool", "tools", "toolkit"))
        if node.name not in needed and (is_toolkit or is_for_nothing_else or function in names.globals_used([node])):
            return node
    return None


def _offers_methods(node: ast.ClassDef) -> bool:
    methods = [inner for inner in node.body if isinstance(inner, Function)]
    public = [method for method in methods if method.name == "__call__" or not method.name.startswith("_")]
    marks = [" ".join(map(ast.unparse, method.decorator_list)) for method in public]
    return not node.name.startswith("_") and any("property" not in mark and "validator" not in mark for mark in marks)


def _reached_from(function: str, tree: ast.Module, names: Names) -> set[str]:
    """The module-level names that it uses, directly or through others."""
    leads_to: dict[str, set[str]] = {}
    for node in tree.body:
        used = names.globals_used([node])
        if isinstance(node, Function | ast.ClassDef):
            sources = {node.name}
        else:
            # `TABLE["x"] = Handler` ties the two names together, although it binds neither.
            sources = {name for inner in ast.walk(node) for name in bound_by(inner)} or used - {function}
        for name in sources:
            leads_to.setdefault(name, set()).update(used)
    reached, waiting = {function}, [function]
    while waiting:
        found = leads_to.get(waiting.pop(), set()) - reached
        reached |= found
        waiting += found
    return reached


def _uncalled(tree: ast.Module, names: Names, functions: dict[str, Function]) -> list[str]:
    branches = {node for node in tree.body if isinstance(node, Function) and _is_branch(node, functions)}
    public = [name for name, node in functions.items() if not name.startswith("_") and node not in branches]
    called: set[str] = set()
    mentioned: set[str] = set()
    for node in tree.body:
        if isinstance(node, Function | ast.ClassDef):
            called |= names.globals_used(node.body if node in branches else [node]) - {node.name}
        elif not isinstance(node, ast.Expr | ast.Assert):
            mentioned |= names.globals_used([node])
    uncalled = [name for name in public if name not in called] or public
    # A helper may be used only by a module-level table.
    return [name for name in uncalled if name not in mentioned] or uncalled


def _is_branch(function: Function, functions: dict[str, Function]) -> bool:
    """Whether it is one case of a `singledispatch` function."""
    for decorator in function.decorator_list:
        match getattr(decorator, "func", decorator):
            case ast.Attribute(value=ast.Name(id=name), attr="register") if name in functions:
                return True
    return False


def _entry(function: Function, decorator: ast.expr | None, stated_name: str | None) -> Entry:
    name, docstring = function.name, ast.get_docstring(function) or ""
    if isinstance(decorator, ast.Call):
        options = {keyword.arg: keyword.value for keyword in decorator.keywords}
        if given := next(iter(decorator.args), options.get("name_or_callable")):
            name = _literal_text(given)
        if "description" in options:
            docstring = f"{_literal_text(options['description'])}\n\n{docstring}"
    name = stated_name or name
    if not TOOL_NAME.fullmatch(name):
        reason = f"{name[:80]!r} cannot be a tool's name."
        raise Unacceptable(Finding(function.lineno, reason, "Use up to 64 letters, digits, _ and -."))
    return Entry(function.name, name, function.lineno, docstring)


def _literal_text(node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    reason = "toolkiln reads @tool's name and description without running the code."
    raise Unacceptable(Finding(node.lineno, reason, "Write them as plain strings."))
