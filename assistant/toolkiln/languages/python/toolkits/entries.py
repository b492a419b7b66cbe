"""The plain function that stands in front of a method, or of a function that takes a framework's context."""

import ast
from copy import deepcopy
from pathlib import Path
from typing import Any

from toolkiln.languages.python.toolkits import credentials, frameworks
from toolkiln.languages.python.toolkits.finding import Found, base_of, constructions, methods_of
from toolkiln.languages.python.toolkits.frameworks import OWN_CONTEXT, Context
from toolkiln.languages.python.toolkits.parsed import Parsed
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen.source import Function, names_used, nodes_in

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}


def in_front_of(file: Parsed, found: Found, name: str, inputs: dict[str, Any], path: Path) -> str | None:
    """Its code, or None if the function will do as it is. `inputs` is what smolagents is told of the parameters."""
    function, owner, schema = found.function, found.owner, found.option(frameworks.SCHEMA_OPTIONS)
    arguments = function.args
    if owner and arguments.vararg and not schema:
        reason = f"{function.name} takes *{arguments.vararg.arg}."
        raise Unacceptable(Finding(function.lineno, reason, "Name its parameters."))
    parameters = _parameters(found)
    contexts = {one.arg: kind for one in parameters if (kind := _context(file, one))}
    if not (owner or contexts or schema):
        return None
    supplied = {context: _value_of(file, function, context, kind) for context, kind in contexts.items()}
    above = [kind.code for context, kind in contexts.items() if kind.code and supplied[context] != "None"]
    declared = [
        _declared(file, one, default, inputs.get(one.arg, {}))
        for one, default in parameters.items()
        if one.arg not in contexts
    ]
    if any(OWN_CONTEXT in value for value in supplied.values()):
        above.append("from toolkiln import ToolContext as _ToolContext")
        declared.append(f"{OWN_CONTEXT}: _ToolContext")
    declared = ["*", *declared] if declared else []
    passed = [
        ("" if one in arguments.posonlyargs else f"{one.arg}=") + supplied.get(one.arg, one.arg) for one in parameters
    ]
    if schema:
        above.append(f"from langchain_core.tools import tool as _tool\n\n@_tool(args_schema={file.segment(schema)})")
    if schema and arguments.kwarg:
        declared.append(f"**{arguments.kwarg.arg}")
        passed.append(f"**{arguments.kwarg.arg}")
    keyword, wait = ("async def", "await ") if isinstance(function, ast.AsyncFunctionDef) else ("def", "")
    steps, callee = _instance(file, owner, function, path) if owner else ([], function.name)
    head = f"{keyword} {name}({', '.join(declared)}){_returns(file, function)}:"
    lines = [head, *steps, f"return {wait}{callee}({', '.join(passed)})"]
    return "\n\n".join(dict.fromkeys(above)) + "\n" + "\n    ".join(lines) + "\n"


def _parameters(found: Found) -> dict[ast.arg, ast.expr | None]:
    """With their defaults, and without `self`."""
    arguments = found.function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    pairs = list(zip([*positional, *arguments.kwonlyargs], defaults, strict=True))
    is_bound = found.owner and "staticmethod" not in map(ast.unparse, found.function.decorator_list)
    return dict(pairs[1:] if is_bound else pairs)


def _returns(file: Parsed, function: Function) -> str:
    if not function.returns or file.framework_names_in(function.returns):
        return ""
    return f" -> {ast.unparse(function.returns)}"


def _context(file: Parsed, parameter: ast.arg) -> Context | None:
    types = file.framework_names_in(parameter.annotation)
    for known_by in (*types, parameter.arg if "Context" not in parameter.arg else ""):
        if kind := next((one for one in frameworks.CONTEXTS if frameworks.matches(known_by, one.patterns)), None):
            return kind
    reason = f"The parameter {parameter.arg} has a type of its framework's."
    _refuse_if(bool(types), parameter, reason, "Give it a type that JSON can carry.")
    return None


