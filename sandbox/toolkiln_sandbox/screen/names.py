"""Follows scopes, imports and aliases, so that `run` in `from os import system as run` is known as `os.system`."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from toolkiln_sandbox.screen.source import Function, nodes_in

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LONGEST_CHAIN = 12
_MOST_MEANINGS = 8


@dataclass
class _Scope:
    parent: "_Scope | None" = None
    is_function: bool = False
    is_class: bool = False
    bound_at: dict[str, int] = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)
    elsewhere: "dict[str, _Scope]" = field(default_factory=dict)
    """Where each `global` or `nonlocal` name lives."""
    aliases: dict[str, list[str]] = field(default_factory=dict)
    values: dict[str, list[ast.expr]] = field(default_factory=dict)


class Names:
    def __init__(self, tree: ast.Module) -> None:
        self._module = _Scope()
        self._scopes: dict[ast.AST, _Scope] = {}
        self.parents: dict[ast.AST, ast.AST] = {}
        for node, scope in self._walk(tree):
            self._scopes[node] = scope
            self._bind(node, scope)
        for node, scope in self._scopes.items():
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    scope.values.setdefault(name, []).append(value)
                    self._alias(scope, name, self.meanings(value))

    def dotted(self, node: ast.AST) -> str | None:
        """The first of its `meanings`."""
        return next(iter(self.meanings(node)), None)

    def meanings(self, node: ast.AST) -> list[str]:
        """All that an expression may name, such as `os.path.join` or `builtins.eval`. Nothing: the tool's own."""
        attributes: list[str] = []
        while len(attributes) < _LONGEST_CHAIN and (step := attribute_step(node)):
            node, attribute = step
            attributes.append(attribute)
        roots = self._roots(node) if isinstance(node, ast.Name) else []
        return [".".join([*root.split("."), *reversed(attributes)][:_LONGEST_CHAIN]) for root in roots]

    def values_of(self, node: ast.expr) -> list[ast.expr]:
        """The expression itself or, for a variable, whatever is assigned to it."""
        return self._home(node).values.get(node.id, [])[:_MOST_MEANINGS] if isinstance(node, ast.Name) else [node]

    def is_module_level(self, name: ast.Name) -> bool:
        return self._home(name) is self._module

    def is_in_class_body(self, node: ast.AST) -> bool:
        return self._scopes[node].is_class

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """From its parent to the module."""
        while node in self.parents:
            yield (node := self.parents[node])

    def function_around(self, node: ast.AST) -> Function | None:
        return next((one for one in self.around(node) if isinstance(one, Function)), None)

    def globals_used(self, nodes: Iterable[ast.AST]) -> set[str]:
        """The module-level names that `nodes` read. A local of the same name is another variable."""
        found = (name for node in nodes for name in nodes_in(node, ast.Name))
        return {name.id for name in found if isinstance(name.ctx, ast.Load) and self.is_module_level(name)}

    def _home(self, name: ast.Name) -> _Scope:
        return next(self._binding(name), self._module)

    def _binding(self, name: ast.Name) -> Iterator[_Scope]:
        """The scopes that bind a name, from the nearest."""
        own = self._scopes[name]
        scope: _Scope | None = own
        while scope:
            is_visible = scope is own or not scope.is_class
            if is_visible and (name.id in scope.bound_at or name.id in scope.aliases):
                yield scope
            scope = scope.elsewhere.get(name.id, scope.parent) if is_visible else scope.parent

    def _roots(self, name: ast.Name) -> list[str]:
        roots: list[str] = []
        for scope in self._binding(name):
            roots += scope.aliases.get(name.id, [])
            # Outside functions, a name is still the builtin until it is assigned, and again once it is deleted.
            is_bound = name.id in scope.bound_at and name.id not in scope.deleted
            runs_later = scope is not self._scopes[name]
            if scope.is_function or (is_bound and (runs_later or scope.bound_at[name.id] < name.lineno)):
                return roots
        return [*roots, f"builtins.{name.id}"]

    def _walk(self, tree: ast.Module) -> Iterator[tuple[ast.AST, _Scope]]:
        """In source order, with no recursion."""
        stack: list[tuple[ast.AST, _Scope]] = [(tree, self._module)]
        outside: dict[ast.AST, _Scope] = {}
        while stack:
            node, scope = stack.pop()
            yield node, scope
            inner = scope
            if isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)):
                is_class = isinstance(node, ast.ClassDef)
                inner = _Scope(scope, is_function=not is_class, is_class=is_class)
                outside |= dict.fromkeys(_evaluated_outside(node), scope)
            for child in reversed(list(ast.iter_child_nodes(node))):
                self.parents[child] = node
                stack.append((child, outside.get(child, inner)))

    def _bind(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case ast.Global(names=names) if scope.parent:
                scope.elsewhere |= dict.fromkeys(names, self._module)
            case ast.Nonlocal(names=names) if scope.parent:
                scope.elsewhere |= dict.fromkeys(names, scope.parent)
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in aliases:
                    name = name_here(alias)
                    self._alias(scope, name, [prefix + (alias.name if alias.asname else name)])
            case ast.Name(id=name, ctx=ast.Del()):
                scope.elsewhere.get(name, scope).deleted.add(name)
        for name in bound_by(node):
            if name not in scope.elsewhere:
                scope.bound_at.setdefault(name, getattr(node, "lineno", 0))

    @staticmethod
    def _alias(scope: _Scope, name: str, meanings: list[str]) -> None:
        if meanings:
            known = scope.elsewhere.get(name, scope).aliases.setdefault(name, [])
            known[:] = list(dict.fromkeys(known + meanings))[:_MOST_MEANINGS]


def bound_by(node: ast.AST) -> list[str]:
    """The names that this one node binds, in whichever scope it stands."""
    match node:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return list(map(name_here, aliases))
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return [name]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            return [name]
    return []


def name_here(alias: ast.alias) -> str:
    """`import a.b` binds `a`."""
    return alias.asname or alias.name.partition(".")[0]


def run_at_once(statement: ast.stmt) -> Iterator[ast.AST]:
    """The statement's nodes, but not those in a scope of their own."""
    waiting: list[ast.AST] = [statement]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, Function | ast.ClassDef | ast.Lambda | ast.comprehension):
            waiting += ast.iter_child_nodes(node)


def attribute_step(node: ast.AST) -> tuple[ast.expr, str] | None:
    """The object and the name in `thing.name` or `getattr(thing, "name")`."""
    match node:
        case ast.Attribute(value=value, attr=attribute):
            return value, attribute
        case ast.Call(func=ast.Name(id="getattr"), args=[value, ast.Constant(value=str(attribute)), *_]):
            return value, attribute
    return None


def _evaluated_outside(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, _COMPREHENSIONS):
        return [node.generators[0].iter]
    if isinstance(node, ast.ClassDef):
        return [*node.decorator_list, *node.bases, *node.keywords]
    assert isinstance(node, _FUNCTIONS)
    signature = (getattr(part, "annotation", part) for part in ast.iter_child_nodes(node.args))
    return list(filter(None, [*signature, *getattr(node, "decorator_list", []), getattr(node, "returns", None)]))
