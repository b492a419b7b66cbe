"""Which functions and methods of a file are its tools, and what the file says about each."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from toolkiln.languages.python.toolkits import frameworks
from toolkiln.languages.python.toolkits.parsed import Parsed
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen import drivers
from toolkiln_sandbox.screen.source import Function, functions_in, nodes_in

Options = dict[str, ast.expr]

_KIT_NAMES = ("*Tools", "*Toolkit", "*ToolKit")
_OF_A_CLASS = ("name", "description", "args_schema", "inputs", "max_usage_count", "response_format")

_USE_DEF = "Write it with `def`, give its parameters types, and mark it there as a tool."
_KEEP_THE_SERVER = f"{_USE_DEF} Or keep the server as it is, with `toolkiln servers add NAME -- COMMAND`."


@dataclass(frozen=True)
class Found:
    function: Function
    options: Options = field(default_factory=dict)
    is_marked: bool = True
    owner: ast.ClassDef | None = None
    """The class to build, which may have inherited the method."""

    def option(self, names: tuple[str, ...]) -> ast.expr | None:
        return next((self.options[name] for name in names if name in self.options), None)


def tools_in(file: Parsed) -> list[Found]:
    """A function that is marked twice is two tools, since each marking has its own options."""
    found = [*_decorated(file), *_wrapped(file), *_of_classes(file)]
    known = {one.function for one in found}
    found += [Found(function) for function in dict.fromkeys(_listed(file)) if function not in known]
    found = [_with_its_owner(file, one) for one in found]
    if found or any(unreadable_in(file)):
        return sorted(found, key=lambda one: one.function.lineno)
    return list(_public(file))


def unreadable_in(file: Parsed) -> Iterator[tuple[str, Finding]]:
    """Each tool that is made from something other than a function of the file, by its name."""
    for call in nodes_in(file.tree, ast.Call):
        options = _options(maker := _maker_of(call))
        given = [options[name] for name in frameworks.FUNCTION_OPTIONS if name in options]
        is_readable = any(_functions_meant(file, one) for one in (*given, *call.args))
        if is_readable or not is_called(file, maker, frameworks.MAKERS):
            continue
        if not _is_a_decorator(file, call):
            given += [one for one in call.args[:1] if _may_be_a_function(file, one)]
        name = options.get("name") or next(iter(given), None)
        if name and given:
            finding = Finding(call.lineno, "It is made from something that is no function of this file.", _USE_DEF)
        elif name and options.keys() & frameworks.OUTSIDE_OPTIONS and not _is_a_decorator(file, call):
            fix = _KEEP_THE_SERVER if frameworks.matches(file.of_framework(call.func), ("mcp.*",)) else _USE_DEF
            finding = Finding(call.lineno, "It is only a schema here, and a separate handler does its work.", fix)
        else:
            continue
        yield str(name.value if isinstance(name, ast.Constant) else ast.unparse(name)), finding


def _is_a_decorator(file: Parsed, call: ast.Call) -> bool:
    parent = file.names.parents[call]
    return call in getattr(parent, "decorator_list", ()) or getattr(parent, "func", None) is call


def _maker_of(call: ast.Call) -> ast.Call:
    """`mcp.tool(name="x")(function)` is a decorator that is applied by hand."""
    return call.func if isinstance(call.func, ast.Call) else call


def _may_be_a_function(file: Parsed, node: ast.expr) -> bool:
    """As against a tool's name, or a tool that is made elsewhere in the file."""
    is_something_else = any(isinstance(value, ast.Call | ast.Constant) for value in file.names.values_of(node))
    return isinstance(node, ast.Name | ast.Attribute | ast.Lambda) and not is_something_else


def constructions(file: Parsed, owner: ast.ClassDef) -> list[ast.Call]:
    return [call for call in nodes_in(file.tree, ast.Call) if getattr(call.func, "id", None) == owner.name]


def _with_its_owner(file: Parsed, found: Found) -> Found:
    parent = file.names.parents[found.function]
    return replace(found, owner=parent) if isinstance(parent, ast.ClassDef) and not found.owner else found


def is_called(file: Parsed, node: ast.expr, patterns: tuple[str, ...]) -> bool:
    """A server or an agent may come from anywhere, so a method of any object counts too."""
    callee = node.func if isinstance(node, ast.Call) else node
    is_method = isinstance(callee, ast.Attribute) and callee.attr.islower()
    return frameworks.matches(file.of_framework(callee) or (ast.unparse(callee) if is_method else None), patterns)


def base_of(file: Parsed, owner: ast.ClassDef) -> frameworks.Base | None:
    names = [file.of_framework(base) for one in _lineage(file, owner) for base in one.bases]
    return next(
        (base for base in frameworks.BASES for name in names if frameworks.matches(name, (base.pattern,))), None
    )


def _lineage(file: Parsed, owner: ast.ClassDef) -> list[ast.ClassDef]:
    """It and its bases in this file, from the nearest."""
    line = [owner]
    for node in reversed(file.tree.body):
        if isinstance(node, ast.ClassDef) and any(ast.unparse(base) == node.name for one in line for base in one.bases):
            line.append(node)
    return line


def methods_of(file: Parsed, owner: ast.ClassDef) -> dict[str, Function]:
    """With those that it inherits in this file."""
    return {name: method for one in reversed(_lineage(file, owner)) for name, method in _own_methods(one).items()}