def _value_of(file: Parsed, function: Function, name: str, kind: Context, trail: tuple[Function, ...] = ()) -> str:
    uses = [node for part in function.body for node in nodes_in(part, ast.Name) if node.id == name]
    advice = "Take that from a parameter, a credential or toolkiln's ToolContext."
    for use in uses:
        attribute = getattr(parent := file.names.parents[use], "attr", None)
        reason = f"It uses {name}{f'.{attribute}' if attribute else ''}, which only its framework can supply."
        _refuse_if(kind.uses is None or attribute not in (None, *kind.uses), use, reason, advice)
        if kind.uses and not attribute and not isinstance(parent, ast.If | ast.IfExp | ast.Compare | ast.BoolOp):
            helper = _receiver(file, use)
            _refuse_if(not helper, use, f"It hands {name} on, and what is asked of it there cannot be told.", advice)
            if helper and helper[0] not in trail:
                _value_of(file, *helper, kind, (*trail, function))
    return kind.value if uses else "None"


def _receiver(file: Parsed, argument: ast.Name) -> tuple[Function, str] | None:
    """The file's own function that is called with it, and the parameter that takes it."""
    parent = file.names.parents[argument]
    call = file.names.parents[parent] if isinstance(parent, ast.keyword) else parent
    for helper in file.tree.body:
        if isinstance(call, ast.Call) and isinstance(helper, Function) and ast.unparse(call.func) == helper.name:
            by_position = dict(zip(call.args, (one.arg for one in helper.args.args), strict=False))
            return (helper, name) if (name := by_position.get(argument) or getattr(parent, "arg", None)) else None
    return None


def _declared(file: Parsed, parameter: ast.arg, default: ast.expr | None, about: dict[str, Any]) -> str:
    declared = deepcopy(parameter)
    if not declared.annotation and (kind := _TYPES.get(str(about.get("type")))):
        declared.annotation = ast.Name(f"{kind} | None" if about.get("nullable") else kind)
    return ast.unparse(declared) + (f" = {file.segment(default)}" if default else "")


def _instance(file: Parsed, owner: ast.ClassDef, method: Function, path: Path) -> tuple[list[str], str]:
    """It is built for each call, in the way that the file builds it."""
    calls = constructions(file, owner)
    ways = {ast.unparse(call) for call in calls} or {f"{owner.name}()"}
    advice = "Give its settings defaults, and build it in one way."
    _refuse_if(len(ways) > 1, owner, f"{owner.name} is built in {len(ways)} different ways.", advice)
    for call in calls:
        is_local = file.names.globals_used([call]) != names_used([call])
        _refuse_if(is_local, call, f"{owner.name} is built from another function's variables.", advice)
        held = [ast.unparse(one) for one in getattr(file.names.parents[call], "targets", [])]
        for node in nodes_in(file.tree, ast.Attribute):
            is_set = isinstance(node.ctx, ast.Store) and ast.unparse(node).partition(".")[0] in held
            _refuse_if(is_set, node, f"{ast.unparse(node)} is set after {owner.name} is built.", advice)
    methods, way, steps = methods_of(file, owner), min(ways), []
    if not calls and (setup := methods.get("__init__")):
        needs = [one.arg for one in setup.args.args[1 : len(setup.args.args) - len(setup.args.defaults)]]
        # Two classes of one file may serve two services.
        secrets = {name: credentials.for_setting(f"{owner.name}_{name}", path) for name in needs}
        others = ", ".join(name for name in needs if not secrets[name])
        _refuse_if(bool(others), setup, f"{owner.name} needs {others}, and its file never gives that.", advice)
        given = ", ".join(f'{name}=os.environ["{credential}"]' for name, credential in secrets.items())
        way, steps = f"{owner.name}({given})", ["import os"] if secrets else []
    if (base := base_of(file, owner)) and base.first in methods:
        return [*steps, f"_instance = {way}", f"_instance.{base.first}()"], f"_instance.{method.name}"
    return steps, f"{way}.{method.name}"


def _refuse_if(is_so: bool, node: ast.expr | ast.stmt | ast.arg, reason: str, fix: str) -> None:
    if is_so:
        raise Unacceptable(Finding(node.lineno, reason, fix))
