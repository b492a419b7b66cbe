"""What a tool would lose in silence by leaving its file: a question before it runs, or a value set elsewhere."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from toolkiln.languages.python.toolkits import finding, frameworks
from toolkiln.languages.python.toolkits.finding import Found
from toolkiln.languages.python.toolkits.parsed import Parsed
from toolkiln.languages.python.toolkits.paths import Paths, access_of
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen.drivers import is_main_block
from toolkiln_sandbox.screen.source import Function, functions_in, names_assigned, names_used, nodes_in, parameter_names

_CHANGES_ROWS = re.compile(r"(?i)\b(insert\s+(or \w+ )?into|delete\s+from|update\s+\w+\s+set)\b")
_CHANGING = {"add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update"}


def asks_first(file: Parsed, found: Found, name: str) -> bool:
    """In doubt it does. A guard of the agent's or the server's cannot come along, so a person takes its place."""
    hints = file.names.values_of(hint) if (hint := found.option(("annotations",))) else []
    if any(re.search(r"(?i)destructive_?hint\W+True", ast.unparse(one)) for one in hints):
        return True
    marks = [name for mark in found.function.decorator_list for name in file.framework_names_in(mark)]
    if any(frameworks.matches(mark, frameworks.APPROVAL_DECORATORS) for mark in marks):
        return True
    if _is_switched_off(file, found):
        return True
    names = {name, found.function.name}
    own = found.option(frameworks.APPROVAL_OPTIONS)
    return bool(own and _may_cover(own, names)) or any(_guards(file, node, names) for node in ast.walk(file.tree))


def _is_switched_off(file: Parsed, found: Found) -> bool:
    """A kit may offer a method only under a switch. It is off unless its defaults, or the file, surely turn it on."""
    if not (found.owner and (setup := finding.methods_of(file, found.owner).get("__init__"))):
        return False
    arguments = setup.args
    defaults = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    values = {
        one.arg: value for one, value in (*defaults, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))
    }
    values |= {str(one.arg): one.value for call in finding.constructions(file, found.owner) for one in call.keywords}
    return any(
        _truth(switch.test, values) is not is_taken_if
        for switch in nodes_in(setup, ast.If)
        for branch, is_taken_if in ((switch.body, True), (switch.orelse, False))
        if any(use.attr == found.function.name for part in branch for use in nodes_in(part, ast.Attribute))
    )


def _truth(test: ast.expr | None, values: Mapping[str, ast.expr | None]) -> bool | None:
    """None if it cannot be told."""
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.Name(name):
            return _truth(values.get(name), {})
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := _truth(operand, values)) is None else not inner
        case ast.BoolOp(operator, operands):
            parts, decisive = {_truth(one, values) for one in operands}, isinstance(operator, ast.Or)
            return decisive if decisive in parts else None if None in parts else not decisive
    return None


def _guards(file: Parsed, node: ast.AST, names: set[str]) -> bool:
    match node:
        case ast.keyword(frameworks.ONLY_THESE, listed):
            return names.isdisjoint(getattr(one, "value", None) for one in ast.walk(listed))
        case ast.keyword(option, value) if frameworks.matches(option, frameworks.GUARDS):
            # One tool's own option says nothing of another.
            call = file.names.parents[node]
            is_a_tools = isinstance(call, ast.Call) and finding.is_called(file, call, frameworks.MAKERS)
            return not is_a_tools and _may_cover(value, names)
        case ast.Call(ast.Attribute(attr=word) | ast.Name(word)) | ast.Attribute(attr=word, ctx=ast.Store()):
            return frameworks.matches(word, frameworks.GUARDS)
        case ast.Name() | ast.Attribute() if dotted := file.of_framework(node):
            return frameworks.matches(dotted.rpartition(".")[2], frameworks.GUARDS)
    return False


def _may_cover(guard: ast.expr, names: set[str]) -> bool:
    try:
        value = ast.literal_eval(guard)
    except (ValueError, TypeError):
        return True
    # LangGraph names the node of all its tools.
    return any(one in value for one in (*names, "tools")) if isinstance(value, list | dict) else bool(value)


def refuse_any(file: Parsed, tools: list[Found], found: Found, code: Parsed) -> None:
    """`code` is the tool as it was cut out."""
    assignments = (node for node in code.tree.body if isinstance(node, ast.Assign | ast.AnnAssign))
    variables = code.names.globals_used(code.tree.body) & {name for one in assignments for name in names_assigned(one)}
    _refuse_setup_in_main(file, variables)
    _refuse_values_that_remember(file, tools, found, variables)
    _refuse_members_of_tools(tools, found, code)
    _refuse_files_that_remember(file, code)
    _refuse_yielding(file, found.function)
    if "__event_emitter__" in parameter_names(found.function):
        _refuse_shown_events(file, found)


def _refuse_yielding(file: Parsed, function: Function) -> None:
    for node in ast.walk(function):
        if isinstance(node, ast.Yield | ast.YieldFrom) and file.names.function_around(node) is function:
            reason = "It yields parts, and only its framework knows which of them make its result."
            raise Unacceptable(Finding(node.lineno, reason, "Return the whole result instead."))


def _refuse_shown_events(file: Parsed, found: Found) -> None:
    called = {ast.unparse(call.func).rpartition(".")[2] for call in nodes_in(found.function, ast.Call)}
    helpers = (one for one in functions_in(file.tree) if one.name in called)
    for node in (node for function in (found.function, *helpers) for node in nodes_in(function, ast.Dict)):
        event = {getattr(key, "value", None): value for key, value in zip(node.keys, node.values, strict=True)}
        kind = str(getattr(event.get("type"), "value", None))
        if "data" in event and frameworks.matches(kind, frameworks.SHOWN_EVENTS):
            reason = f"It shows content with a {kind!r} event, which nobody would see here."
            raise Unacceptable(Finding(node.lineno, reason, "Return that content instead."))


def _refuse_setup_in_main(file: Parsed, variables: set[str]) -> None:
    for block in filter(is_main_block, file.tree.body):
        for node, name in _changes(file, block):
            if name in variables:
                reason = f"The `__main__` block sets up {name}, and that block never runs."
                raise Unacceptable(Finding(node.lineno, reason, "Move that to the top level of the file."))


def _refuse_values_that_remember(file: Parsed, tools: list[Found], found: Found, variables: set[str]) -> None:
    own = variables | set(map(ast.unparse, nodes_in(found.function, ast.Attribute)))
    running = {tool.function for tool in tools if tool.owner in (None, found.owner)}
    helpers = names_used(running)
    running |= {node for node in file.tree.body if isinstance(node, Function) and node.name in helpers}
    for function in sorted(running, key=lambda function: function.lineno):
        for node, name in _changes(file, function):
            # A cache, and a client that is made on first use, only save time.
            if name in own and "cache" not in name.lower() and not _starts_as_none(file, name):
                reason = f"{name} keeps values from one call for the next, and here every call starts afresh."
                raise Unacceptable(Finding(node.lineno, reason, "Keep them in ToolContext's state, or in a database."))


def _refuse_members_of_tools(tools: list[Found], found: Found, code: Parsed) -> None:
    functions = {tool.function.name for tool in tools if tool.function.decorator_list and not tool.owner}
    for use in nodes_in(code.tree, ast.Attribute):
        if isinstance(use.value, ast.Name) and use.value.id in functions and code.names.is_module_level(use.value):
            reason = f"It uses {ast.unparse(use)}, which only its framework can supply."
            raise Unacceptable(Finding(found.function.lineno, reason, "Call that function directly."))


def _refuse_files_that_remember(file: Parsed, code: Parsed) -> None:
    """A run's working folder is thrown away, so such a tool would report success and keep nothing."""
    paths = Paths(file, {})
    users: dict[tuple[str | None, str], set[ast.AST | None]] = defaultdict(set)
    kept = set()
    for call in nodes_in(file.tree, ast.Call):
        if access := access_of(call):
            target, purpose = access
            users[paths.of(target), purpose].add(file.names.function_around(call))
        elif call.args and file.names.dotted(call.func) == "sqlite3.connect" and _CHANGES_ROWS.search(file.text):
            kept.add(paths.of(call.args[0]))
    # A function that reads back its own file uses it only for the length of a call.
    kept |= {path for path, _ in list(users) if users[path, "writes"] and users[path, "reads"] - users[path, "writes"]}
    for path in sorted(kept.intersection(Paths(code, {}).patterns()), key=str):
        if path and not path.startswith(("/", ":memory:")):
            reason = f"{path} keeps values from one call for the next, and here every call starts in an empty folder."
            raise Unacceptable(Finding(0, reason, "Keep them in ToolContext's state, or in a database connection."))


def _changes(file: Parsed, inside: ast.stmt) -> Iterator[tuple[ast.expr, str]]:
    """The module's variables, and the attributes of `self`, that are set or changed there."""
    for node in ast.walk(inside):
        match node:
            case ast.Call(func=ast.Attribute(value=target, attr=method)) if method in _CHANGING:
                pass
            case (
                ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                target = node
            case _:
                continue
        while isinstance(target, ast.Attribute | ast.Subscript) and ast.unparse(target.value) != "self":
            target = target.value
        if isinstance(target, ast.Attribute) or (isinstance(target, ast.Name) and file.names.is_module_level(target)):
            yield node, ast.unparse(target)


def _starts_as_none(file: Parsed, name: str) -> bool:
    return bool(re.search(rf"(?m)^\s*{re.escape(name)}(:[^=\n]+)? *= *None\b", file.text))
