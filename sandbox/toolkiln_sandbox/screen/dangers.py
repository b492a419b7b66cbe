"""Finds shell calls and dynamic execution, through aliases too."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen.names import Names, attribute_step
from toolkiln_sandbox.screen.source import nodes_in


class Danger(NamedTuple):
    does: str
    fix: str


_SHELL = Danger("starts another program", "Do the work in Python; for HTTP, use urllib or requests.")
_DYNAMIC = Danger("runs text as code", "Write the logic out; for data, use ast.literal_eval or json.loads.")
_IMPORT = Danger("imports by a computed name", "Use a plain import statement.")
_PICKLE = Danger("can run code hidden in data", "Use JSON or CSV, or yaml.safe_load.")
_INTERNALS = Danger("reaches into the interpreter", "Name what you need directly, or keep choices in a dict.")
_SIGNAL = Danger("acts on other processes", "Remove it.")
_SOCKET = Danger("opens raw connections", "Use urllib, requests or httpx, and list the host in `hosts`.")

FORBIDDEN_MODULES = {
    **dict.fromkeys(("subprocess", "multiprocessing", "pty", "webbrowser", "posix"), _SHELL),
    **dict.fromkeys(("code", "codeop", "runpy", "timeit", "pdb"), _DYNAMIC),
    **dict.fromkeys(("importlib", "pkgutil", "zipimport"), _IMPORT),
    **dict.fromkeys(("pickle", "marshal", "shelve"), _PICKLE),
    **dict.fromkeys(("builtins", "ctypes", "gc"), _INTERNALS),
    "socket": _SOCKET,
}

_NAMES = {
    r"os\.(system|popen|startfile|fork|forkpty|exec[lv]p?e?|spawn[lv]p?e?|posix_spawnp?)": _SHELL,
    r"(subprocess|asyncio\.create_subprocess_\w+|concurrent\.futures\.(ProcessPoolExecutor|process))": _SHELL,
    r"os\.(kill|killpg)": _SIGNAL,
    r"builtins\.(eval|exec|compile|breakpoint)|types\.CodeType|logging\.config\.(fileConfig|listen)": _DYNAMIC,
    r"builtins\.__import__|importlib|pydantic\.ImportString": _IMPORT,
    r"pickle|pandas\.read_pickle|yaml\.(unsafe_load|unsafe_load_all|(loader\.|cyaml\.)?C?(Unsafe)?Loader)": _PICKLE,
    r"socket(?!\.(timeout|error|gaierror)$)": _SOCKET,
    r"builtins\.(globals|__builtins__|__loader__|__spec__)|ctypes|numpy\.ctypeslib|inspect\.getmodule": _INTERNALS,
    r"sys\.(modules|_getframe|settrace|setprofile|meta_path|path_hooks)|(os|sys)\.__(dict|getattribute)__": _INTERNALS,
}
_PATTERNS = {re.compile(rf"({pattern})(\..*)?"): danger for pattern, danger in _NAMES.items()}
_ATTRIBUTES = {
    **dict.fromkeys(("__subclasses__", "__globals__", "__builtins__", "__import__", "__loader__"), _INTERNALS),
    **dict.fromkeys(("f_globals", "f_builtins", "__self__"), _INTERNALS),
    **dict.fromkeys(("subprocess_exec", "subprocess_shell"), _SHELL),
}
# Other modules import these, which makes them reachable as `os.path.os` or `random._os`.
_REEXPORTED = re.compile(r".*\._?(?=(os|sys|subprocess|builtins|importlib|ctypes|pickle|socket)(\.|$))")
_NOT_A_VALUE = ("os", "sys", "asyncio")


def find(tree: ast.Module) -> list[Finding]:
    names = Names(tree)
    return [
        Finding(getattr(node, "lineno", 1), f"{name.removeprefix('builtins.')} {danger.does}.", danger.fix)
        for node in ast.walk(tree)
        for name, danger in _dangers_in(node, names)
    ]


def _dangers_in(node: ast.AST, names: Names) -> Iterator[tuple[str, Danger]]:
    if isinstance(node, ast.ImportFrom | ast.Import):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for name in (prefix + alias.name for alias in node.names):
            # The import check reports a forbidden module itself.
            if name.partition(".")[0] not in FORBIDDEN_MODULES:
                yield from _named(name)
        return
    if isinstance(node, ast.Call):
        yield from _by_its_arguments(node, names)
    step = attribute_step(node)
    if step and step[1] in _ATTRIBUTES:
        yield step[1], _ATTRIBUTES[step[1]]
    is_name = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    if not (step or is_name) or _is_part_of_longer_name(node, names):
        return
    for dotted in names.meanings(node):
        yield from _named(dotted)
        if (module := _shortest(dotted)) in _NOT_A_VALUE and not _is_harmless_use(node, names):
            yield f"Passing {module} around as a value", Danger("hides what is called", _INTERNALS.fix)


def _by_its_arguments(call: ast.Call, names: Names) -> Iterator[tuple[str, Danger]]:
    """Calls that are ordinary with some arguments."""
    called = names.meanings(call.func)
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    if "numpy.load" in called:
        flags = [*call.args[2:3], *(keyword.value for keyword in call.keywords if keyword.arg == "allow_pickle")]
        if any(getattr(flag, "value", True) for flag in flags):
            yield "numpy.load with allow_pickle", _PICKLE
    if "logging.config.dictConfig" in called and not all(_is_plain_logging(config, names) for config in given):
        fix = "Give it a literal dict of logging's own classes, or use logging.basicConfig."
        yield "logging.config.dictConfig", Danger("can call anything that its input names", fix)
    if isinstance(call.func, ast.Attribute) and call.func.attr == "_evaluate":
        makers = [value.func for value in names.values_of(call.func.value) if isinstance(value, ast.Call)]
        if any("typing.ForwardRef" in names.meanings(maker) for maker in makers):
            yield "ForwardRef._evaluate", _DYNAMIC


def _is_plain_logging(config: ast.expr, names: Names) -> bool:
    literals = names.values_of(config)
    return bool(literals) and all(map(_names_only_logging, literals))


@lru_cache(maxsize=16)
def _names_only_logging(literal: ast.expr) -> bool:
    factories = [
        getattr(value, "value", None)
        for table in nodes_in(literal, ast.Dict)
        for key, value in zip(table.keys, table.values, strict=True)
        if getattr(key, "value", None) in ("()", "class")
    ]
    return isinstance(literal, ast.Dict) and all(
        name.startswith("logging.") for name in factories if isinstance(name, str)
    )


@lru_cache(maxsize=1024)
def _named(dotted: str) -> tuple[tuple[str, Danger], ...]:
    name = _shortest(dotted)
    return tuple((name, danger) for pattern, danger in _PATTERNS.items() if pattern.fullmatch(name))


@lru_cache(maxsize=1024)
def _shortest(dotted: str) -> str:
    return dotted if dotted.startswith("builtins.") else _REEXPORTED.sub("", dotted, count=1)


def _is_part_of_longer_name(node: ast.AST, names: Names) -> bool:
    parent = names.parents[node]
    step = attribute_step(parent)
    return step is not None and step[0] is node and bool(names.meanings(parent))


def _is_harmless_use(node: ast.AST, names: Names) -> bool:
    match names.parents[node]:
        case ast.Assign(targets=[ast.Name()]):
            # A variable is followed; a class's attribute is not.
            return not names.is_in_class_body(node)
        case ast.Call(func=ast.Name(id="hasattr")):
            return True
    return False