def _own_methods(owner: ast.ClassDef) -> dict[str, Function]:
    return {node.name: node for node in owner.body if isinstance(node, Function)}


def _options(call: ast.expr) -> Options:
    if not isinstance(call, ast.Call):
        return {}
    options = {keyword.arg or "**": keyword.value for keyword in call.keywords}
    texts = [one for one in call.args if isinstance(one, ast.Constant)]
    options = dict(zip(("name", "description"), texts, strict=False)) | options
    return {name: value for name, value in options.items() if not _is_idle(name, value)}


def _is_idle(name: str, value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and frameworks.matches(f"{name}={value.value!r}", frameworks.IDLE_OPTIONS)


def _decorated(file: Parsed) -> Iterator[Found]:
    for node in functions_in(file.tree):
        for decorator in node.decorator_list:
            if is_called(file, decorator, frameworks.MAKERS):
                given = getattr(decorator, "args", [])
                yield Found(node, ({"name": given[0]} if given else {}) | _options(decorator))


def _wrapped(file: Parsed) -> Iterator[Found]:
    for call in nodes_in(file.tree, ast.Call):
        if is_called(file, maker := _maker_of(call), frameworks.MAKERS):
            options = _options(maker)
            given = [*call.args, *(options.pop(name) for name in frameworks.FUNCTION_OPTIONS if name in options)]
            for function in next(filter(None, (_functions_meant(file, one) for one in given)), []):
                yield Found(function, options)


def _listed(file: Parsed) -> Iterator[Function]:
    for node in nodes_in(file.tree, ast.keyword):
        if node.arg == "tools":
            items = [item for value in file.names.values_of(node.value) for item in getattr(value, "elts", [])]
            yield from filter(None, (_function_named(file, item) for item in items))


def _functions_meant(file: Parsed, node: ast.expr) -> list[Function]:
    """A loop's variable means each of the functions that are listed for it."""
    loops = (loop for one in file.names.around(node) for loop in getattr(one, "generators", [one]))
    for loop in (one for one in loops if isinstance(one, ast.For | ast.comprehension)):
        if ast.unparse(loop.target) == getattr(node, "id", None):
            items = [item for value in file.names.values_of(loop.iter) for item in getattr(value, "elts", [])]
            return list(filter(None, (_function_named(file, item) for item in items)))
    return list(filter(None, [_function_named(file, node)]))


def _function_named(file: Parsed, node: ast.expr) -> Function | None:
    match node:
        case ast.Name(id=name):
            scopes = [one for one in file.names.around(node) if isinstance(one, Function | ast.Module)]
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            owners = (one for one in file.names.around(node) if isinstance(one, ast.ClassDef))
            return next((_own_methods(owner).get(name) for owner in owners), None)
        case _:
            return None
    defined = (one for scope in scopes for one in reversed(scope.body) if isinstance(one, Function))
    return next((one for one in defined if one.name == name), None)


def _of_classes(file: Parsed) -> Iterator[Found]:
    classes = [node for node in file.tree.body if isinstance(node, ast.ClassDef)]
    extended = {one for owner in classes for one in _lineage(file, owner)[1:]}
    for owner in (one for one in classes if one not in extended or constructions(file, one)):
        base, methods = base_of(file, owner), methods_of(file, owner)
        stated = {name: value for one in reversed(_lineage(file, owner)) for name, value in _attributes(one).items()}
        if base and base.methods:
            stated |= {one.arg: one.value for call in constructions(file, owner) for one in call.keywords if one.arg}
            if name := next((name for name in base.methods if name in methods), None):
                options = {key: stated[key] for key in _OF_A_CLASS if key in stated and not _is_idle(key, stated[key])}
                yield Found(methods[name], {"name": ast.Constant(owner.name)} | options, owner=owner)
        elif base or frameworks.matches(owner.name, _KIT_NAMES):
            marks = (mark for method in methods.values() for mark in method.decorator_list)
            if not any(is_called(file, mark, frameworks.MAKERS) for mark in marks):
                is_marked = bool(base) or owner.name == "Tools"
                yield from (Found(methods[name], {}, is_marked, owner) for name in _offered(methods, stated))


def _offered(methods: dict[str, Function], stated: Options) -> list[str]:
    """Those that a kit hands over or lists, or else all that are public."""
    setup = methods.get("__init__", ast.Pass())
    called = {call.func for call in nodes_in(setup, ast.Call)}
    handed = [node.attr for node in nodes_in(setup, ast.Attribute) if node not in called]
    listed = [getattr(item, "value", None) for item in getattr(stated.get("spec_functions"), "elts", [])]
    public = [name for name, method in methods.items() if "property" not in map(ast.unparse, method.decorator_list)]
    return [name for name in public if name in (*handed, *listed)] or [name for name in public if name[0] != "_"]


def _attributes(owner: ast.ClassDef) -> Options:
    stated: Options = {}
    for node in owner.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                stated[name] = value
    return stated


def _public(file: Parsed) -> Iterator[Found]:
    tree = ast.Module(list(file.tree.body), [])
    drivers.remove(tree)
    public = {node.name: node for node in tree.body if isinstance(node, Function) and not node.name.startswith("_")}
    # In a Windmill script, the rest are its helpers.
    if (main := public.pop("main", None)) and (main.args.args or not public):
        yield Found(main)
    else:
        yield from (Found(function, is_marked=False) for function in public.values())
